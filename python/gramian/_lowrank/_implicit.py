"""Implicit feedback (Hu, Koren and Volinsky):

    Σ confidence (observed - uᵢ·vⱼ)² / 2 over all pairs + alpha (‖U‖² + ‖V‖²) / 2

Entries are the observed pairs, each once, with values of 1 and their confidence, at least 1, as
weights. Every other pair has confidence 1, and together they add uᵀVᵀVu / 2 to a row's objective.
Where V's columns are orthogonal, that is only a larger penalty on each column.
"""

import math

import numpy as np

from gramian._algebra import leading_pairs
from gramian._arrays import Array
from gramian._lowrank._entries import Entries
from gramian._lowrank._factors import balance, fill_randomly, new_factor
from gramian._lowrank._model import Model
from gramian._lowrank._rows import Term, improve, solve_rows
from gramian._lowrank._watch import Watch
from gramian._native import kernels

_STEPS = 2  # of conjugate gradients in each row; a third gains nothing
_RELAXATION = 1.5  # as in completion, steps that overshoot zigzag less


def fit_implicit(
    entries: Entries, rank: int, watch: Watch, *, alpha: float, seed: int = 0
) -> Model:
    """Return a model without biases, whose right factor has orthogonal columns."""
    used = min(rank, *entries.shape)
    left, right = (new_factor(rows, used) for rows in entries.shape)
    fill_randomly(right, math.sqrt(used * (1 + alpha) / len(right)), seed)
    squares = _turn_to_axes(right)
    relaxation = 1.0
    while True:
        term = Term(entries.by_rows, right, background=1.0)
        improve([term], left, _ridge(alpha, squares), steps=_STEPS, relaxation=relaxation)
        squares = _turn_to_axes(left, right)
        term = Term(entries.by_columns, left, background=1.0)
        loss, _ = improve(
            [term], right, _ridge(alpha, squares), steps=_STEPS, relaxation=relaxation
        )
        # The squared norms of either factor's columns are now the singular values of U Vᵀ.
        squares, relaxation = balance(left, right), _RELAXATION
        if watch.is_done(loss + float(np.sum(squares * (alpha + squares / 2)))):
            break
    for factor, totals in zip((left, right), entries.totals, strict=True):
        factor[totals == 0] = 0  # Steps that overshoot leave some of the random start there.
    left, right = (np.pad(factor, [(0, 0), (0, rank - used)]) for factor in (left, right))
    return Model(
        left, right, np.zeros(len(left)), np.zeros(len(right)), 0.0, "squared", alpha, math.inf
    )


def fold_in_implicit(entries: Entries, right: Array, squares: Array, alpha: float) -> Array:
    """Return the best factors for new rows. `squares` are the squared norms of V's columns."""
    found = new_factor(entries.shape[0], right.shape[1])
    solve_rows(
        [Term(entries.unsorted_rows(), right, background=1.0)], found, _ridge(alpha, squares)
    )
    return found.copy()


def _ridge(alpha: float, squares: Array) -> Array:
    """Without a penalty, rounding would leave a spare factor no curvature, and it would run off."""
    return np.asarray(squares + max(alpha, 1e-10 * squares.max()))


def _turn_to_axes(factor: Array, *others: Array) -> Array:
    """Rotate all, so that the first has orthogonal columns, and return their squared norms."""
    squares, axes = leading_pairs(kernels.factor_gram(factor))
    for each in (factor, *others):
        kernels.transform_factor(each, axes)
    return np.maximum(squares, 0)
