"""Directions that learn the Hessian from how the gradient changes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import LbfgsInvHessProduct

from gramian._native import kernels
from gramian.optimize._objective import Objective, Point
from gramian.optimize._path import Line, first_step
from gramian.optimize._problem import require
from gramian.optimize.directions._direction import Direction
from gramian.optimize.proximal import Box, Term


@dataclass
class BFGS(Direction):
    """Keeps a dense inverse Hessian, at O(n²) an iteration, from `hess_inv0` if that is given.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> minimize(lambda x: x @ x, [3], jac="auto", method=BFGS()).hess_inv.round(6)
    array([[0.5]])
    """

    hess_inv0: Any = None

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        n, self.is_fresh = objective.size, self.hess_inv0 is None
        self.inverse = np.eye(n) if self.is_fresh else np.array(self.hess_inv0, float, order="C")
        require(self.inverse.shape == (n, n), f"hess_inv0 must have shape {(n, n)}.")
        if not self.is_fresh:
            is_symmetric = np.allclose(self.inverse, self.inverse.T, atol=0)
            shift = kernels.newton_step(self.inverse, np.ones(n), 0.0)[1]
            require(is_symmetric and shift == 0, "hess_inv0 must be positive definite.")

    def line(self, point: Point) -> Line | None:
        gradient = point.gradient
        if self.is_fresh:
            return Line(self.objective, point, -first_step(point, gradient) * gradient)
        return Line(self.objective, point, kernels.matrix_times(self.inverse, -gradient))

    def learn(self, before: Point, after: Point) -> None:
        step, change = after.x - before.x, after.gradient - before.gradient
        if kernels.update_inverse(self.inverse, step, change, self.is_fresh):
            self.is_fresh = False

    def restart(self) -> bool:
        was_fresh, self.is_fresh = self.is_fresh, True
        return not was_fresh

    def extras(self) -> dict[str, Any]:
        return {"hess_inv": self.inverse}


@dataclass
class LBFGS(Direction):
    """BFGS from the last `maxcor` steps alone, at O(n maxcor) an iteration.

    Under bounds it is L-BFGS-B: the model's first minimum along the projected gradient decides
    which variables are held, and the model is then minimized over the others.

    Examples
    --------
    >>> from gramian.optimize import minimize, rosen
    >>> minimize(rosen, [0, 0], method=LBFGS(), bounds=[(0, 0.5), (None, None)]).x.round(5)
    array([0.5 , 0.25])
    """

    maxcor: int = 10
    handles = (Box,)

    def __post_init__(self) -> None:
        require(1 <= self.maxcor <= 1000, "maxcor must lie between 1 and 1000.")

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self.box = term if isinstance(term, Box) else None
        self.memory = kernels.QuasiNewton(objective.size, int(self.maxcor), term is not None)
        self.is_fresh = True

    def line(self, point: Point) -> Line | None:
        if self.is_fresh:
            self.memory.reset(first_step(point, self.residual(point)))
        if self.box is None:
            return Line(self.objective, point, self.memory.direction(point.gradient))
        box = self.box
        vector, longest = self.memory.direction_within(
            point.x, point.gradient, box.lower, box.upper
        )
        return Line(self.objective, point, vector, 1.0, longest, box)

    def learn(self, before: Point, after: Point) -> None:
        if self.memory.learn(before.x, after.x, before.gradient, after.gradient):
            self.is_fresh = False

    def restart(self) -> bool:
        was_fresh, self.is_fresh = self.is_fresh, True
        return not was_fresh

    def extras(self) -> dict[str, Any]:
        return {"hess_inv": LbfgsInvHessProduct(*self.memory.pairs())}
