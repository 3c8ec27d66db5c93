"""Operations that only move entries.

Applied to the entries' numbers, such an operation says where each one went, so all share one rule.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from gramian.autodiff._node import RULES, Node, NotDifferentiableError, implements, plain
from gramian.autodiff._tape import record

Shape = tuple[int, ...]


def shape_of(x: Any) -> Shape:
    return tuple(np.shape(plain(x)))


def sum_to(g: Any, shape: Shape) -> Any:
    """Undo broadcasting."""
    if (wide := shape_of(g)) == shape:
        return g
    padded = (1,) * (len(wide) - len(shape)) + shape
    return np.sum(g, tuple(i for i, size in enumerate(padded) if size == 1)).reshape(shape)


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Any:
    forward = partial(np.broadcast_to, shape=shape)
    return record(forward, lambda _, g, __, x: sum_to(g, shape_of(x)), array)


def _reshaped(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    if type(x) is not Node or any(type(v) is Node for v in args):
        raise NotDifferentiableError(f"{function.__name__} has a rule for its first argument only.")
    orders = {v.upper() for v in (*args, *options.values()) if isinstance(v, str)}
    if orders & {"A", "K"}:
        raise NotDifferentiableError(f"{function.__name__} needs the order 'C' or 'F'.")
    if "F" in orders:
        return _moved(function, x, *args, **options)
    return record(
        lambda a: function(a, *args, **options), lambda _, g, __, a: np.reshape(g, shape_of(a)), x
    )


@implements(np.transpose)
def _transpose(a: Any, axes: Any = None) -> Any:
    back = None if axes is None else np.argsort(np.mod(axes, a.ndim))
    return record(partial(np.transpose, axes=axes), lambda _, g, *__: np.transpose(g, back), a)


@implements(np.swapaxes)
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return _transpose(a, axes)


@implements(Node.__getitem__)
def _index(x: Any, index: Any) -> Any:
    parts = index if isinstance(index, tuple) else (index,)
    if any(type(part) is Node for part in parts):
        raise NotDifferentiableError("An index cannot depend smoothly on the variable.")
    if not all(part is None or part is ... or isinstance(part, (int, slice)) for part in parts):
        index = deepcopy(index)
        return record(lambda a: a[index], lambda _, g, __, a: _scatter(g, index, shape_of(a)), x)
    return record(lambda a: a[index], lambda _, g, __, a: _place(g, index, shape_of(a)), x)


def _place(values: Any, index: Any, shape: Shape) -> Any:
    def forward(given: Any) -> Any:
        placed = np.zeros(shape)
        placed[index] = given
        return placed

    return record(forward, lambda _, g, *__: g[index], values)


def _scatter(values: Any, index: Any, shape: Shape) -> Any:
    """As `_place`, for an index that may repeat."""

    def forward(given: Any) -> Any:
        placed = np.zeros(shape)
        np.add.at(placed, index, given)
        return placed

    return record(forward, lambda _, g, *__: g[index], values)


def _rearranged(move: Callable[..., Any], *arrays: Any) -> Any:
    def rule(i: int, g: Any, _: Any, *values: Any) -> Any:
        # Number 0 stands for every entry that is not this argument's, and for inserted zeros.
        numbers = [np.zeros(shape_of(x), np.intp) for x in values]
        shape, size = numbers[i].shape, numbers[i].size
        numbers[i] = np.arange(1, size + 1).reshape(shape)
        return _scatter(g, move(*numbers), (size + 1,))[1:].reshape(shape)

    return record(move, rule, *arrays)


def _moved(function: Any, x: Any, *args: Any, **options: Any) -> Any:
    args, options = deepcopy((args, options))  # The rule reads them later.
    return _rearranged(lambda a: function(a, *args, **options), x)


def _joined(function: Any, arrays: Any, *args: Any, **options: Any) -> Any:
    return _rearranged(lambda *parts: function(parts, *args, **options), *arrays)


@implements(np.stack)
def _stack(arrays: Any, axis: int = 0) -> Any:
    def rule(i: int, g: Any, *_: Any) -> Any:
        return g[(slice(None),) * (axis % g.ndim) + (i,)]

    return record(lambda *parts: np.stack(parts, axis), rule, *arrays)


@implements(np.sort)
def _sort(a: Any, axis: int | None = -1) -> Any:
    return _moved(np.take_along_axis, a, np.argsort(plain(a), axis), axis)


@implements(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    before = (slice(None),) * (axis % a.ndim)
    for _ in range(n):
        a = a[(*before, slice(1, None))] - a[(*before, slice(None, -1))]
    return a


RULES[np.matrix_transpose] = RULES[np.linalg.matrix_transpose] = lambda x: _swapaxes(x, -1, -2)
RULES[np.copy] = lambda a: record(np.copy, lambda _, g, *__: g, a)
_f: Any
for _f in (np.reshape, np.ravel, np.squeeze, np.expand_dims, np.atleast_1d, np.atleast_2d):
    RULES[_f] = partial(_reshaped, _f)
for _f in (
    *(np.flip, np.roll, np.tile, np.repeat, np.take, np.take_along_axis, np.moveaxis, np.delete),
    *(np.diag, np.diagonal, np.tril, np.triu),
):
    RULES[_f] = partial(_moved, _f)
for _f in (np.concatenate, np.hstack, np.vstack, np.column_stack):
    RULES[_f] = partial(_joined, _f)
RULES[np.append] = lambda a, b, axis=None: _rearranged(partial(np.append, axis=axis), a, b)
