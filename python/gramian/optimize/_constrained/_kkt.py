"""How far a point is from meeting the Karush–Kuhn–Tucker conditions."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._constrained._constraints import Constraints
from gramian.optimize._constrained._driver import full_box
from gramian.optimize._constrained._scaled import largest
from gramian.optimize._objective import Objective
from gramian.optimize._problem import as_box, require, starting_point


class KKTResiduals(NamedTuple):
    """What `kkt_residuals` returns."""

    stationarity: float
    feasibility: float
    dual_feasibility: float
    complementarity: float
    v: list[Array]


def _best_multipliers(gradient: Array, jacobian: Array, slacks: Array, floors: Array) -> Array:
    """Minimize the squares of stationarity and complementarity, so that no row need be 'active'."""
    columns = np.vstack([jacobian.T, np.diag(slacks)])
    if not (columns.size and gradient.any()):
        return np.zeros(len(slacks))
    target = np.append(gradient, np.zeros(len(slacks)))
    model = kernels.LinearModel(np.ascontiguousarray(columns), -target, largest(gradient))
    return model.step(model.norms(), np.inf, 0, floors, np.full(len(floors), np.inf))[0]


def kkt_residuals(
    fun: Callable[..., Any],
    x: Any,
    args: Any = (),
    jac: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    v: Sequence[Any] | None = None,
) -> KKTResiduals:
    """Measure the first-order conditions of a constrained minimum at `x`, in the user's units.

    Parameters
    ----------
    fun, args, jac, bounds, constraints
        As for `minimize`.
    x : array_like
    v : list of arrays, optional
        Multipliers as in a result's ``v``: an array for each constraint, then one for the bounds.
        By default, those that fit best.

    Returns
    -------
    stationarity : float
        The largest entry of ``gradient + sum(jacobian.T @ v)``.
    feasibility : float
        The largest violation of a constraint or a bound.
    dual_feasibility : float
        The largest multiplier whose sign belongs to a limit that is not there.
    complementarity : float
        The largest product of an inequality's multiplier and its slack.
    v : list of arrays

    Examples
    --------
    >>> line = {"type": "eq", "fun": lambda x: x[0] + x[1] - 1}
    >>> found = kkt_residuals(lambda x: x @ x, [1, 0], constraints=line)
    >>> round(found.stationarity, 6), found.feasibility, found.v[0].round(6)
    (1.0, 0.0, array([-1.]))
    """
    x = starting_point(x, "x")
    box = as_box(bounds, len(x))
    listed = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
    if box is not None:
        listed.append(LinearConstraint(np.eye(len(x)), box.lower, box.upper))
    # Differences keep within the bounds, unless x does not.
    within = box if box is not None and np.array_equal(box.project(x), x) else None
    objective = Objective(fun, x, args if isinstance(args, tuple) else (args,), jac, box=within)
    table = Constraints([one for one in listed if one is not None], x, full_box(within, len(x)))
    objective.sharpen()
    table.sharpen()
    for scheme in filter(None, (objective.differences, *table.differences)):
        # At a solution, an entry that is tiny beside the others is likely to stand for zero.
        scheme.typical = np.maximum(scheme.typical, min(1e-2 * largest(x), 1))
    values, gradient = table.values(x), objective.gradient(objective.at(x))
    rows, jacobian = table.rows(values), table.jacobian(x, values)
    is_finite = all(np.isfinite(part).all() for part in (gradient, rows, jacobian))
    require(is_finite, "The gradient, a constraint or its Jacobian is NaN or infinite at x.")

    slacks = np.where(table.floors == 0, rows, 0)
    if v is None:
        v = table.by_constraint(_best_multipliers(gradient, jacobian, slacks, table.floors))
    multipliers = table.by_row(v)
    given = [np.array(part, float, ndmin=1) for part in v]
    dropped = map(np.subtract, given, table.by_constraint(multipliers))
    return KKTResiduals(
        largest(gradient - table.pull(x, values, given)),
        largest(table.violations(rows)),
        max(map(largest, dropped), default=0.0),
        largest(multipliers * slacks),
        given,
    )
