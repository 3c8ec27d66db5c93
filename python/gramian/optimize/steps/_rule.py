from typing import ClassVar

from gramian.optimize._objective import Point
from gramian.optimize._path import Line


class StepRule:
    """Chooses a point on a line. Each run works on its own shallow copy of the rule."""

    descends: ClassVar[bool] = True  # whether it insists on a lower objective

    def search(self, line: Line) -> Point | None:
        """The next iterate, as ``line.at(step)`` gave it, or None if no step will do."""
        raise NotImplementedError
