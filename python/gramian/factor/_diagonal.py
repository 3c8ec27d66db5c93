"""A diagonal matrix, which is its own factorization."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._trouble import Finding, raise_first
from gramian.factor._base import Factorization, is_array
from gramian.factor._condition import epsilon
from gramian.factor._inputs import check_finite, real_array
from gramian.factor._operations import log_product


class Diagonal(Factorization):
    """The matrix ``diag(d)``, as a base for `Woodbury` that needs O(n) time and memory.

    Parameters
    ----------
    d : (n,) array_like
        Finite, and nowhere zero.

    Examples
    --------
    >>> Diagonal([2, 4]).solve([1, 1])
    array([0.5 , 0.25])
    """

    _STATE = ("entries",)
    _entries: Array

    def __init__(self, d: ArrayLike) -> None:
        entries = real_array("d", d)
        if entries.ndim != 1:
            raise ValueError(f"d must be a vector, but has shape {entries.shape}")
        check_finite("d", entries)
        if not entries.all():
            raise_first((), [(0, "singular", int(np.argmax(entries == 0)))])
        self._adopt(entries=entries.copy())

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._entries), len(self._entries)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._entries.dtype

    def _solve(self, b: Array, transposed: bool) -> Array:
        return b / self._entries[:, None]

    def _findings(self) -> list[Finding]:
        return []

    def _is_whole(self) -> bool:
        return is_array(self._entries, None)

    def _slogdet(self) -> tuple[float, float]:
        return log_product(self._entries)

    def _chain(self) -> list[Array]:
        return [self._entries]


def lift(base: Diagonal, u: Array, v: Array) -> tuple[Diagonal, Array, Array]:
    """Rewrite ``base + u @ v.T`` so that no entry that the sum swamps has to be inverted.

    Such an entry grows to the size of the low-rank term, which gets a column that takes that back.
    Unless the sum is itself ill-conditioned, there are no more of them than `u` has columns.
    """
    entries = base._entries.copy()
    with np.errstate(over="ignore"):
        sizes = np.abs(u * v).sum(axis=1)
        swamping = sizes / np.abs(entries)
    rows = np.flatnonzero(swamping > epsilon(base.dtype) ** -0.25)
    rows = rows[np.argsort(-swamping[rows])[: u.shape[1]]]
    picks = (np.arange(len(entries))[:, None] == rows).astype(base.dtype)
    u, v = np.hstack([u, picks * (entries[rows] - sizes[rows])]), np.hstack([v, picks])
    entries[rows] = sizes[rows]
    return Diagonal(entries), u, v
