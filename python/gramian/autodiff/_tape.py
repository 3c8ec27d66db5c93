"""Records operations, and runs them backwards.

A rule is written in NumPy too, so an older tape can record it: that gives second derivatives.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from gramian.autodiff._node import Node, NotDifferentiableError, live, plain

_ages = count()
_LARGEST_COPY = 1 << 14


class Tape:
    def __init__(self) -> None:
        self.age = next(_ages)
        self.nodes: list[Node] = []
        self._locked: list[np.ndarray[Any, Any]] = []
        self._retired: dict[int, Any] = {}

    def retire(self, node: Node) -> None:
        """After `a += b`, NumPy would show new values under a's other names and in its views."""
        if (value := plain(node)).ndim and self.age >= 0:
            self._retired[id(_owner(value))] = value

    def read(self, node: Node) -> Any:
        if self._retired and id(_owner(plain(node))) in self._retired:
            raise NotDifferentiableError(
                "This array was changed in place, under another name or through a view. Write "
                "`a = a + b` for `a += b`."
            )
        return node.value

    def constant(self, x: Any) -> Any:
        """A rule reads a constant later, so it must not change: copy it, or if large, lock it."""
        if type(x) in (float, int, Node):
            return x
        if hasattr(x, "tocsr"):
            x = copy(x) if x.format in ("csr", "csc", "coo") else x.tocsr()
            x.data = self.constant(x.data)
            return x
        if isinstance(x, np.matrix):
            raise NotDifferentiableError("`*` is ambiguous for np.matrix. Use np.asarray on it.")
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
        self.age, self.nodes, self._locked, self._retired = -1, [], [], {}


def _owner(value: Any) -> Any:
    return value if value.base is None else value.base


def record(forward: Callable[..., Any], rule: Callable[..., Any], *args: Any) -> Any:
    """Return forward(*args). rule(i, g, result, *args) pulls a slope g back to argument i."""
    given, tape = [live(x) for x in args], None
    for x in given:
        if type(x) is Node and (tape is None or x.tape.age > tape.age):
            tape = x.tape
    if tape is None:
        return forward(*given)
    own = [type(x) is Node and x.tape is tape for x in given]
    values = [
        tape.read(x) if is_own else tape.constant(x) for x, is_own in zip(given, own, strict=True)
    ]
    result = record(forward, rule, *values)

    def pull(i: int, g: Any) -> Any:
        return rule(i, g, result, *values)

    return Node(result, tape, [(x, partial(pull, i)) for i, x in enumerate(given) if own[i]])


def first_order(g: Any, message: str, where: Any = None) -> Any:
    """Return a slope that refuses to be differentiated again: at all, or at the entries `where`."""

    def rule(_: int, h: Any, *__: Any) -> Any:
        if where is None or np.any(where & (plain(h) != 0)):
            raise NotDifferentiableError(message)
        return h

    return record(lambda value: value, rule, g)
