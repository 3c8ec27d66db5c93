"""Linear programs, with SciPy's arguments and result."""

import math
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from scipy.sparse import issparse

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._programs import _program as read
from gramian.optimize._programs._program import (
    INFEASIBLE,
    MESSAGES,
    OPTIMAL,
    OUT_OF_ITERATIONS,
    SCIPY,
    STALLED,
    Program,
)

_RULES = {"devex": 0, "dantzig": 1, "mrc": 1, "bland": 2}
_SIMPLEX_OPTIONS = {"maxiter", "pivot", "order", "trace", "bland", "tol", "disp"}
_OPTIONS = {
    "highs": {"maxiter"},
    "interior-point": {"maxiter", "tol", "disp"},
    "simplex": _SIMPLEX_OPTIONS,
    "revised simplex": _SIMPLEX_OPTIONS,
}
# These tune SciPy's own algorithms, and cannot change the optimum.
_HINTS = {"presolve", "autoscale", "rr", "rr_method", "sparse", "maxupdate", "mast", "permc_spec"}
_HINTS |= {"lstsq", "sym_pos", "cholesky", "pc", "ip", "alpha0", "beta"}
_NO_START = np.empty(0)

_SMALL = 20_000  # entries that dense arithmetic handles faster than HiGHS starts up
_LEAST_DENSITY = 0.05
_FEW_PIVOTS = 150  # up to this many rows and columns in all, the simplex method needs no head start


def linprog(
    c: ArrayLike,
    A_ub: Any = None,
    b_ub: ArrayLike | None = None,
    A_eq: Any = None,
    b_eq: ArrayLike | None = None,
    bounds: Any = (0, None),
    method: str = "highs",
    callback: Callable[..., Any] | None = None,
    options: Mapping[str, Any] | None = None,
    x0: ArrayLike | None = None,
    integrality: ArrayLike | None = None,
) -> OptimizeResult:
    """Minimize ``c @ x`` with ``A_ub @ x <= b_ub``, ``A_eq @ x == b_eq`` and `bounds`.

    Parameters
    ----------
    c, A_ub, b_ub, A_eq, b_eq, bounds
        As in `scipy.optimize.linprog`. By default ``x >= 0``.
    method : {"highs", "simplex", "revised simplex", "interior-point", "highs-ds", "highs-ipm"}
        SciPy's default name chooses: the simplex method for a small program, the interior-point
        method and then the simplex for a large one, and SciPy's HiGHS for a large sparse one. All
        of these give a vertex. The last two names always go to SciPy.
    callback : None
        Refused. Ask the simplex method for its trace.
    options : dict, optional
        ``maxiter``; for the interior-point method, ``tol``; and for the simplex method:

        ``pivot``
            ``"devex"`` (the default), ``"dantzig"`` or ``"mrc"`` for the largest coefficient, or
            ``"bland"``. None of them can cycle.
        ``order``
            Which variable wins a tie, as a permutation of them all. `x` is numbered first, then
            the slacks of `A_ub`, then those of `A_eq`.
        ``trace``
            Whether to return `bases` and `path`: the basic variables and `x`, at the start and
            after each pivot.

        SciPy's ``bland`` and ``disp`` work too. The simplex method runs to rounding error whatever
        its ``tol``. HiGHS's own options send the program to HiGHS.
    x0 : array_like, optional
        A start for the simplex method. It need not be feasible.
    integrality : array_like, optional
        Sends the program to HiGHS, unless it is all zeros.

    Returns
    -------
    OptimizeResult
        With SciPy's fields and status codes, the marginals among them, and the duality `gap`.

    Examples
    --------
    >>> from gramian.optimize import linprog
    >>> result = linprog([-3, -5], [[1, 0], [0, 2], [3, 2]], [4, 12, 18])
    >>> result.x, result.fun
    (array([2., 6.]), -36.0)
    """
    name = method.lower()
    if name not in _OPTIONS and name not in ("highs-ds", "highs-ipm"):
        raise ValueError(f"Unknown solver {method!r}. Choose from {', '.join(_OPTIONS)}.")
    if callback is not None:
        raise NotImplementedError(
            "callback is not supported. Use method='simplex' with options={'trace': True}."
        )
    settings = dict(options or {})
    asked = {key for key, value in settings.items() if key != "disp" or value}
    foreign = sorted(asked - _HINTS - _OPTIONS.get(name, set()))
    if foreign and not name.startswith("highs"):
        raise ValueError(f"method={method!r} has no option {foreign[0]!r}.")
    if x0 is not None and name == "interior-point":
        raise ValueError("x0 is a start for the simplex method, not for method='interior-point'.")

    if reason := _reason_for_highs(name, foreign, integrality, A_ub, A_eq):
        highs = name if name.startswith("highs") else "highs"
        passed = {"method": highs, "options": options, "x0": x0, "integrality": integrality}
        return cast(
            OptimizeResult,
            SCIPY.hand_over(linprog, reason, c, A_ub, b_ub, A_eq, b_eq, bounds, **passed),
        )

    program = _read(c, A_ub, b_ub, A_eq, b_eq, bounds)
    start = _NO_START if x0 is None else read.vector("x0", x0)
    if x0 is not None and len(start) != len(program.q):
        raise ValueError(f"x0 must have {len(program.q)} entries, but has {len(start)}.")
    result = _solve(program, name, settings, start)
    if settings.get("disp"):
        print(f"{result.message}\nObjective: {result.fun}\nIterations: {result.nit}")
    return result


def _solve(
    program: Program, name: str, settings: Mapping[str, Any], start: Array
) -> OptimizeResult:
    if program.has_empty_range():
        return _result(program, INFEASIBLE, 0)
    if name == "interior-point":
        tol = read.tolerance(settings.get("tol", 1e-8))
        return _result(program, *kernels.interior_point(None, program, tol, _limit(settings, 200)))

    head_start = 0
    size = len(program.q) + len(program.b) + len(program.h)
    if name == "highs" and not len(start) and size > _FEW_PIVOTS:
        found = kernels.interior_point(None, program, 1e-8, min(_limit(settings, 200), 200))
        head_start, start = found[1], found[2] if found[0] == OPTIMAL else start
    return _simplex(program, settings, start, head_start)


def _reason_for_highs(name: str, foreign: list[str], integrality: Any, *matrices: Any) -> str:
    if integrality is not None and np.any(integrality):
        return "integrality"
    if name not in _OPTIONS:
        return f"method={name!r}"
    if foreign:
        return f"the option {foreign[0]!r}"
    given = [matrix for matrix in matrices if matrix is not None]
    entries = sum(math.prod(np.shape(matrix)) for matrix in given)
    if name != "highs" or entries <= _SMALL:
        return ""
    nonzeros = sum(int(cast(Any, a).nnz if issparse(a) else np.count_nonzero(a)) for a in given)
    return "a large sparse program" if nonzeros < _LEAST_DENSITY * entries else ""


def _read(c: Any, A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any) -> Program:
    q = read.vector("c", c)
    n = len(q)
    if n == 0:
        raise ValueError("c must have an entry for each variable, but is empty.")
    try:
        pairs = np.array(() if bounds is None else bounds, dtype=float, ndmin=2)  # None gives NaN
    except (TypeError, ValueError) as error:
        raise ValueError("bounds must be (min, max) pairs of numbers or None.") from error
    if pairs.size == 0:
        pairs = np.array([[0, np.inf]])
    if pairs.shape not in ((n, 2), (1, 2), (2, 1)):
        raise ValueError(f"bounds must be one pair or {n} pairs, but has shape {pairs.shape}.")
    lower, upper = pairs.reshape(-1, 2).T
    return Program(
        q,
        *read.rows(("A_eq", "b_eq"), A_eq, b_eq, n),
        *read.rows(("A_ub", "b_ub"), A_ub, b_ub, n),
        np.fmax(lower, np.full(n, -np.inf)),
        np.fmin(upper, np.full(n, np.inf)),
    )


def _limit(settings: Mapping[str, Any], default: int) -> int:
    maxiter = settings.get("maxiter")
    return default if maxiter is None else read.iteration_limit(maxiter)


def _simplex(
    program: Program, settings: Mapping[str, Any], start: Array, head_start: int
) -> OptimizeResult:
    n, equalities, inequalities = len(program.q), len(program.b), len(program.h)
    count = n + equalities + inequalities
    rule = "bland" if settings.get("bland") else str(settings.get("pivot", "devex")).lower()
    if rule not in _RULES:
        raise ValueError(f"pivot must be one of {', '.join(_RULES)}, but is {rule!r}.")
    # The kernel numbers the equalities before the inequalities.
    numbers = np.arange(count)
    inner = np.concatenate([numbers[:n], numbers[n + equalities :], numbers[n : n + equalities]])
    order = inner
    if settings.get("order") is not None:
        if not np.array_equal(np.sort(settings["order"]), numbers):
            raise ValueError(f"order must be a permutation of range({count}).")
        order = inner[np.asarray(settings["order"], dtype=np.intp)]

    traced, limit = bool(settings.get("trace")), _limit(settings, 100_000 + 100 * count)
    found, bases, path = kernels.simplex(program, _RULES[rule], order, start, limit, traced)
    status, pivots, *point = found
    trace = {}
    if traced:
        trace["bases"] = np.sort(np.argsort(inner)[bases].reshape(pivots + 1, count - n))
        trace["path"] = path.reshape(-1, n)
    return _result(program, status, head_start + pivots, *point, **trace)


def _result(program: Program, status: int, nit: int, *found: Any, **more: Any) -> OptimizeResult:
    x = fun = gap = None
    sides = [read.result_of(residual=None, marginals=None) for _ in range(4)]
    if status in (OPTIMAL, OUT_OF_ITERATIONS, STALLED):
        x, y, z, z_box, fun, gap = found
        sides = [
            read.result_of(residual=read.shortfall(program.G, x, program.h), marginals=0 - z),
            read.result_of(residual=read.shortfall(program.A, x, program.b), marginals=0 - y),
            read.result_of(residual=x - program.lower, marginals=np.maximum(0 - z_box, 0)),
            read.result_of(residual=program.upper - x, marginals=np.minimum(0 - z_box, 0)),
        ]
    return read.result_of(
        **dict(zip(("ineqlin", "eqlin", "lower", "upper"), sides, strict=True)),
        x=x,
        fun=fun,
        slack=sides[0]["residual"],
        con=sides[1]["residual"],
        gap=gap,
        status=status,
        success=status == OPTIMAL,
        message=MESSAGES[status],
        nit=nit,
        crossover_nit=0,  # every pivot is counted in nit
        **more,
    )
