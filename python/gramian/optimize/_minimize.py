"""`minimize`: from SciPy's arguments to a problem and a method."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import scipy.optimize

from gramian import autodiff
from gramian._fallback import Peer
from gramian._trouble import warn
from gramian.optimize._methods import ALIASES, METHODS, SCIPY_METHODS, descend, plain_name
from gramian.optimize._objective import Objective
from gramian.optimize._problem import Method, Options, Problem, as_box, require, starting_point
from gramian.optimize._result import Recorder, Result
from gramian.optimize.directions import Direction

_SCIPY = Peer(scipy.optimize, list)
_MOST_FOR_BFGS = 200  # variables; beyond, its updates outweigh the evaluations that they save
_HINTS = ("iprint", "workers")  # options of SciPy's that cannot change the answer
_ARGUMENTS = ("jac", "hess", "hessp", "bounds", "constraints", "tol", "callback")


def minimize(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    method: Any = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callable[..., object] | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    step: Any = None,
    stop: Any = None,
    prox: Any = None,
) -> Result:
    """Minimize a function of a vector, as `scipy.optimize.minimize` does.

    Parameters
    ----------
    fun, x0, args, bounds, constraints, callback
        As in SciPy.
    method : str or Direction, optional
        "gradient", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "cg", "bfgs", "l-bfgs",
        "newton", "newton-cg", "trust-region", "coordinate", "subgradient", "fista" or
        "frank-wolfe", in any case, or a name of SciPy's. By default the other arguments decide.
    jac, hess, hessp : optional
        As in SciPy, or "auto" to use `gramian.autodiff`. By default, finite differences.
    tol : float, optional
        Stop once no entry of the gradient exceeds this, in place of the rule that has no units.
    options : dict, optional
        ``maxiter``, ``maxfun``, ``gtol``, ``rtol``, ``ftol``, ``xtol``, ``xrtol``, ``return_all``,
        ``disp``, ``eps``, ``finite_diff_rel_step``, and the fields of the direction and the step
        rule. Any other is refused.
    step : float, str or StepRule, optional
        A fixed step, or a rule of `gramian.optimize.steps` or its name.
    stop : callable or list, optional
        Rules such as those of `gramian.optimize.stopping`.
    prox : Term, optional
        A penalty to add or a set to keep to, from `gramian.optimize.proximal`.

    Returns
    -------
    OptimizeResult
        SciPy's fields, with a `Status` as ``status``, a `History` as ``history``, and ``method``.

    Examples
    --------
    >>> result = minimize(lambda x: (x[0] - 1) ** 2 + (x[1] + 2) ** 4, [0, 0], jac="auto")
    >>> result.x.round(3), result.success, result.method
    (array([ 1., -2.]), True, 'bfgs')
    """
    args = args if isinstance(args, tuple) else (args,)
    if not isinstance(constraints, (list, tuple)):
        constraints = () if constraints is None else (constraints,)
    parts = {"step": step, "stop": stop, "prox": prox}
    given = {name: value for name, value in (options or {}).items() if name not in _HINTS}
    given |= {name: part for name, part in parts.items() if part is not None}
    x = starting_point(x0)
    if method is None:
        method = _default_method(len(x), hess, hessp, bounds, constraints, given.get("prox"))

    name, run = _look_up(method)
    if run is None or _needs_scipy(method, hess):
        require(not parts.keys() & given, f"SciPy's {name!r} takes no step, stop or prox.")
        fun, jac, hess, hessp = _for_scipy(fun, x, args, jac, hess, hessp)
        arguments = (fun, x, args, method, jac, hess, hessp, bounds, constraints, tol, callback)
        result = _SCIPY.fall_back("minimize", f"method {name!r}", *arguments, options)
        if isinstance(result, dict):
            result["method"] = f"scipy:{name}"
        return result

    if (hess is not None or hessp is not None) and _ignores_hessian(run):
        warn(f"Method {name!r} does not use hess or hessp.", RuntimeWarning)
        hess = hessp = None
    require(tol is None or tol >= 0, f"tol must not be negative, but is {tol!r}.")
    box, settings = as_box(bounds, len(x)), Options(given)
    x = x if box is None else box.project(x)
    steps = settings.take("finite_diff_rel_step"), settings.take("eps")
    objective = Objective(fun, x, args, jac, hess, hessp, box, *steps)
    with _progress(settings.take("disp"), name) as on_iteration:
        recorder = Recorder(callback, settings.take("return_all"), on_iteration)
        result = run(Problem(name, objective, x, box, tuple(constraints), tol, settings, recorder))
    result["method"] = name
    return result


def as_scipy_method(method: Any) -> Callable[..., Result]:
    """Return one of our methods in the form that SciPy's `minimize` takes as ``method``.

    ``step``, ``stop`` and ``prox`` then go among the options.

    Examples
    --------
    >>> from scipy import optimize
    >>> optimize.minimize(optimize.rosen, [0, 0], method=as_scipy_method("newton")).x.round(3)
    array([1., 1.])
    """
    _look_up(method)
    return partial(_called_by_scipy, method)


def _called_by_scipy(method: Any, fun: Any, x0: Any, args: Any = (), **options: Any) -> Result:
    arguments = {name: options.pop(name) for name in _ARGUMENTS if name in options}
    return minimize(fun, x0, args, method, options=options, **arguments)


def _default_method(n: int, hess: Any, hessp: Any, bounds: Any, constraints: Any, prox: Any) -> str:
    if constraints:
        return "sqp" if "sqp" in METHODS else "slsqp"
    if prox is not None:
        return "fista"
    if bounds is not None:
        return "l-bfgs"
    if hess is not None or hessp is not None:
        return "newton" if hessp is None and n <= 2000 else "newton-cg"
    return "bfgs" if n <= _MOST_FOR_BFGS else "l-bfgs"


def _look_up(method: Any) -> tuple[str, Method | None]:
    """A method's name, and the method unless it is for SciPy to run."""
    if isinstance(method, type) and issubclass(method, Direction):
        method = method()
    if isinstance(method, Direction):
        names = (name for name, run in METHODS.items() if type(_direction(run)) is type(method))
        return next(names, type(method).__name__), partial(descend, method)
    if callable(method):
        return getattr(method, "__name__", "custom"), None
    name = plain_name(str(method))
    name = ALIASES.get(name, name)
    if name not in METHODS and name not in SCIPY_METHODS:
        raise ValueError(
            f"Unknown method {method!r}. Use one of {', '.join(METHODS)}, "
            f"or SciPy's {', '.join(SCIPY_METHODS)}."
        )
    return name, METHODS.get(name)


def _needs_scipy(method: Any, hess: Any) -> bool:
    """Whether a method that we share with SciPy is given a kind of Hessian that only it takes."""
    is_foreign = hasattr(hess, "get_matrix") or str(hess) == "cs"
    return is_foreign and str(method).lower() in ("newton-cg", "trust-ncg")


def _direction(run: Method) -> Direction | None:
    return run.args[0] if isinstance(run, partial) and run.func is descend else None


def _ignores_hessian(run: Method) -> bool:
    direction = _direction(run)
    return direction is not None and not direction.uses_hessian


def _for_scipy(fun: Any, x: Any, args: Any, jac: Any, hess: Any, hessp: Any) -> tuple[Any, ...]:
    """Replace each "auto" by a function."""
    if "auto" in (hess, hessp):
        exact = Objective(fun, x, args, jac, "auto")
        if hess == "auto":
            hess = lambda x, *_: exact.hessian(exact.at(x))  # noqa: E731
        if hessp == "auto":
            hessp = lambda x, v, *_: exact.hessian_product(exact.at(x))(v)  # noqa: E731
    return fun, autodiff.grad(fun) if jac == "auto" else jac, hess, hessp


def _progress(disp: Any, name: str) -> AbstractContextManager[Callable[[float], object] | None]:
    if not disp:
        return nullcontext()
    from gramian._progress import progress_bar  # which loads scikit-learn

    return progress_bar(name)
