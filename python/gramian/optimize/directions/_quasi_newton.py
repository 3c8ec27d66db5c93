"""Directions that learn the Hessian from how the gradient changes."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from scipy.optimize import LbfgsInvHessProduct
from scipy.sparse.linalg import LinearOperator

from gramian._native import kernels
from gramian.optimize._objective import Objective, Point
from gramian.optimize._path import Line, first_step
from gramian.optimize._problem import require
from gramian.optimize.directions._direction import Direction
from gramian.optimize.proximal import Box, Term

_Inverse: Any = LbfgsInvHessProduct


@dataclass
class BFGS(Direction):
    """Keeps a dense inverse Hessian, at O(n²) an iteration, from `hess_inv0` if that is given.

    The inverse is ``learnt + scale * guessed``. Keeping apart what remains of the first guess lets
    each step choose its scale anew, so that it suits any units.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> minimize(lambda x: x @ x, [3], jac="auto", method=BFGS()).hess_inv.round(6)
    array([[0.5]])
    """

    hess_inv0: Any = None

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self._forget()
        self._before_restart: dict[str, Any] = {}
        if self.hess_inv0 is not None:
            self.learnt, n = np.array(self.hess_inv0, np.float64, order="C"), objective.size
            require(self.learnt.shape == (n, n), f"hess_inv0 must have shape {(n, n)}.")
            is_symmetric = np.allclose(self.learnt, self.learnt.T, atol=0)
            shift = kernels.newton_step(self.learnt, np.ones(n), 0.0)[1]
            require(is_symmetric and shift == 0, "hess_inv0 must be positive definite.")
            self.guessed[:], self.is_fresh = 0, False

    def _forget(self) -> None:
        n = self.objective.size
        self.learnt, self.guessed = np.zeros((n, n)), np.eye(n)
        self.scale, self.is_fresh = 1.0, True

    def line(self, point: Point) -> Line | None:
        if self.is_fresh:
            self.scale = first_step(point, point.gradient)
        downhill = -point.gradient
        learnt = kernels.matrix_times(self.learnt, downhill)
        vector = kernels.along(learnt, kernels.matrix_times(self.guessed, downhill), self.scale)
        return Line(self.objective, point, vector)

    def learn(self, before: Point, after: Point) -> None:
        step, change = after.x - before.x, after.gradient - before.gradient
        if 0 < (overlap := kernels.inner(step, change)) < inf:
            kernels.update_inverse(self.learnt, step, change, 1.0)
            kernels.update_inverse(self.guessed, step, change, 0.0)
            self.scale, self.is_fresh = kernels.inner(step, step) / overlap, False

    def restart(self) -> bool:
        if self.is_fresh:
            return False
        self._before_restart = self.extras()
        self._forget()
        return True

    def extras(self) -> dict[str, Any]:
        if self.is_fresh and self._before_restart:
            return self._before_restart
        return {"hess_inv": self.learnt + self.scale * self.guessed}


class _LazyInverse(LbfgsInvHessProduct):
    """SciPy's operator, whose pairs are copied only if it is used."""

    def __init__(self, memory: Any, size: int) -> None:
        LinearOperator.__init__(self, np.dtype(np.float64), (size, size))  # type: ignore[call-arg]
        self._memory = memory

    def __getattr__(self, name: str) -> Any:
        if name not in ("sk", "yk", "rho", "n_corrs"):
            raise AttributeError(name)
        vars(self).update(vars(_Inverse(*self._memory.pairs())))
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Inverse, self._memory.pairs()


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
        return {"hess_inv": _LazyInverse(self.memory, self.objective.size)}
