"""Condition estimates for a square matrix that is known by its action on columns."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import Finding
from gramian.factor._operations import served

# Takes a matrix of columns, and whether to apply the transpose.
Operator = Callable[[Array, bool], Array]


def epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps)


def scaled(left: Array, operator: Operator, right: Array) -> Operator:
    """Return diag(left) @ operator @ diag(right)."""

    def apply(x: Array, transposed: bool) -> Array:
        first, last = (left, right) if transposed else (right, left)
        with np.errstate(all="ignore"):
            return np.asarray(last[:, None] * operator(first[:, None] * x, transposed))

    return apply


def norm(n: int, operator: Operator, *, by_rows: bool = False) -> float:
    """Estimate the 1-norm, or with `by_rows` the ∞-norm."""
    with np.errstate(all="ignore"):
        return served(
            kernels.estimate_norm(n, lambda x, flip: operator(x[:, None], flip != by_rows))
        )


def reciprocal_condition(n: int, operator: Operator, inverse: Operator, least: float = 0) -> float:
    """Estimate 1 / (‖A‖₁ ‖A⁻¹‖₁), counting ‖A‖₁ as at least `least`."""
    if n == 0:
        return 1.0
    size = max(norm(n, operator), least)
    # The size goes in first, or the inverse of a tiny matrix would overflow.
    condition = norm(n, lambda x, transposed: inverse(size * x, transposed))
    return 1 / condition if condition > 0 else 0.0


@lru_cache(maxsize=4)
def probe(n: int) -> Array:
    """Return a fixed column without structure."""
    return np.random.default_rng(0).uniform(-1, 1, (n, 1))


def is_tame(n: int, inverse: Operator, cutoff: float) -> bool:
    """Whether one solve shows that a matrix of norm near 1 has an rcond far above the cutoff.

    The margin of cutoff^(-1/3) is for bad luck with the probe.
    """
    growth = np.abs(inverse(probe(n), False)).max(initial=0)
    return bool(growth <= cutoff ** (-2 / 3) / max(n, 1))


def doubts(rcond: float, cutoff: float) -> list[Finding]:
    return [] if rcond >= cutoff else [(0, "ill_conditioned", rcond)]
