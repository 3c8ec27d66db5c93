"""Records operations, and runs them backwards.

A rule is written in NumPy too, so an older tape can record it: that gives second derivatives.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from gramian.autodiff._node import Node, NotDifferentiableError

_ages = count()
_LARGEST_COPY = 1 << 14


class Tape:
    def __init__(self) -> None:
        self.age = next(_ages)
        self.nodes: list[Node] = []
        self._locked: list[np.ndarray[Any, Any]] = []

    def constant(self, x: Any) -> Any:
        """A rule reads a constant later, so it must not change: copy it, or if large, lock it."""
        if type(x) in (float, int, Node) or hasattr(x, "tocsr"):
            return x
        if np.ma.isMaskedArray(x) or (x := np.asarray(x)).dtype.kind not in "biuf":
            raise NotDifferentiableError("gramian.autodiff takes real, unmasked arrays only.")
        if x.size <= _LARGEST_COPY:
            return x.copy()
        for array in (x.base, x):
            if isinstance(array, np.ndarray) and array.flags.writeable:
                array.flags.writeable = False
                self._locked.append(array)
        return x

    def backward(self, output: Node) -> dict[int, Any]:
        """Return the derivative of a scalar by each node without parents, under the node's id."""
        slopes = {id(output): np.float64(1)}
        for node in reversed(self.nodes):
            if node.parents and (slope := slopes.pop(id(node), None)) is not None:
                for parent, rule in node.parents:
                    part = rule(slope)
                    slopes[id(parent)] = slopes[id(parent)] + part if id(parent) in slopes else part
        return slopes

    def close(self) -> None:
        """A node that the function has kept is a constant from now on."""
        for array in self._locked:
            with suppress(ValueError):  # Another tape still holds its base.
                array.flags.writeable = True
        for node in self.nodes:
            node.parents = []
        self.age, self.nodes, self._locked = -1, [], []


def _live(x: Any) -> Any:
    while type(x) is Node and x.tape.age < 0:
        x = x.value
    return x


def record(forward: Callable[..., Any], rule: Callable[..., Any], *args: Any) -> Any:
    """Return forward(*args). rule(i, g, result, *args) pulls a slope g back to argument i."""
    given, tape = [_live(x) for x in args], None
    for x in given:
        if type(x) is Node and (tape is None or x.tape.age > tape.age):
            tape = x.tape
    if tape is None:
        return forward(*given)
    own = [type(x) is Node and x.tape is tape for x in given]
    values = [x.value if is_own else tape.constant(x) for x, is_own in zip(given, own, strict=True)]
    result = record(forward, rule, *values)

    def pull(i: int, g: Any) -> Any:
        return rule(i, g, result, *values)

    return Node(result, tape, [(x, partial(pull, i)) for i, x in enumerate(given) if own[i]])
