"""Least squares with an explicit cutoff that removes singular values."""

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._spectra import product
from gramian._trouble import refuse_svd


def effective_cutoff(rcond: float, dtype: type[np.floating] = np.float64) -> float:
    """LAPACK reads a cutoff outside (0, 1) as the unit roundoff."""
    return float(rcond) if 0 < rcond < 1 else float(np.finfo(dtype).eps) / 2


def solve_truncated(a: Array, b: Array, rank: Array, x: Array) -> None:
    """Fill in `x` wherever the rank is not full, by the SVD of the small triangle."""
    m, n = a.shape[-2:]
    cut = np.asarray(rank < min(m, n))
    if not cut.any():
        return
    if b.ndim == 1:
        b, x = b[:, None], x[..., None]
    both = [np.broadcast_to(part, cut.shape + part.shape[-2:])[cut] for part in (a, b)]
    reduced = np.concatenate(both, axis=-1, dtype=np.float64)
    if m > 2 * reduced.shape[-1] and (factors := kernels.qr(reduced, False, False, False, 0)):
        reduced = factors[1][:, :n]
    u, s, vt = kernels.svd(reduced[..., :n], True, False, 0, refuse_svd)
    kept = np.arange(s.shape[-1]) < np.asarray(rank)[cut][:, None]
    coordinates = product(u.mT, reduced[..., n:]) / np.where(kept, s, np.inf)[..., None]
    x[cut] = product(vt.mT, coordinates)
