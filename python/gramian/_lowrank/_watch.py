"""When a factorization stops."""

import math
from collections.abc import Callable


class Watch:
    """Records the objective, and says when its recent gains are under `tol` of what is left.

    `outcome` is then one of the words that `_progress.heed` takes.
    """

    def __init__(
        self, tol: float, max_iter: int, on_iteration: Callable[[float], object] | None = None
    ) -> None:
        self.tol, self.max_iter, self.on_iteration = tol, max_iter, on_iteration
        self.history: list[float] = []
        self.outcome = "out_of_iterations"
        self.unit = 1.0  # of the objective, for a fit that scales its data
        self._seen: list[float] = []

    def show(self, objective: float) -> None:
        if self.on_iteration:
            self.on_iteration(objective * self.unit)

    def is_done(self, objective: float, window: int = 1) -> bool:
        """Record an iteration. A method whose gains are uneven looks back further."""
        self._seen.append(objective)
        self.history.append(objective * self.unit)
        self.show(objective)
        if not math.isfinite(objective):
            self.outcome = "diverged"
            return True
        recent = self._seen[-1 - window :]
        # An exact fit gains the same share for ever, so it stops on its size.
        is_exact = objective <= self.tol**4 * self._seen[0] and self.tol > 0
        is_flat = len(recent) > window and max(recent) - min(recent) <= self.tol * abs(objective)
        if is_exact or is_flat:
            self.outcome = "converged"
        return is_exact or is_flat or len(self._seen) >= self.max_iter
