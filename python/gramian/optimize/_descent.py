"""The one loop: a direction gives a line, a step rule picks a point on it, a rule says stop."""

import copy
from math import inf, isfinite

import numpy as np

from gramian._native import kernels
from gramian.optimize._differences import precision_of
from gramian.optimize._lookout import PROBE, Lookout, shares
from gramian.optimize._objective import Point
from gramian.optimize._path import FARTHEST, LOWEST, NOISE, is_out_of_reach
from gramian.optimize._problem import Problem
from gramian.optimize._result import Result, Status
from gramian.optimize.directions import Direction
from gramian.optimize.proximal import Term
from gramian.optimize.steps import StepRule
from gramian.optimize.stopping import Settled, State, StoppingRule

_NEAR = 1e-5  # how near to a stalled point the gradient must seem to vanish, relative to x
_MOST_FRESH_STARTS = 10  # from lower points that the gradient missed


class Descent:
    """One run. It owns its direction and its rules, which keep state.

    If it `is_wary`, the values nearby must agree before it stops.
    """

    def __init__(
        self,
        problem: Problem,
        term: Term | None,
        direction: Direction,
        rule: StepRule,
        stop: StoppingRule,
        is_wary: bool,
    ) -> None:
        self.objective, self.recorder = problem.objective, problem.recorder
        self.term, self.direction, self.rule, self.stop = term, direction, copy.copy(rule), stop
        self.unused_rule, self.is_wary, self.fresh_starts = rule, is_wary, 0
        x = problem.x0 if term is None or term is problem.box else term.prox(problem.x0, 0.0)
        self.point = self.best = self.objective.at(x)
        self.first_value = self.least_value = self._total(self.point)
        self.state = State(0, x, x, x, self.first_value, self.first_value, x)
        self.peaks = np.zeros(len(x))
        self.least_norm, self.progressed_at = inf, 0
        self.rises, self.first_excess = 0, 0.0
        direction.begin(self.objective, term)

    def run(self, most_iterations: float, most_evaluations: float) -> Result:
        state, status = self.state, self._arrive(self.point)
        while status is None:
            is_done = state.gradient_norm == 0 or self.stop(state)
            is_spent = state.iteration >= most_iterations or self.objective.nfev >= most_evaluations
            if is_spent and not is_done:
                is_worse = state.value > self.first_value and self.rises > 0
                status = Status.DIVERGED if is_worse else Status.OUT_OF_ITERATIONS
                break
            found = None if is_done else self._search()
            if found is None:
                found = self.direction.escape(self.point)
            if found is None:
                verdict = Status.CONVERGED if is_done else self._judge_stall()
                found = self._look_out(verdict, not is_done)
                if found is None or self.fresh_starts == _MOST_FRESH_STARTS:
                    status = verdict if found is None else Status.STALLED
                    break
                if not is_spent:
                    self._start_afresh(found)
            if is_spent:
                status = Status.OUT_OF_ITERATIONS
                break
            state.iteration += 1
            status = self._arrive(found)

        is_last_kept = status in (Status.CONVERGED, Status.INTERRUPTED) or self.rule.descends
        point = self.point if is_last_kept and status != Status.NOT_FINITE else self.best
        return self.recorder.result(
            status,
            x=point.x,
            fun=self._total(point),
            jac=np.full(len(point.x), np.nan) if point.gradient is None else point.gradient,
            **({"nhev": 0} if self.direction.uses_hessian else {}) | self.objective.counts(),
            **self.direction.extras(),
        )

    def _total(self, point: Point) -> float:
        return point.value if self.term is None else point.value + self.term.value(point.x)

    def _arrive(self, point: Point) -> Status | None:
        """Move to a point and record it. Returns a status if the run cannot go on."""
        state, before, self.point = self.state, self.point, point
        state.previous_x, state.previous_value = state.x, state.value
        state.x, state.value = point.x, point.value if self.term is None else self._total(point)
        value, norm = state.value, inf
        gradient = point.gradient if isfinite(value) else None
        if gradient is None and isfinite(value):
            gradient = self.objective.gradient(point)
            if self.objective.differences and not gradient.any() and self.objective.sharpen():
                point.gradient = None  # which rounding may have hidden
                gradient = self.objective.gradient(point)
        # A term might hide a NaN from the survey, or choke on it.
        if gradient is not None and (self.term is None or isfinite(kernels.largest(gradient))):
            if point is not before:
                self.direction.learn(before, point)
            state.gradient = gradient if self.term is None else self.direction.residual(point)
            norm, state.reduction = kernels.survey(state.gradient, self.peaks)
        state.gradient_norm = norm
        goes_on = self.recorder.record(point.x, value, norm, point.step, self.objective.nfev)

        # Where rounding hides the gain, a smaller gradient is progress, unless the value creeps up.
        gain, noise = self.least_value - value, NOISE * abs(value)
        if gain > noise or (norm < 0.999 * self.least_norm and gain >= -4 * noise):
            self.progressed_at = state.iteration
            self.least_norm = norm if norm < self.least_norm else self.least_norm
        if value < self.least_value:
            if value < LOWEST or kernels.largest(point.x) > FARTHEST:
                return Status.UNBOUNDED
            if 0 < value < self.first_value / -LOWEST and self._is_running_away():
                return Status.UNBOUNDED  # or underflow would pass for a minimum, as of exp(x)
            if isfinite(norm):
                self.best, self.least_value = point, value
        if value > state.previous_value and value > self.first_value:
            excess = value - self.least_value
            self.rises, self.first_excess = self.rises + 1, self.first_excess or excess
            if value == inf or (self.rises > 3 and excess > 1e8 * self.first_excess):
                return Status.DIVERGED
        else:
            self.rises, self.first_excess = 0, 0.0
        if not isfinite(norm):
            return Status.NOT_FINITE
        return None if goes_on else Status.INTERRUPTED

    def _is_running_away(self) -> bool:
        state = self.state
        travel = kernels.largest(state.x - state.x0)
        return travel > 1.0001 * kernels.largest(state.previous_x - state.x0) > 0

    def _search(self) -> Point | None:
        """The next point, or None if rounding or a wrong gradient leaves no way down."""
        iteration, descends = self.state.iteration, self.rule.descends
        if descends and iteration - self.progressed_at > self.direction.patience + iteration / 10:
            return None
        while True:
            line = self.direction.line(self.point)
            if line is not None and (line.is_downhill() or not descends):
                found = self.rule.search(line)
                if found is not None and not (
                    found.value == self.point.value and np.array_equal(found.x, self.point.x)
                ):
                    return found
            if self.objective.sharpen():
                self.point.gradient = None
                self.state.gradient = self.objective.gradient(self.point)
            elif not self.direction.restart():
                return None

    def _look_out(self, verdict: Status, has_stalled: bool) -> Point | None:
        """A point to start afresh from, if the gradient has missed a way down."""
        differences = self.objective.differences
        if differences is not None and differences.has_given_steps:
            return None  # whose bias the user has accepted
        if not self.is_wary or (verdict != Status.CONVERGED and differences is None):
            return None
        gain = max(self.first_value - self.state.value, 0.0)
        lookout = Lookout(self.objective, self.term, self.point, self.state, gain)
        if found := lookout.across() or lookout.around(has_stalled):
            return found
        height = abs(self.state.value)
        has_offset = gain < 1e-6 * height and not self.fresh_starts
        if has_offset and self.objective.fit_differences(
            self.point, max(gain, 1e-13 * height), may_shorten=False
        ):
            return Point(self.point.x, self.point.value)  # again, with steps that rounding spares
        # A loose tolerance may stop short of a minimum, but there must be one.
        found, is_strict = lookout.onward(), has_stalled or isinstance(self.stop, Settled)
        return found if found and (is_strict or is_out_of_reach(found)) else None

    def _start_afresh(self, point: Point) -> None:
        """Forget what was learnt from gradients that missed this point."""
        self.fresh_starts += 1
        value = self._total(point)
        if self.objective.differences and value < self.state.value and not is_out_of_reach(point):
            variation = max(min(self.first_value - value, abs(value)), self.state.value - value)
            self.objective.fit_differences(point, variation, may_shorten=True)
            self.peaks[:] = 0
        self.direction.begin(self.objective, self.term)
        self.point, self.rule, self.least_norm = point, copy.copy(self.unused_rule), inf

    def _judge_stall(self) -> Status:
        """A stall is a success if the gradient is small beside those a little way off.

        That holds at a smooth minimum, even if the run began there, and fails at a kink or with a
        wrong gradient.
        """
        point, residual = self.point, self.direction.residual(self.point)
        if self.direction.has_failed:
            return Status.NOT_FINITE
        allowed = 1e-7 * self.peaks
        move = PROBE * shares(len(point.x)) * self.objective.sizes(point.x)
        failure = Status.STALLED
        for sign in (1, -1):
            if (np.abs(residual) <= allowed).all():
                break
            x = point.x + sign * move
            nearby = self.objective.at(x if self.term is None else self.term.prox(x, 0.0))
            if not (isfinite(nearby.value) and np.isfinite(self.objective.gradient(nearby)).all()):
                failure = Status.NOT_FINITE
                continue
            change = np.abs(self.direction.residual(nearby) - residual)
            allowed = np.fmax(allowed, _NEAR / PROBE * change)
            # A slope this slight ends, at that curvature, before it gains more than rounding.
            rounding = 16 * precision_of(point.value, nearby.value) * abs(point.value)
            allowed = np.fmax(allowed, np.sqrt(rounding / move) * np.sqrt(change))
        return Status.CONVERGED if (np.abs(residual) <= allowed).all() else failure
