"""What every method is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian.optimize._objective import Objective
from gramian.optimize._result import Recorder
from gramian.optimize.proximal import Box


class Options:
    """Options that are taken one by one, so that those left over can be refused by name."""

    def __init__(self, given: Mapping[str, Any] | None) -> None:
        self._left = {name: value for name, value in (given or {}).items() if value is not None}
        self._known: list[str] = []

    def take(self, name: str, default: Any = None) -> Any:
        self._known.append(name)
        return self._left.pop(name, default)

    def take_number(self, name: str, default: Any = None) -> Any:
        value = self.take(name, default)
        if value is not default and not (isinstance(value, (int, float, np.number)) and value >= 0):
            raise ValueError(f"{name} must be a number that is not negative, not {value!r}.")
        return value

    def refuse_rest(self, method: str) -> None:
        if self._left:
            raise ValueError(
                f"Method {method!r} does not take {', '.join(map(repr, self._left))} here. "
                f"Its options are {', '.join(sorted(set(self._known)))}."
            )


@dataclass
class Problem:
    """A method takes its `options`, calls `options.refuse_rest`, and returns `recorder.result`."""

    method: str
    objective: Objective
    x0: Array  # within the box
    box: Box | None  # with a bound of each kind for each variable
    constraints: tuple[Any, ...]  # as SciPy takes them
    tol: float | None
    options: Options
    recorder: Recorder


def starting_point(x0: Any, name: str = "x0") -> Array:
    if np.iscomplexobj(x0):
        raise ValueError(f"{name} must be real. Give the real and imaginary parts as variables.")
    x: Array = np.array(x0, np.float64, ndmin=1)
    if x.ndim != 1 or not x.size:
        raise ValueError(f"{name} must be a vector with an entry or more, but has shape {x.shape}.")
    if not np.isfinite(x).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return x


def as_box(bounds: Any, size: int) -> Box | None:
    """From SciPy's `Bounds`, a `Box` or (lower, upper) pairs. None if they bound nothing."""
    if bounds is None:
        return None
    if isinstance(bounds, Box):
        lower, upper = bounds.lower, bounds.upper
    elif hasattr(bounds, "lb"):
        lower, upper = bounds.lb, bounds.ub
    else:
        given = bounds if hasattr(bounds, "__len__") else list(bounds)
        try:
            pairs = np.array(given, np.float64)
        except ValueError:  # SciPy lets a bound be an array of one entry
            given = [[np.asarray(bound).item() for bound in pair] for pair in given]
            pairs = np.array(given, np.float64)
        if pairs.ndim < 2 or pairs.size != 2 * len(pairs):
            raise ValueError("bounds must be a Bounds, or a (lower, upper) pair for each variable.")
        if np.isnan(pairs).any():  # which None has become
            is_open = np.equal(np.array(given, object), np.array(None)).reshape(-1, 2)
            pairs = np.where(is_open, [-np.inf, np.inf], pairs.reshape(-1, 2))
        lower, upper = pairs.reshape(-1, 2).T
    if {lower.shape, upper.shape} - {(), (1,), (size,)}:
        raise ValueError(f"There are {np.size(lower)} bounds for {size} variables.")
    box = Box(np.full(size, lower), np.full(size, upper))
    return box if box.lower.max() > -np.inf or box.upper.min() < np.inf else None


def require(condition: Any, message: str) -> None:
    if not condition:
        raise ValueError(message)


Method = Callable[[Problem], Any]
