from typing import Any, ClassVar

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._objective import Objective, Point
from gramian.optimize._path import Arc, Line, first_step
from gramian.optimize.proximal import Box, Term
from gramian.optimize.steps import StepRule, Wolfe


class Direction:
    """Proposes a line from each point. A subclass needs only `vector`.

    Each run works on its own shallow copy, so state belongs in `begin`.
    """

    handles: ClassVar[tuple[type[Term], ...]] = ()  # the terms whose minimum it still finds
    uses_hessian: ClassVar[bool] = False
    patience = 20  # iterations without progress that make a stall
    has_failed = False  # whether a Hessian was not finite

    def default_step(self, term: Term | None) -> StepRule:
        return Wolfe()

    def begin(self, objective: Objective, term: Term | None) -> None:
        self.objective, self.term = objective, term
        self.last_step = 0.0

    def vector(self, point: Point) -> Array:
        """The way to go from ``point.x``, where the gradient is ``point.gradient``."""
        raise NotImplementedError

    def line(self, point: Point) -> Line | None:
        vector = self.vector(point)
        guess = 2 * self.last_step or first_step(point, vector)
        if self.term is None:
            return Line(self.objective, point, vector, guess)
        return Arc(self.objective, point, vector, guess, self.term)

    def learn(self, before: Point, after: Point) -> None:
        """Note a step that was taken."""
        self.last_step = after.step

    def restart(self) -> bool:
        """After a failed search, forget what was learnt. False if that would change nothing."""
        return False

    def escape(self, point: Point) -> Point | None:
        """A lower point, if this one is stationary but known to be no minimum."""
        return None

    def residual(self, point: Point) -> Array:
        """What vanishes at a minimum: the gradient, less whatever the term holds back."""
        gradient: Array = point.gradient
        if self.term is None:
            return gradient
        if isinstance(self.term, Box):
            return kernels.free_gradient(point.x, gradient, self.term.lower, self.term.upper)
        # A step too short to move x would make any point seem stationary.
        shortest = 1e-6 * kernels.largest(point.x) / (kernels.largest(gradient) or 1.0)
        step = max(self.last_step or first_step(point, gradient), shortest)
        residual: Array = (point.x - self.term.prox(point.x - step * gradient, step)) / step
        return residual

    def extras(self) -> dict[str, Any]:
        """More fields for the result."""
        return {}

    def __call__(self, fun: Any, x0: Any, args: Any = (), **keywords: Any) -> Any:
        """Serve as the `method` of SciPy's `minimize`."""
        from gramian.optimize._minimize import as_scipy_method

        return as_scipy_method(self)(fun, x0, args, **keywords)
