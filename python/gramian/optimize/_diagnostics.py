"""Checks on a gradient, a critical point and a rate of convergence."""

from collections.abc import Callable
from math import nan
from typing import Any, NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian.linalg import matmul
from gramian.optimize._differences import EPSILON, Differences
from gramian.optimize._objective import Objective
from gramian.optimize._problem import require, starting_point
from gramian.optimize.directions._newton import scaled_spectrum


class GradientCheck(NamedTuple):
    """What `check_gradient` found. It is true if no entry is `wrong`."""

    wrong: Array  # indices
    given: Array
    estimate: Array
    allowance: Array

    def __bool__(self) -> bool:
        return not self.wrong.size


class Rate(NamedTuple):
    """What `convergence_rate` found: ``errors[k + 1]`` is about ``constant * errors[k]**order``."""

    kind: str
    order: float
    constant: float


def check_gradient(
    fun: Callable[..., Any], jac: Any, x: Any, args: tuple[Any, ...] = (), rtol: float = 1e-6
) -> GradientCheck:
    """Compare each entry of a gradient with central differences.

    An entry may be off by `rtol` of itself, plus the error of the differences, which is estimated
    from a second step size. `jac` is as for `minimize`.

    Examples
    --------
    >>> check = check_gradient(lambda x: x @ x, lambda x: x * [2, 3], [1.0, 2.0])
    >>> bool(check), check.wrong, check.estimate.round(6)
    (False, array([1]), array([2., 4.]))
    """
    x = starting_point(x, "x")
    objective = Objective(fun, x, args, jac)
    require(objective.differences is None, "jac must be a function, True or 'auto'.")
    point = objective.at(x)
    require(np.isfinite(point.value), "fun is not finite at x.")
    scheme, given = Differences("3-point", x), objective.gradient(point)
    estimate = scheme.derivative(lambda z: objective.at(z).value, x, point.value)
    steps = scheme.steps(x)
    scheme.absolute_step = 3 * steps
    coarse = scheme.derivative(lambda z: objective.at(z).value, x, point.value)
    rounding = 8 * EPSILON * abs(point.value) / steps
    allowance = rtol * np.abs(estimate) + 2 * np.abs(estimate - coarse) + rounding
    wrong = np.flatnonzero(~(np.abs(given - estimate) <= allowance))
    return GradientCheck(wrong, given, estimate, allowance)


def classify_critical_point(
    fun: Callable[..., Any],
    x: Any,
    args: tuple[Any, ...] = (),
    jac: Any = None,
    hess: Any = None,
    rtol: float = 1e-4,
) -> str:
    """Say whether x is a "minimum", "maximum" or "saddle", "degenerate", or "not critical".

    The point is critical if a move of `rtol` of its size (as for finite differences) could cancel
    its gradient. It is degenerate if the Hessian is semidefinite and singular, as far as can be
    told within that distance, so that higher derivatives decide. `jac` and `hess` are as for
    `minimize`.

    Examples
    --------
    >>> classify_critical_point(lambda x: x[0] ** 2 - x[1] ** 2, [0, 0], jac="auto")
    'saddle'
    >>> classify_critical_point(lambda x: x[0] ** 3, [0])
    'degenerate'
    """
    x = starting_point(x, "x")
    objective = Objective(fun, x, args, "3-point" if jac is None else jac, hess)
    point = objective.at(x)
    gradient, hessian = objective.gradient(point), objective.hessian(point)
    require(np.isfinite(gradient).all(), "The gradient is not finite at x.")
    require(np.isfinite(hessian).all(), "The Hessian is not finite at x.")
    reach = rtol * np.maximum(np.abs(x), (objective.differences or Differences("cs", x)).typical)
    drift = objective.hessian(objective.at(x + reach)) - hessian
    if (np.abs(gradient) > ((np.abs(hessian) + np.abs(drift)) * reach).sum(axis=1)).any():
        return "not critical"
    curvatures, vectors = scaled_spectrum(hessian)
    doubt = 2 * np.abs((vectors * matmul(drift, vectors)).sum(axis=0))
    is_exact = callable(hess) or "auto" in (jac, hess)
    doubt += (1e-13 if is_exact else 1e-7) * np.abs(curvatures).max()
    rises, falls = curvatures > doubt, curvatures < -doubt
    if rises.any() and falls.any():
        return "saddle"
    return "minimum" if rises.all() else "maximum" if falls.all() else "degenerate"


def _straight_line(x: Array, y: Array) -> tuple[float, float]:
    """The slope of the best one, and its largest miss."""
    x, y = x - x.mean(), y - y.mean()
    slope = float((x * y).sum() / (x * x).sum())
    return slope, float(np.abs(y - slope * x).max())


def convergence_rate(errors: Any) -> Rate:
    """Estimate how a sequence of errors, or the gradient norms of a result, goes to zero.

    The kind is "sublinear", "linear", "r-linear" (bounded by a linear sequence, though it does not
    fall at each step), "superlinear", "quadratic", "cubic", or "none".

    Examples
    --------
    >>> rate = convergence_rate(10.0 ** -(2.0 ** np.arange(6)))
    >>> rate.kind, round(rate.order, 6)
    ('quadratic', 2.0)
    >>> convergence_rate(1 / np.arange(1, 50) ** 2).kind
    'sublinear'
    """
    given = errors.history.gradient_norm if hasattr(errors, "history") else errors
    sizes = np.trim_zeros(np.abs(starting_point(given, "errors")), "b")
    require(len(sizes) >= 4, "A rate takes at least four errors before they reach zero.")
    ceiling = np.log(np.maximum.accumulate(sizes[::-1])[::-1])
    falls = -np.diff(ceiling)
    tail = min(len(sizes) // 2, len(sizes) - 4)
    if ceiling[-1] >= ceiling[tail]:
        return Rate("none", nan, nan)

    # Rounding often spoils the last error, so a fast rate may be judged without it.
    for end in (len(falls), len(falls) - 1):
        first, second, third = falls[max(end - 3, 0) : end][[0, -2, -1]]
        if first > 0 and second >= first and third > 1.2 * second and third > max(1.5 * first, 2):
            order = float(third / second)
            kind = "superlinear" if order < 1.8 else "quadratic" if order < 2.7 else "cubic"
            return Rate(kind, order, float(np.exp(ceiling[end] - order * ceiling[end - 1])))
        if falls[-1] > np.median(falls) and ceiling[-1] > ceiling[0] + np.log(1e-13):
            break

    steps = np.arange(tail, len(sizes)) + 1.0
    slope, linear_miss = _straight_line(steps, ceiling[tail:])
    power_miss = _straight_line(np.log(steps), ceiling[tail:])[1]
    if power_miss < linear_miss / 2:
        return Rate("sublinear", 1.0, 1.0)
    if (np.diff(sizes[tail:]) >= 0).any():
        return Rate("r-linear", 1.0, float(np.exp(slope)))
    if (np.diff(falls[tail:]) > 0).all() and falls[-1] > falls[tail] + 0.4:
        return Rate("superlinear", 1.0, 0.0)
    return Rate("linear", 1.0, float(np.exp(slope)))
