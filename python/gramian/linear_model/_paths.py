"""Elastic-net fits along a falling sequence of penalties."""

from numbers import Integral
from typing import Any

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import validate_parameter_constraints

from gramian._arrays import Array
from gramian._data import features, numeric_targets, sample_weights, shape_of
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian._trouble import warn
from gramian.linear_model._base import in_precision_of
from gramian.linear_model._squares import NO_FOLDS, Descent

_CONSTRAINTS = {
    **sklearn.linear_model.ElasticNet._parameter_constraints,
    **sklearn.linear_model.enet_path._skl_parameter_constraints,
}
_KEYWORDS = {"tol", "max_iter", "sample_weight", "random_state", "selection", "do_screening"}


def count_alphas(alphas: Any) -> int:
    return int(alphas) if isinstance(alphas, Integral) else int(np.size(alphas))


def alpha_grid(
    problem: "kernels.ElasticNet", alphas: Any, l1_ratio: float, eps: float, positive: bool
) -> Array:
    """Sort the given penalties, or space that many below the least that zeroes all coefficients."""
    if not isinstance(alphas, Integral):
        grid = np.asarray(alphas, dtype=np.float64)
        if grid.ndim != 1 or not grid.size or not (np.isfinite(grid) & (grid >= 0)).all():
            raise ValueError(f"alphas must be a count or finite, nonnegative numbers, not {alphas}")
        return np.sort(grid)[::-1].copy()
    if l1_ratio == 0:
        raise ValueError("With l1_ratio=0 no penalty zeroes the coefficients, so list the alphas")
    pulls = problem.correlations()
    largest = (pulls if positive else np.abs(pulls)).max() / l1_ratio
    if largest <= 0:
        return np.full(int(alphas), np.finfo(np.float64).resolution)
    spaced: Array = largest * eps ** np.linspace(0, 1, int(alphas))
    return spaced


def starting_point(coef: Any, shape: tuple[int, ...], name: str) -> Array:
    start = np.asarray(coef, dtype=np.float64)
    if start.shape != shape:
        raise ValueError(f"{name} has shape {start.shape}, but this data needs {shape}")
    if not np.isfinite(start).all():
        raise ValueError(f"{name} contains NaN or infinity")
    return start


def enet_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: Any = "warn",
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    copy_X: bool = True,
    coef_init: ArrayLike | None = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    **params: Any,
) -> tuple[Any, ...]:
    """Minimize the objective of `ElasticNet`, without an intercept, for a sequence of penalties.

    Parameters
    ----------
    X : array or sparse matrix of shape (samples, features)
    y : array of shape (samples,)
        With two axes the penalty is the multi-task one, and scikit-learn does the work.
    l1_ratio : float, default 0.5
    eps : float, default 1e-3
        The smallest generated penalty over the largest.
    alphas : int or array, default 100
        How many penalties, or which. `n_alphas` is a deprecated name for the count.
    coef_init : array of shape (features,), optional
    verbose, return_n_iter, positive : bool, default False
    precompute, Xy, copy_X, check_input
        Hints that change nothing.
    **params
        `tol`, `max_iter` and `sample_weight`; the hints `selection`, `random_state` and
        `do_screening`.

    Returns
    -------
    alphas : ndarray of shape (alphas,), falling
    coefs : ndarray of shape (features, alphas)
    dual_gaps : ndarray of shape (alphas,)
    n_iters : list of int, with `return_n_iter`

    Examples
    --------
    >>> enet_path([[1], [-1]], [2, -2], alphas=[1, 2])[1].round(6)
    array([[0.5, 1. ]])
    """
    options = {name: value for name, value in locals().items() if name not in ("X", "y", "params")}
    if getattr(y, "ndim", None) == 2 or np.asarray(y).ndim == 2:
        return tuple(sklearn.linear_model.enet_path(X, y, **options, **params))
    if unknown := sorted(params.keys() - _KEYWORDS):
        raise ValueError(f"enet_path and lasso_path do not take {', '.join(unknown)}")
    validate_parameter_constraints(_CONSTRAINTS, options | params, "enet_path")
    if n_alphas != "deprecated" or alphas is None:
        warn("n_alphas and alphas=None are deprecated. Give the count as alphas.", FutureWarning)
    if alphas is None or isinstance(alphas, str):
        alphas = 100 if n_alphas == "deprecated" else n_alphas

    x = features(None, X, reset=True)
    rows, columns = shape_of(x)
    y = numeric_targets(None, y, rows)
    weights = sample_weights(params.get("sample_weight"), rows)
    start = np.zeros(columns) if coef_init is None else coef_init
    start = starting_point(start, (columns,), "coef_init")
    problem = kernels.ElasticNet(x, y, weights, False, NO_FOLDS, count_alphas(alphas))
    grid = alpha_grid(problem, alphas, l1_ratio, eps, positive)
    with progress_if(verbose, "Path") as advance:
        descent = Descent(positive, params.get("tol", 1e-4), params.get("max_iter", 1000), advance)
        path = descent.follow(problem, grid, l1_ratio, start)
    heed("The path", [path.outcome])
    coef = in_precision_of(X, x, path.coef, path.intercept)[0]
    result = grid, coef.T, path.gaps.copy(), path.sweeps.astype(int).tolist()
    return result if return_n_iter else result[:3]


def lasso_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: Any = "warn",
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    copy_X: bool = True,
    coef_init: ArrayLike | None = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    **params: Any,
) -> tuple[Any, ...]:
    """Return `enet_path` with ``l1_ratio=1``.

    Examples
    --------
    >>> lasso_path([[1], [-1]], [2, -2], alphas=3, eps=0.25)[1].round(6)
    array([[0. , 1. , 1.5]])
    """
    arguments = {name: value for name, value in locals().items() if name != "params"}
    return enet_path(**arguments, l1_ratio=1.0, **params)
