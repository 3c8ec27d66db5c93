"""Steps that are chosen before the objective is seen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import exp, inf, sqrt

from gramian.optimize._objective import Point
from gramian.optimize._path import Line
from gramian.optimize._problem import require
from gramian.optimize.steps._rule import StepRule

_SCHEDULES: dict[str, Callable[[float], float]] = {
    "inverse": lambda age: 1 / (1 + age),
    "sqrt": lambda age: 1 / sqrt(1 + age),
    "exponential": lambda age: exp(-age),
}


@dataclass
class Fixed(StepRule):
    """The same step each time; by default, the first that the direction suggests.

    Examples
    --------
    >>> Fixed(0.1)
    Fixed(size=0.1)
    """

    size: float | None = None
    descends = False

    def __post_init__(self) -> None:
        require(self.size is None or 0 < self.size < inf, "A step must be positive and finite.")

    def search(self, line: Line) -> Point | None:
        self.size = self.size or line.guess
        return line.at(min(self.size * self._share(), line.longest))

    def _share(self) -> float:
        return 1.0


@dataclass
class Decay(Fixed):
    """Step k, from 0, is `size` times 1 / (1 + rate k), its square root, or exp(-rate k).

    Examples
    --------
    >>> Decay(0.5, schedule="sqrt")
    Decay(size=0.5, rate=1.0, schedule='sqrt')
    """

    rate: float = 1.0
    schedule: str = "inverse"
    _taken: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.rate < inf, "rate must be finite and not negative.")
        require(self.schedule in _SCHEDULES, f"schedule must be one of {list(_SCHEDULES)}.")

    def _share(self) -> float:
        self._taken += 1
        return _SCHEDULES[self.schedule](self.rate * (self._taken - 1))


@dataclass
class BoldDriver(StepRule):
    """Lengthens the step after a gain, and undoes and shortens it after a loss.

    Examples
    --------
    >>> BoldDriver(0.1)
    BoldDriver(size=0.1, grow=1.05, shrink=0.5)
    """

    size: float | None = None
    grow: float = 1.05
    shrink: float = 0.5

    def __post_init__(self) -> None:
        require(self.size is None or 0 < self.size < inf, "A step must be positive and finite.")
        require(0 < self.shrink < 1 <= self.grow, "BoldDriver needs 0 < shrink < 1 <= grow.")

    def search(self, line: Line) -> Point | None:
        step = min(self.size or line.guess, line.longest)
        while not line.is_sufficient(point := line.at(step), 1e-12):
            step *= self.shrink
            if line.is_futile(point) or not step > 0:
                return None
        self.size = step * self.grow
        return point
