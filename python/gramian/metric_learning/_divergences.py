"""Bregman divergences between matrices. Each is summed from terms that are never negative."""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike
from scipy.special import kl_div
from sklearn.utils.validation import check_array

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian.linalg import norm


def frobenius_divergence(X: ArrayLike, Y: ArrayLike) -> float:
    """Return ‖X - Y‖², the sum of the squared differences.

    Examples
    --------
    >>> frobenius_divergence(np.eye(2), 3 * np.eye(2))
    8.0
    """
    x, y = _alike(X, Y)
    return float(np.square(x - y).sum())


def von_neumann_divergence(X: ArrayLike, Y: ArrayLike) -> float:
    """Return tr(X log X - X log Y - X + Y), for positive semidefinite matrices.

    It is infinite unless the range of Y holds that of X.

    Examples
    --------
    >>> von_neumann_divergence(np.diag([1, 0]), np.diag([1, 2]))
    2.0
    """
    x, y = _alike(X, Y)
    eps = _rounding(X, Y)
    (a, u), (b, v) = _spectrum("X", x, eps), _spectrum("Y", y, eps)
    overlaps = np.square(product(u.T, v))
    if _leaves_range(a, overlaps, b, eps):
        return np.inf
    return float((overlaps[:, b > 0] * kl_div(a[:, None], b[b > 0])).sum())


def logdet_divergence(X: ArrayLike, Y: ArrayLike) -> float:
    """Return tr(X Y⁻¹) - log det(X Y⁻¹) - n, for positive semidefinite matrices.

    Singular matrices are compared within their range. It is infinite if their ranges differ.

    Examples
    --------
    >>> round(logdet_divergence(2 * np.eye(3), np.eye(3)), 4)
    0.9206
    """
    x, y = _alike(X, Y)
    # The divergence is the same in any units, and these keep small variables out of the rounding.
    units = np.sqrt(np.where(y.diagonal() > 0, y.diagonal(), 1))
    x, y = x / units / units[:, None], y / units / units[:, None]
    eps = _rounding(X, Y)
    (a, u), (b, v) = _spectrum("X", x, eps), _spectrum("Y", y, eps)
    if b.all() and not a.all() and (x.diagonal() > 0).all():
        # X may look singular only for being in other units than Y.
        units = np.sqrt(x.diagonal())
        if (own := _spectrum("X", x / units / units[:, None], eps)[0]).all():
            trace = (product(x, v) * v / b).sum()
            return float(trace - np.log(own * x.diagonal() / b).sum() - len(x))
    overlaps = np.square(product(u.T, v))
    if np.count_nonzero(a) != np.count_nonzero(b) or _leaves_range(a, overlaps, b, eps):
        return np.inf
    ratios = a[a > 0, None] / b[b > 0]
    return float((overlaps[np.ix_(a > 0, b > 0)] * (ratios - 1 - np.log(ratios))).sum())


def _alike(X: ArrayLike, Y: ArrayLike) -> tuple[Array, Array]:
    x = check_array(X, dtype=np.float64, input_name="X")
    y = check_array(Y, dtype=np.float64, input_name="Y")
    if x.shape != y.shape:
        raise ValueError(f"X and Y must have the same shape, not {x.shape} and {y.shape}.")
    return x, y


def _rounding(X: ArrayLike, Y: ArrayLike) -> float:
    """Return the precision of the coarser matrix."""
    is_single = any(np.asarray(each).dtype == np.float32 for each in (X, Y))
    return float(np.finfo(np.float32 if is_single else np.float64).eps)


def _spectrum(name: str, a: Array, eps: float) -> tuple[Array, Array]:
    """Return the eigenpairs, with exact zeros for values that are only rounding."""
    if a.shape[0] != a.shape[1] or norm(a - a.T) > 1e-6 * norm(a):
        raise ValueError(f"{name} must be a symmetric matrix.")
    values, vectors = leading_pairs(np.ascontiguousarray(a))
    size = abs(values).max()
    if values[-1] < -1e-6 * size:
        raise LinAlgError(f"{name} is not positive semidefinite: it has a negative eigenvalue.")
    return np.where(values > max(len(a) * 2.0**-52, eps) * size, values, 0), vectors


def _leaves_range(a: Array, overlaps: Array, b: Array, eps: float) -> bool:
    """Whether X has more than rounding in the null space of Y."""
    return bool((a @ overlaps[:, b == 0]).sum() > 10 * max(len(a) * 2.0**-52, eps) * a[0])
