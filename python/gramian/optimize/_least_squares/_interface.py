"""`least_squares`: SciPy's arguments in, and SciPy's result out."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.optimize
from numpy.typing import ArrayLike
from scipy.optimize import Bounds

from gramian._algebra import product
from gramian._arrays import Array, Unsupported
from gramian._fallback import Peer
from gramian._native import kernels
from gramian.optimize._least_squares._function import VectorFunction
from gramian.optimize._least_squares._losses import Loss
from gramian.optimize._least_squares._marquardt import Marquardt, Status, Stopping
from gramian.optimize._result import OptimizeResult

Box = tuple[Array, Array]

SCIPY = Peer(scipy.optimize, lambda *arrays: list(arrays))
NO_BOUNDS = (-np.inf, np.inf)

_MESSAGES = {
    Status.FLAT: "The residuals do not respond to any variable here, so this may be a plateau or "
    "a maximum. Start elsewhere, with each variable at about its expected size.",
    Status.NOT_FINITE: "The Jacobian is not finite. Check `jac`, or set bounds that keep the "
    "variables where the function is smooth.",
    Status.STALLED: "No step lowers the cost, although the gradient is not zero. Check `jac`; if "
    "the function is noisy, raise `diff_step`; if it turns NaN nearby, set bounds.",
    Status.CALLBACK: "Stopped because `callback` function raised `StopIteration`.",
    Status.OUT_OF_EVALUATIONS: "The maximum number of function evaluations is exceeded. Raise "
    "`max_nfev`, or if a variable is running away, bound it.",
    Status.GTOL: "`gtol` termination condition is satisfied.",
    Status.FTOL: "`ftol` termination condition is satisfied.",
    Status.XTOL: "`xtol` termination condition is satisfied.",
    Status.FTOL_AND_XTOL: "Both `ftol` and `xtol` termination conditions are satisfied.",
}


def _per_variable(name: str, values: Any, n: int) -> Array:
    found = np.asarray(values, float)
    if found.shape not in ((), (1,), (n,)):
        raise ValueError(f"Inconsistent shapes between {name} {found.shape} and `x0` {(n,)}.")
    return np.full(n, found)


def limits_of(bounds: Any, n: int) -> Box:
    pair = (bounds.lb, bounds.ub) if isinstance(bounds, Bounds) else bounds
    if len(pair) != 2:
        raise ValueError("`bounds` must contain 2 elements: the lower and the upper bounds.")
    lower, upper = (_per_variable("bounds", side, n) for side in pair)
    if not (lower < upper).all():
        raise ValueError("Each lower bound must be strictly less than each upper bound.")
    return lower, upper


def _box(bounds: Any, x: Array) -> Box | None:
    lower, upper = limits_of(bounds, len(x))
    if not ((lower <= x) & (x <= upper)).all():
        raise ValueError("Initial guess is outside of provided bounds")
    return (lower, upper) if lower.max() > -np.inf or upper.min() < np.inf else None


def _start(x0: ArrayLike) -> Array:
    if np.iscomplexobj(x0):
        raise ValueError("`x0` must be real.")
    x = np.array(x0, float, ndmin=1)
    if x.ndim > 1 or not x.size:
        raise ValueError(f"`x0` must have at most 1 dimension, and an entry, not shape {x.shape}.")
    if not kernels.largest(x) < np.inf:
        raise ValueError("`x0` must be finite.")
    return x


def _fixed_scale(x_scale: Any, n: int) -> Array | None:
    if x_scale is None or (isinstance(x_scale, str) and x_scale == "jac"):
        return None
    if not isinstance(x_scale, str):
        found = _per_variable("`x_scale`", x_scale, n)
        if np.all((found > 0) & (found < np.inf)):
            return found
    raise ValueError("`x_scale` must be 'jac' or array_like with positive numbers.")


def _stopping(tolerances: list[float | None], max_nfev: int | None, n: int) -> Stopping:
    ftol, xtol, gtol = (tolerance or 0.0 for tolerance in tolerances)
    if not (ftol >= 0 and xtol >= 0 and gtol >= 0) or max(ftol, xtol, gtol) < 2.0**-52:
        raise ValueError(
            "No tolerance may be negative, and at least one must be higher than machine epsilon."
        )
    if max_nfev is not None and max_nfev <= 0:
        raise ValueError("`max_nfev` must be None or positive integer.")
    return Stopping(ftol, xtol, gtol, max_nfev or max(100 * n, 1000))


def _run(solver: Marquardt, callback: Callable[..., Any] | None, verbose: int) -> Status:
    wants_result = callback is not None and (
        set(inspect.signature(callback).parameters) == {"intermediate_result"}
    )
    if verbose == 2:
        print(f"{'Iteration':>10}{'Total nfev':>12}{'Cost':>14}")
    nit = 0
    while True:
        before = solver.size
        status = solver.iterate()
        if status is not None and status > 0 and solver.wake():
            status = None
        if solver.size < before:
            nit += 1
            cost = solver.size * solver.size / 2
            if verbose == 2:
                print(f"{nit:>10}{solver.nfev:>12}{cost:>14.4e}")
            try:
                if callback is not None and wants_result:
                    state: dict[str, Any] = {"x": solver.x.copy(), "fun": solver.f.copy()}
                    state |= {"cost": cost, "nit": nit, "nfev": solver.nfev}
                    callback(intermediate_result=OptimizeResult(state))
                elif callback is not None:
                    callback(solver.x.copy())
            except StopIteration:
                return Status.CALLBACK
        if status is not None:
            return status


def _result(solver: Marquardt, loss: Loss, status: Status, box: Box | None) -> Any:
    x, jacobian, residuals = solver.x, solver.jacobian, solver.f
    if loss.is_robust:
        weights, residuals = loss.weigh(residuals, 2.0**-52)
        jacobian = jacobian * weights[:, None]
    gradient = product(jacobian.T, residuals)
    active, unheld = solver.sides, gradient
    if box is not None:
        active = np.where(x == box[0], -1, np.where(x == box[1], 1, active * (status > 0)))
        unheld = np.where(active * gradient < 0, 0, gradient)
    fields = {
        "x": x,
        "cost": np.float64(solver.size * solver.size / 2),
        "fun": solver.f,
        "jac": jacobian,
        "grad": gradient,
        "optimality": np.float64(kernels.largest(unheld)),
        "active_mask": active,
        "nfev": solver.nfev,
        "njev": solver.njev,
        "status": int(status),
        "message": _MESSAGES[status],
        "success": status > 0,
    }
    return OptimizeResult(fields)


def least_squares(
    fun: Callable[..., Any],
    x0: ArrayLike,
    jac: str | Callable[..., Any] = "2-point",
    bounds: Any = NO_BOUNDS,
    method: str = "trf",
    ftol: float | None = 1e-8,
    xtol: float | None = 1e-8,
    gtol: float | None = 1e-8,
    x_scale: Any = None,
    loss: str | Callable[[Array], Any] = "linear",
    f_scale: float = 1.0,
    diff_step: ArrayLike | None = None,
    tr_solver: str | None = None,
    tr_options: Mapping[str, Any] | None = None,
    jac_sparsity: Any = None,
    max_nfev: int | None = None,
    verbose: int = 0,
    args: tuple[Any, ...] = (),
    kwargs: Mapping[str, Any] | None = None,
    callback: Callable[..., Any] | None = None,
    workers: Any = None,
) -> Any:
    """Minimize half the sum of ``loss(fun(x)**2)`` within bounds, by Levenberg–Marquardt.

    The arguments and the result are those of `scipy.optimize.least_squares`, which takes over for
    a sparse Jacobian, ``tr_solver="lsmr"``, `tr_options`, `jac_sparsity` and `workers`.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args, **kwargs)`` gives the residuals.
    x0 : array_like
    jac : {"2-point", "3-point", "cs", "auto"} or callable
        "auto" differentiates `fun` with `gramian.autodiff`.
    bounds : (lower, upper) or Bounds
    method : {"trf", "dogbox", "lm"}
        All three run the same method, which takes bounds, losses and any number of residuals.
    ftol, xtol, gtol : float or None
        Limits on the relative gain, the relative step of each variable, and the cosine between
        the residuals and each column of the Jacobian. None of them depends on units.
    x_scale : "jac" or array_like, optional
        The typical change of each variable. By default it follows from the Jacobian.
    loss : {"linear", "huber", "soft_l1", "cauchy", "arctan"} or callable
    f_scale : float
        The size of residual at which a robust loss sets in.
    max_nfev : int, optional
        Not counting differences. By default 100 per variable, and at least 1000.

    Returns
    -------
    OptimizeResult
        Beyond SciPy's, `status` is -3 if no step gains although the gradient is not zero, -4 if
        the Jacobian is not finite, and -5 if it is zero.

    Examples
    --------
    >>> t = np.arange(5.0)
    >>> fit = least_squares(lambda b: b[0] * np.exp(-b[1] * t) - 3 * 0.5**t, [1, 1])
    >>> fit.x.round(4), fit.success
    (array([3.    , 0.6931]), True)
    """
    given = dict(locals())
    if method not in ("trf", "dogbox", "lm"):
        raise ValueError("`method` must be 'trf', 'dogbox' or 'lm'.")
    if tr_solver not in (None, "exact", "lsmr"):
        raise ValueError("`tr_solver` must be None, 'exact' or 'lsmr'.")
    if verbose not in (0, 1, 2):
        raise ValueError("`verbose` must be in [0, 1, 2].")
    x = _start(x0)
    box = None if bounds is NO_BOUNDS else _box(bounds, x)
    lower, upper = box or (x - np.inf, x + np.inf)
    rho, scale = Loss(loss, f_scale), _fixed_scale(x_scale, len(x))
    stopping = _stopping([ftol, xtol, gtol], max_nfev, len(x))
    shares = None if diff_step is None else _per_variable("`diff_step`", diff_step, len(x))

    def bound(function: Any) -> Any:
        is_plain = not callable(function) or not (len(args) or kwargs)
        return function if is_plain else lambda at: function(at, *args, **(kwargs or {}))

    try:
        if tr_solver == "lsmr" or tr_options or jac_sparsity is not None or workers is not None:
            raise Unsupported("tr_solver='lsmr', tr_options, jac_sparsity or workers")
        # A trial that overflows is only a step to shorten.
        with np.errstate(all="ignore"):
            function = VectorFunction("`fun`", bound(fun), bound(jac), x, lower, upper, shares)
            if not function.first.size:
                raise ValueError("`fun` returned no residuals.")
            solver = Marquardt(function, rho, x, box, scale, stopping)
            result = _result(solver, rho, _run(solver, callback, verbose), box)
    except Unsupported as unsupported:
        reason = str(unsupported)
    else:
        if verbose:
            print(f"{result.message}\nFunction evaluations {result.nfev}, cost {result.cost:.4e}.")
        return result
    return SCIPY.hand_over(least_squares, reason, **given)
