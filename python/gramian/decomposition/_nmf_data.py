"""The matrix that NMF factorizes: checked, in float64, and in units near one."""

import math
from typing import Any

import numpy as np

from gramian._data import Features, as_matrix, shape_of
from gramian._native import kernels

# Within this many powers of two from one, X is read where it lies.
_SAFE_EXPONENT = 32


class Nonnegative:
    """Holds ``X / unit**2``, so that both factors are in multiples of `unit`."""

    def __init__(self, x: Features) -> None:
        if not isinstance(x, tuple):
            is_plain = x.dtype == np.float64 and (x.flags.c_contiguous or x.flags.f_contiguous)
            x = x if is_plain else np.array(x, np.float64, order="K")
        self.shape = shape_of(x)
        self._survey(x)
        if self.least < 0:
            raise ValueError(
                f"Negative values in data passed to NMF (input X): the least is {self.least:g}."
            )
        if self.largest == math.inf:
            raise ValueError("Input X contains infinity. NMF takes only NaN as a missing value.")
        exponent = math.frexp(self.largest)[1]
        self.unit = 1.0 if abs(exponent) <= _SAFE_EXPONENT else 2.0 ** (exponent // 2)
        if self.unit != 1 and isinstance(x, tuple):
            self._survey((x[0].astype(np.float64) / self.unit / self.unit, *x[1:]))
        elif self.unit != 1:
            self._survey(np.asarray(x) / self.unit / self.unit)

    def _survey(self, x: Features) -> None:
        self._x, self.native = x, kernels.Surveyed(x)
        self.least, self.largest, total, self.missing = self.native.summary()
        observed = self.shape[0] * self.shape[1] - self.missing
        if observed == 0:
            raise ValueError("Every entry of X is NaN, so there is nothing to factorize.")
        self.mean = total / observed

    def filled(self) -> Any:
        """Return a dense or SciPy matrix, with its column's mean in each gap."""
        x = self._x
        if not self.missing:
            return as_matrix(x)
        rows, width = self.shape
        if isinstance(x, tuple):
            is_gap = np.isnan(x[0])
            sums = np.bincount(x[1], np.where(is_gap, 0, x[0]), width)
            means = sums / np.maximum(rows - np.bincount(x[1], is_gap, width), 1)
            return as_matrix((np.where(is_gap, means[x[1]], x[0]), *x[1:]))
        is_gap = np.isnan(x)
        return np.where(is_gap, np.nansum(x, 0) / np.maximum(rows - is_gap.sum(0), 1), x)
