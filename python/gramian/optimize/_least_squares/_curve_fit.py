"""`curve_fit`: least squares on a model's misfit, and the covariance of its parameters."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeWarning

from gramian._algebra import product, right_pairs, triangle_of
from gramian._arrays import Array
from gramian._trouble import warn
from gramian.linalg import norm
from gramian.optimize._least_squares._interface import NO_BOUNDS, SCIPY, least_squares, limits_of

_SHARED_OPTIONS = {*inspect.signature(least_squares).parameters, "maxfev"} - {"args", "kwargs"}


def _default_start(f: Callable[..., Any], bounds: Any) -> Array:
    parameters = inspect.signature(f).parameters.values()
    n = sum(entry.kind <= entry.POSITIONAL_OR_KEYWORD for entry in parameters) - 1
    if n < 1:
        raise ValueError("Unable to determine number of fit parameters. Give `p0`.")
    lower, upper = limits_of(bounds, n)
    below, above = np.isfinite(lower), np.isfinite(upper)
    low, high = np.where(below, lower, 0), np.where(above, upper, 0)
    choices = [(low + high) / 2, low + 1, high - 1]
    return np.asarray(np.select([below & above, below, above], choices, 1))


def _as_columns(jacobian: Any, n: int) -> Array:
    matrix = np.asarray(jacobian)
    return matrix[:, None] if matrix.ndim == n == 1 else matrix


def _covariance(jacobian: Array, spread: float, noise: float) -> Array | None:
    """spread² (JᵀJ)⁻¹, unless J is singular to within its noise, whatever the units."""
    norms = norm(jacobian, axis=0)
    if len(jacobian) < len(norms) or not norms.all() or not spread < np.inf:
        return None
    squares, vectors = right_pairs(triangle_of(jacobian / norms))
    if squares[-1] <= noise**2 * squares[0]:
        return None
    root = vectors / np.sqrt(squares) * (spread / norms[:, None])
    return product(root, root.T)


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: ArrayLike,
    p0: ArrayLike | None = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = NO_BOUNDS,
    method: str | None = None,
    jac: str | Callable[..., Any] | None = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **options: Any,
) -> Any:
    """Fit ``f(xdata, *parameters)`` to `ydata`, and return the parameters and their covariance.

    This is `scipy.optimize.curve_fit` on `least_squares`, to which other options go. SciPy takes
    over for a matrix `sigma`, `full_output`, `nan_policy`, and the options of its `leastsq`.
    If the data do not determine the parameters, the covariance is infinite, with a warning.

    Examples
    --------
    >>> line, covariance = curve_fit(lambda x, a, b: a + b * x, [0, 1, 2, 3], [1, 3, 5, 8])
    >>> line.round(3), np.sqrt(covariance.diagonal()).round(3)
    (array([0.8, 2.3]), array([0.324, 0.173]))
    """
    given = {name: value for name, value in locals().items() if name != "options"}
    if np.ndim(sigma) > 1 or full_output or nan_policy or options.keys() - _SHARED_OPTIONS:
        reason = "a matrix sigma, full_output, nan_policy or an option of leastsq"
        return SCIPY.hand_over(curve_fit, reason, **given, **options)
    convert: Any = np.asarray if check_finite is False else np.asarray_chkfinite
    y = convert(ydata, float)
    x = convert(xdata, float) if isinstance(xdata, list | tuple | np.ndarray) else xdata
    if not y.size:
        raise ValueError("`ydata` must not be empty!")
    errors = np.asarray(1.0 if sigma is None else sigma, float).ravel()
    if errors.size not in (1, y.size) or not np.all(np.abs(errors) > 0):
        raise ValueError("`sigma` must be one number, or one for each of `ydata`, and not 0.")
    if "maxfev" in options:
        options["max_nfev"] = options.pop("maxfev") or None

    def misfit(p: Any) -> Any:
        return f(x, *p) - y if sigma is None else (f(x, *p) - y) / errors

    def slopes(p: Array) -> Any:
        assert callable(jac)
        return _as_columns(jac(x, *p), len(p)) / errors[:, None]

    start = _default_start(f, bounds) if p0 is None else np.ravel(p0)
    how = slopes if callable(jac) else jac or "2-point"
    is_approximate = how in ("2-point", "3-point")

    def covariance_of(fit: Any, noise: float) -> Array | None:
        spare = len(fit.fun) - len(fit.x)
        spread = np.sqrt(2 * fit.cost) if "loss" in options else norm(fit.fun)
        spread = 1.0 if absolute_sigma else spread / np.sqrt(spare) if spare > 0 else np.inf
        return _covariance(fit.jac, spread, noise)

    fit = least_squares(misfit, start, how, bounds, method or "trf", **options)
    if not fit.success:
        raise RuntimeError(f"Optimal parameters not found: {fit.message}")
    covariance, n = covariance_of(fit, 1e-7 if is_approximate else 1e-14), len(fit.x)
    if covariance is None and is_approximate and fit.jac.any(axis=0).all():
        # Columns may be nearly parallel, as over timestamps, and finer differences tell them apart.
        finer = least_squares(misfit, fit.x, "3-point", bounds, method or "trf", **options)
        if finer.success:
            fit, covariance = finer, covariance_of(finer, 1e-9)
    if covariance is None:
        warn("Covariance of the parameters could not be estimated", OptimizeWarning)
    return fit.x, np.full((n, n), np.inf) if covariance is None else covariance
