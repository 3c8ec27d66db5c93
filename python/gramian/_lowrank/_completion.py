"""Matrix completion in the user's units."""

import math

import numpy as np

from gramian._lowrank._entries import Entries
from gramian._lowrank._model import Model
from gramian._lowrank._path import ease_in, with_best_alpha
from gramian._lowrank._problem import Problem
from gramian._lowrank._solvers import SOLVERS as SOLVERS
from gramian._lowrank._watch import Watch


def complete(
    entries: Entries,
    rank: int,
    watch: Watch,
    *,
    loss: str = "squared",
    solver: str = "als",
    alpha: float | None = None,
    bias_alpha: float | None = 3.0,
    seed: int = 0,
) -> Model:
    """Minimize the objective in `_problem`, for at least one entry.

    The loss is "squared", or with values of -1 and 1 "logistic", "hinge" or "squared_hinge". An
    `alpha` of None is automatic. `bias_alpha` counts in typical entries' weights; if it is infinite
    there are no biases and no offset. The ranks beyond the matrix's shorter side stay zero.

    A `bias_alpha` of None is 3, or less if an automatic `alpha` finds errors small beside biases.
    """
    frees_biases, bias_alpha = bias_alpha is None, 3.0 if bias_alpha is None else bias_alpha
    entries, weight = entries.in_safe_weights()
    centre, unit = 0.0, 1.0
    if loss == "squared":
        entries, centre, unit = _standardized(entries, centred=bias_alpha < math.inf)
    watch.unit = unit * unit * weight
    used = min(rank, *entries.shape)
    pairs = entries.count_pairs()
    bias_alpha *= float(entries.totals[0].sum()) / pairs
    method, window = SOLVERS[solver]
    if alpha is None:
        problem = with_best_alpha(
            entries, pairs, used, loss, bias_alpha, seed, watch, frees_biases=frees_biases
        )
        iterations = method(problem, seed)
        alpha = problem.alpha * unit * weight
    else:
        problem = Problem(entries, used, loss, min(alpha / weight / unit, 1e200), bias_alpha, seed)
        iterations = method(problem, seed)
        ease_in(problem, pairs, iterations, watch)
    for objective in iterations:
        if watch.is_done(objective, window):
            break

    factors, biases = [], []
    for side, both in enumerate(problem.split(problem.both)):
        factors.append(np.zeros((len(both), rank)))
        np.multiply(both[:, :used], math.sqrt(unit), out=factors[-1][:, :used])
        biases.append(both[:, used + side] * unit if problem.has_biases else np.zeros(len(both)))
    offset = centre + unit * problem.offset
    return Model(
        factors[0],
        factors[1],
        biases[0],
        biases[1],
        offset,
        loss,
        alpha,
        problem.bias_alpha * weight,
    )


def _standardized(entries: Entries, centred: bool) -> tuple[Entries, float, float]:
    """Return entries of root mean square 1, with their centre and their unit."""
    largest = float(max(entries.values.max(), -entries.values.min()))
    size = math.ldexp(0.5, math.frexp(largest)[1])  # a power of two, against overflow
    values = entries.values / size
    centre = float(np.average(values, weights=entries.weights)) if centred else 0.0
    values -= centre
    spread = math.sqrt(np.average(np.square(values), weights=entries.weights)) or 1.0
    values /= spread
    return entries.with_values(values, entries.weights), centre * size, spread * size
