"""Directions that average past gradients or their squares."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian.optimize._objective import Objective, Point
from gramian.optimize._problem import require
from gramian.optimize.directions._direction import Direction
from gramian.optimize.proximal import Box, ConvexSet, Term
from gramian.optimize.steps import Backtracking, BoldDriver, StepRule


class _Averaging(Direction):
    """Steps are searched for unless one is given, since no learning rate suits all units."""

    patience = 100

    def default_step(self, term: Term | None) -> StepRule:
        return BoldDriver()

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self.mean: Any = 0.0
        self.squares: Any = 0.0
        self.mean_weight = self.squares_weight = 0.0
        self.has_inertia = False

    def learn(self, before: Point, after: Point) -> None:
        super().learn(before, after)
        self.has_inertia = True

    def restart(self) -> bool:
        had_inertia = self.has_inertia
        self.mean, self.mean_weight, self.has_inertia = 0.0, 0.0, False
        return had_inertia


def _per_root(vector: Array, squares: Array, epsilon: float) -> Array:
    root = np.sqrt(squares) + epsilon
    return np.asarray(-vector / np.where(root > 0, root, 1.0))


@dataclass
class Momentum(_Averaging):
    """The heavy ball: d = beta d - g.

    Examples
    --------
    >>> Momentum()
    Momentum(beta=0.9)
    """

    beta: float = 0.9
    handles = (ConvexSet,)

    def __post_init__(self) -> None:
        require(0 <= self.beta < 1, "beta must lie in [0, 1).")

    def vector(self, point: Point) -> Array:
        self.mean = self.beta * self.mean - point.gradient
        return np.asarray(self.mean)


class Nesterov(Momentum):
    """Momentum with the gradient taken a step ahead. The iterates are those points ahead.

    Examples
    --------
    >>> Nesterov(0.8)
    Nesterov(beta=0.8)
    """

    def vector(self, point: Point) -> Array:
        return np.asarray(self.beta * super().vector(point) - point.gradient)


@dataclass
class AdaGrad(_Averaging):
    """Divides each entry of the gradient by the root of its sum of squares, plus `epsilon`.

    Examples
    --------
    >>> AdaGrad()
    AdaGrad(epsilon=0.0)
    """

    epsilon: float = 0.0
    handles = (Box,)

    def __post_init__(self) -> None:
        require(self.epsilon >= 0, "epsilon must not be negative.")

    def default_step(self, term: Term | None) -> StepRule:
        return Backtracking()

    def vector(self, point: Point) -> Array:
        self.squares = self.squares + point.gradient**2
        return _per_root(point.gradient, self.squares, self.epsilon)


@dataclass
class RMSProp(_Averaging):
    """AdaGrad with a running mean of the squares, which keeps `rho` of itself at each step.

    Examples
    --------
    >>> RMSProp()
    RMSProp(rho=0.99, epsilon=0.0)
    """

    rho: float = 0.99
    epsilon: float = 0.0
    handles = (Box,)

    def __post_init__(self) -> None:
        require(
            0 <= self.rho < 1 and self.epsilon >= 0, "RMSProp needs 0 <= rho < 1, epsilon >= 0."
        )

    def vector(self, point: Point) -> Array:
        self.squares = self.rho * self.squares + (1 - self.rho) * point.gradient**2
        return _per_root(point.gradient, self.squares, self.epsilon)


@dataclass
class Adam(_Averaging):
    """Running means of the gradient and of its square, each corrected for starting at zero.

    Examples
    --------
    >>> Adam()
    Adam(beta1=0.9, beta2=0.999, epsilon=0.0)
    """

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 0.0
    handles = (Box,)

    def __post_init__(self) -> None:
        require(0 <= self.beta1 < 1 and 0 <= self.beta2 < 1, "beta1 and beta2 must lie in [0, 1).")
        require(self.epsilon >= 0, "epsilon must not be negative.")

    def vector(self, point: Point) -> Array:
        self.mean_weight = self.beta1 * self.mean_weight + 1
        self.squares_weight = self.beta2 * self.squares_weight + 1
        self.mean = self.mean + (point.gradient - self.mean) / self.mean_weight
        self.squares = self.squares + (point.gradient**2 - self.squares) / self.squares_weight
        return _per_root(self.mean, self.squares, self.epsilon)
