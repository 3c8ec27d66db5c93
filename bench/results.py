"""What a case measured, and whether that meets its target."""

from dataclasses import dataclass
from typing import Literal

from bench import residuals
from bench.inputs import Shape

Verdict = Literal["met", "missed", "wrong"]


@dataclass(frozen=True)
class SpeedRow:
    """Median times on one shape. `ratio` is the fastest peer's over ours."""

    shape: Shape
    seconds: dict[str, float]
    residuals: dict[str, float]
    ratio: float
    peak_share: float | None
    bandwidth_share: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class MemoryRow:
    """Peak memory beyond the input and the result, on one shape."""

    shape: Shape
    extra_bytes: dict[str, int]
    residuals: dict[str, float]
    allowed_bytes: int


Row = SpeedRow | MemoryRow


@dataclass(frozen=True)
class Figure:
    """A number that sums up a case, with the bounds that its target sets, if any."""

    name: str
    value: float
    unit: Literal["ratio", "share", "bytes"]
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        low_enough = self.at_most is None or self.value <= self.at_most
        return high_enough and low_enough


@dataclass(frozen=True)
class Result:
    name: str
    rows: list[SpeedRow] | list[MemoryRow]
    figures: list[Figure]

    @property
    def verdict(self) -> Verdict:
        """Judge the case. A peer's wrong answer voids it too: its time is then no yardstick."""
        if any(wrong_libraries(row) for row in self.rows):
            return "wrong"
        return "met" if all(figure.met for figure in self.figures) else "missed"


def wrong_libraries(row: Row) -> list[str]:
    return [name for name, residual in row.residuals.items() if not residual < residuals.THRESHOLD]
