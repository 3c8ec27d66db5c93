"""Improving one factor while the other stands still."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._native import flags, kernels

_METHODS = ("cg", "cholesky", "cd")


class Term(NamedTuple):
    """Σ weight loss(offset + s, value) - background s² / 2 over entries, where s = uᵢ·otherⱼ."""

    entries: "kernels.CompressedEntries"
    other: Array
    loss: int = flags.LOSSES.index("squared")
    offset: float = 0.0
    background: float = 0.0


def improve(
    terms: Sequence[Term],
    factor: Array,
    l2: Array,
    method: str = "cg",
    steps: int = 3,
    *,
    relaxation: float = 1.0,
    l1: float = 0.0,
    positive: bool = False,
) -> tuple[float, float]:
    """Take a Newton step in each row, in place, and return the loss and the factor's penalty.

    `l2` has an entry per column, infinite for one that may not move. The step comes from "cg",
    "cholesky" or "cd"; only the last takes `l1` and `positive`.
    """
    return kernels.improve_rows(
        terms, factor, l2, _METHODS.index(method), steps, relaxation, l1, positive
    )


def solve_rows(terms: Sequence[Term], factor: Array, l2: Array) -> None:
    """Bring each row to its optimum, in place."""
    before = np.inf
    for _ in range(100):
        cost = sum(improve(terms, factor, l2, "cholesky"))
        if not before - cost > 1e-14 * abs(cost):
            return
        before = cost
