"""Runs a method, and decides how it ended.

A method only stops. Success is for the KKT conditions to say, and infeasibility for a search that
ignores the objective. If neither is shown, the method starts again in units that suit where it is.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._constraints import Constraints
from gramian.optimize._constrained._escape import Escape
from gramian.optimize._constrained._feasibility import Restoration
from gramian.optimize._constrained._optimality import binding, is_stationary, residual
from gramian.optimize._constrained._scaled import Iterate, Scaled, largest
from gramian.optimize._constrained._units import choose_units, fit_differences
from gramian.optimize._path import LOWEST
from gramian.optimize._problem import Problem, require
from gramian.optimize._result import MESSAGES, Result, Status
from gramian.optimize.proximal import Box

Iteration = Callable[[Scaled], Iterator[Iterate]]

_MOST_RESTARTS = 12
_DRIFT = 1e4  # of u from its start, beyond which the units are chosen again
_RUNAWAY = 1e20  # of x, beside its first units
_MOST_INFEASIBLE = 30  # steps in a row that do not halve the least violation

_MESSAGES = MESSAGES | {
    Status.OUT_OF_ITERATIONS: "Ran out of iterations or evaluations. Raise maxiter or maxfun, or "
    "give hess to method 'sqp'.",
    Status.STALLED: "No step gains, yet the KKT conditions do not hold. Test each jac with "
    "check_gradient, write a kink as smooth constraints, and drop constraints that only touch.",
    Status.NOT_FINITE: "The objective, a constraint or a derivative is NaN or infinite. Start "
    "where they are finite, and keep to that region with bounds or method='barrier'.",
    Status.DIVERGED: "Diverged: x ran away from the constraints. Add bounds, start nearer to the "
    "constraints, or use method='barrier'.",
}
_NO_INTERIOR = (
    "No point was found strictly inside the inequalities, which a barrier needs. Write an "
    "equality as one, or use method='sqp'."
)


def full_box(box: Box | None, n: int) -> Box:
    return box or Box(np.full(n, -np.inf), np.full(n, np.inf))


def solve(
    iteration: Iteration, problem: Problem, is_interior: bool = False, patience: int = 1
) -> Result:
    """`patience` multiplies the default limit on iterations."""
    with np.errstate(all="ignore"):  # a trial that overflows is only a step to shorten
        return _Run(iteration, problem, is_interior, patience).result()


class _Run:
    scaled: Scaled
    it: Iterate
    has_drifted: bool

    def __init__(
        self, iteration: Iteration, problem: Problem, is_interior: bool, patience: int
    ) -> None:
        options, n = problem.options, len(problem.x0)
        self.tol = options.take_number("ftol", problem.tol) or 1e-8
        self.most_iterations = options.take_number("maxiter", patience * (500 + 10 * n))
        self.most_evaluations = options.take_number("maxfun", np.inf)
        options.take("iprint")
        options.refuse_rest(problem.method)
        self.iteration, self.problem, self.is_interior = iteration, problem, is_interior
        self.objective, self.box = problem.objective, full_box(problem.box, n)
        self.constraints = Constraints(problem.constraints, problem.x0, self.box)
        require(
            not self.constraints.must_hold or (is_interior and not self.objective.differences),
            "keep_feasible needs method='barrier', and a jac for the objective.",
        )
        self.count, self.message = -1, ""
        self.schemes = [  # of differences, whose steps the user has left open
            scheme
            for scheme in (self.objective.differences, *self.constraints.differences)
            if scheme and scheme.relative_step is None and scheme.absolute_step is None
        ]

    def result(self) -> Result:
        status = self._status()
        scaled, it, constraints = self.scaled, self.it, self.constraints
        x, gradient = it.point.x, it.point.gradient
        multipliers, held = np.full(constraints.count, np.nan), np.full(len(x), np.nan)
        if scaled.is_finite:
            kept = binding(scaled, it)
            multipliers = scaled.user_multipliers(kept)
            held = product(constraints.jacobian(x, it.values).T, multipliers) - gradient
            held[scaled.free[residual(scaled, it, kept) != 0]] = 0
        return self.problem.recorder.result(
            status,
            message=self.message or _MESSAGES[status],
            x=x,
            fun=it.point.value,
            jac=np.full(len(x), np.nan) if gradient is None else gradient,
            multipliers=multipliers,
            v=constraints.by_constraint(multipliers) + [held] * (self.problem.box is not None),
            constr_violation=self._violation(),
            **self.objective.counts(),
        )

    def _status(self) -> Status:
        if (status := self._begin(self.problem.x0)) is Status.NOT_FINITE:
            # Perhaps the objective is defined only within the constraints.
            restoration = Restoration(self.constraints, self.box, self.problem.x0)
            status = self._begin(restoration.x) if restoration.interior() else status
        self._record(self.it)
        first_value = self.it.point.value
        far = _RUNAWAY * largest(np.append(self.scaled.units, self.it.point.x))
        restarts, to_beat = 0, np.inf
        while status is None:
            count, status = self.count, self._iterate()
            scaled, it = self.scaled, self.it
            if status is not None:
                break
            x, has_drifted = it.point.x, self.has_drifted
            restarts += not has_drifted
            if largest(x) > far or it.point.value < LOWEST:
                return self._judge_runaway(first_value)
            if scaled.is_feasible(it):
                if not has_drifted and is_stationary(scaled, it):
                    is_new = it.point.value < to_beat
                    if not is_new or (lower := Escape(scaled, it).lower_point()) is None:
                        return self._polish()
                    to_beat, x = (it.point.value + lower.point.value) / 2, lower.point.x
            elif not has_drifted:
                restoration = Restoration(self.constraints, self.box, x)
                is_feasible, x = restoration.feasible(), restoration.x
                if not is_feasible:
                    self._rescale(x)
                    return Status.INFEASIBLE
            is_stuck = self.count == count and np.array_equal(x, it.point.x)
            is_sharper = not has_drifted and self._sharpen()
            if restarts > _MOST_RESTARTS or (is_stuck and not is_sharper):
                return Status.NOT_FINITE if scaled.met_nan else Status.STALLED
            status = self._begin(x)
        return status

    def _polish(self) -> Status:
        """In the units of a distant start tolerances are loose, so go on in those of the end."""
        found = self.scaled, self.it
        is_near_zero = 0 < largest(self.it.u) < 1e-2
        # Beside a distant start or an offset, limits may contradict each other by very little.
        violation = largest(self.scaled.violations(self.it.rows))
        is_doubtful = self._violation() > 100 * max(self.tol, 1e-8) or (
            is_near_zero and violation > 1e-8 * largest(self.it.u)
        )
        if is_doubtful and not Restoration(self.constraints, self.box, self.it.point.x).feasible():
            return Status.INFEASIBLE
        # The barrier's last weight is in the units of the objective.
        if not (is_near_zero or (self.is_interior and 0 < abs(self.it.value) < 1e-6)):
            return Status.CONVERGED
        status = self._begin(self.it.point.x) or self._iterate()
        if status is Status.INTERRUPTED:
            return status
        if status or not self._is_optimal():
            if status is None and largest(found[1].gradient) > 1e-2:
                return Status.STALLED
            # A minimum at 0 with no slope looks the same in any units, and is never reached.
            self.scaled, self.it = found
        return Status.CONVERGED

    def _violation(self) -> float:
        return largest(self.constraints.violations(self.constraints.rows(self.it.values)))

    def _rescale(self, x: Array) -> None:
        for _ in range(3):
            self.scaled = Scaled(
                self.objective, self.constraints, self.box, x, self.tol, self.is_interior
            )
            self.it = self.scaled.start
            if not self.scaled.is_finite:
                break
            choose_units(self.scaled)
            if not sum(fit_differences(scheme, self.scaled) for scheme in self.schemes):
                break

    def _begin(self, x: Array) -> Status | None:
        if self.is_interior:
            restoration = Restoration(self.constraints, self.box, x)
            if not restoration.interior():
                is_feasible = restoration.feasible()
                if not restoration.interior():
                    self._rescale(restoration.x)
                    if not np.isfinite(self.it.values).all():
                        return Status.NOT_FINITE
                    self.message = _NO_INTERIOR if is_feasible else ""
                    return Status.INFEASIBLE
            x = restoration.x
        self._rescale(x)
        if not self.scaled.is_finite:
            return Status.NOT_FINITE
        # Beside a large offset, in the objective or in x, forward differences are too coarse.
        has_offset = max(abs(self.it.value), largest(self.it.u)) > 1e3
        if (has_offset or not self.it.gradient.any()) and self._sharpen():
            self._rescale(x)
        return None if self.scaled.is_finite else Status.NOT_FINITE

    def _sharpen(self) -> bool:
        coarse = [scheme for scheme in self.schemes if scheme.scheme == "2-point"]
        is_sharper = self.objective.sharpen() | self.constraints.sharpen()
        for scheme in coarse:
            scheme.relative_step = None
        return is_sharper

    def _record(self, it: Iterate) -> bool:
        scaled, norm = self.scaled, np.nan
        if scaled.is_finite:
            norm = largest(residual(scaled, it, it.multipliers) * scaled.value_unit / scaled.units)
        self.it, self.count = it, self.count + 1
        point = it.point
        return self.problem.recorder.record(
            point.x, point.value, norm, it.step, self.objective.nfev
        )

    def _iterate(self) -> Status | None:
        """Until the method stops, needs new units, or seems unable to meet the constraints."""
        scaled = self.scaled
        iterates = self.iteration(scaled) if len(scaled.units) else iter(())
        least, mended_at, fades, self.has_drifted = np.inf, self.count, 0, False
        while self.count < self.most_iterations and self.objective.nfev < self.most_evaluations:
            if (it := next(iterates, None)) is None:
                return None
            # A slope that has faded while steps stay long is that of a distant start.
            has_faded = 0 < largest(it.gradient) < 1e-7 and largest(it.u - self.it.u) > 1e-2
            fades = fades + 1 if has_faded else 0
            if not self._record(it):
                return Status.INTERRUPTED
            has_plunged = it.value < scaled.start.value - _DRIFT**2  # as into a pole
            self.has_drifted = largest(it.u - scaled.start.u) > _DRIFT or fades > 1 or has_plunged
            if self.has_drifted or it.point.value < LOWEST:
                return None
            if least > 0 and (violation := largest(scaled.violations(it.rows))) < least / 2:
                least, mended_at = violation * (violation > 1e-7), self.count
            if least > 0 and self.count - mended_at > _MOST_INFEASIBLE:
                if not Restoration(self.constraints, self.box, it.point.x).feasible():
                    return None
                least = 0
        is_done = self._is_optimal() and Escape(scaled, self.it).lower_point() is None
        return Status.CONVERGED if is_done else Status.OUT_OF_ITERATIONS

    def _is_optimal(self) -> bool:
        return self.scaled.is_feasible(self.it) and is_stationary(self.scaled, self.it)

    def _judge_runaway(self, first_value: float) -> Status:
        """Unbounded, if a feasible point nearby is nearly as low."""
        restoration = Restoration(self.constraints, self.box, self.it.point.x)
        halfway = (self.it.point.value + first_value) / 2
        is_low = restoration.feasible() and self.objective.at(restoration.x).value < halfway
        return Status.UNBOUNDED if is_low else Status.DIVERGED
