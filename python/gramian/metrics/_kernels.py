"""Kernels between all pairs of rows. X, Y and the result are as in `euclidean_distances`."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import sklearn.metrics.pairwise as peer
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from gramian._arrays import Array
from gramian.metrics._pairs import all_pairs


def _is_sparse_pair(X: Any, Y: Any) -> bool:
    return issparse(X) and (Y is None or issparse(Y))


def _with_parameters(kind: str, X: Any, Y: Any, gamma: Any, **others: Any) -> Array:
    """Leave scikit-learn to refuse a parameter, or to broadcast an array of gammas."""
    if getattr(gamma, "size", None) == 1:
        gamma = gamma.item()
    numbers = (1 if gamma is None else gamma, *others.values())
    are_real = all(type(v) in (float, int) or isinstance(v, Real) for v in numbers)
    if are_real and numbers[0] > 0 and others.get("degree", 1) >= 1:
        return all_pairs(kind, X, Y, gamma, **others)
    borrowed: Array = peer.PAIRWISE_KERNEL_FUNCTIONS[kind](X, Y, gamma=gamma, **others)
    return borrowed


def linear_kernel(X: ArrayLike, Y: ArrayLike | None = None, dense_output: bool = True) -> Any:
    """Return ``X @ Y.T``. Without `dense_output`, two sparse matrices give a sparse one.

    Examples
    --------
    >>> from gramian.metrics.pairwise import linear_kernel
    >>> linear_kernel([[1, 2]], [[3, 4]])
    array([[11.]])
    """
    if not dense_output and _is_sparse_pair(X, Y):
        return peer.linear_kernel(X, Y, dense_output)
    return all_pairs("linear", X, Y)


def cosine_similarity(X: ArrayLike, Y: ArrayLike | None = None, dense_output: bool = True) -> Any:
    """Return the `linear_kernel` of rows scaled to unit length. A row of zeros stays zero.

    Examples
    --------
    >>> from gramian.metrics.pairwise import cosine_similarity
    >>> cosine_similarity([[1e-200, 0]], [[3e200, 4e200]])
    array([[0.6]])
    """
    if not dense_output and _is_sparse_pair(X, Y):
        return peer.cosine_similarity(X, Y, dense_output)
    return all_pairs("cosine", X, Y)


def polynomial_kernel(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    degree: float = 3,
    gamma: float | None = None,
    coef0: float = 1,
) -> Array:
    """Return ``(gamma X @ Y.T + coef0) ** degree``. `gamma` defaults to 1 / n_features.

    Examples
    --------
    >>> from gramian.metrics.pairwise import polynomial_kernel
    >>> polynomial_kernel([[1, 2]], [[3, 4]], degree=2, gamma=1)
    array([[144.]])
    """
    return _with_parameters("polynomial", X, Y, gamma, degree=degree, coef0=coef0)


def sigmoid_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None, coef0: float = 1
) -> Array:
    """Return ``tanh(gamma X @ Y.T + coef0)``. `gamma` defaults to 1 / n_features.

    Examples
    --------
    >>> from gramian.metrics.pairwise import sigmoid_kernel
    >>> sigmoid_kernel([[1, 0]], [[0, 1]]).round(4)
    array([[0.7616]])
    """
    return _with_parameters("sigmoid", X, Y, gamma, coef0=coef0)


def rbf_kernel(X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None) -> Array:
    """Return ``exp(-gamma ‖x - y‖²)`` for all pairs. `gamma` defaults to 1 / n_features.

    Examples
    --------
    >>> from gramian.metrics.pairwise import rbf_kernel
    >>> rbf_kernel([[1.7e9]], [[1.7e9], [1.7e9 + 1]]).round(4)
    array([[1.    , 0.3679]])
    """
    return _with_parameters("rbf", X, Y, gamma)


def laplacian_kernel(X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None) -> Array:
    """Return ``exp(-gamma Σ |x - y|)`` for all pairs. `gamma` defaults to 1 / n_features.

    Examples
    --------
    >>> from gramian.metrics.pairwise import laplacian_kernel
    >>> laplacian_kernel([[0, 0]], [[1, -1]]).round(4)
    array([[0.3679]])
    """
    return _with_parameters("laplacian", X, Y, gamma)


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "linear": linear_kernel,
    "cosine": cosine_similarity,
    "polynomial": polynomial_kernel,
    "poly": polynomial_kernel,
    "sigmoid": sigmoid_kernel,
    "rbf": rbf_kernel,
    "laplacian": laplacian_kernel,
}


def pairwise_kernels(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str | Callable[..., float] = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Array:
    """Return the kernel between each row of X and each row of Y.

    Parameters
    ----------
    X, Y : dense or sparse matrices
    metric : str or callable, default "linear"
        Gramian computes "linear", "polynomial" or "poly", "sigmoid", "cosine", "rbf" and
        "laplacian". Every other kernel goes to scikit-learn.
    filter_params : bool, default False
        Whether to drop the `kwds` that this kernel does not take.
    n_jobs : int, optional
        Used by scikit-learn's kernels only.
    **kwds
        Passed to the kernel.

    Examples
    --------
    >>> from gramian.metrics import pairwise_kernels
    >>> pairwise_kernels([[1, 2]], metric="poly", degree=2, gamma=1)
    array([[36.]])
    """
    if isinstance(metric, str) and metric in _FUNCTIONS:
        if filter_params:
            kwds = {name: kwds[name] for name in peer.KERNEL_PARAMS[metric] if name in kwds}
        return _FUNCTIONS[metric](X, Y, **kwds)
    borrowed: Array = peer.pairwise_kernels(
        X, Y, metric, filter_params=filter_params, n_jobs=n_jobs, **kwds
    )
    return borrowed
