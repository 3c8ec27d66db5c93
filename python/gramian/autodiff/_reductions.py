"""Sums, extremes and norms along axes."""

from functools import partial
from typing import Any

import numpy as np

from gramian.autodiff._node import RULES, implements, plain
from gramian.autodiff._shapes import shape_of
from gramian.autodiff._tape import first_order, record
from gramian.linalg import norm


def _spread(g: Any, x: Any, axis: Any, keepdims: bool) -> Any:
    """Give a reduced array the shape of x again."""
    return np.broadcast_to(g if keepdims or axis is None else np.expand_dims(g, axis), shape_of(x))


@implements(np.sum)
def _sum(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    forward = partial(np.sum, axis=axis, keepdims=keepdims)
    return record(forward, lambda _, g, __, x: _spread(g, x, axis, keepdims), a)


def _count(a: Any, axis: Any) -> int:
    return int(a.size if axis is None else np.prod(np.take(a.shape, axis)))


@implements(np.mean)
def _mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(a, axis, keepdims=keepdims) / _count(a, axis)


@implements(np.var)
def _var(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    squares = np.square(a - _mean(a, axis, keepdims=True))
    return _sum(squares, axis, keepdims=keepdims) / (_count(a, axis) - ddof)


@implements(np.std)
def _std(a: Any, axis: Any = None, **options: Any) -> Any:
    return np.sqrt(_var(a, axis, **options))


@implements(np.prod)
def _prod(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    """Halves are multiplied together, since dividing the product by an entry fails at zeros."""
    kept = np.sum(plain(a), axis, keepdims=keepdims).shape
    rest = a.ravel() if axis is None else np.moveaxis(a, axis, 0)
    product = np.ones(rest.shape[1:])
    while len(rest):
        if len(rest) % 2:
            product = product * rest[-1]
        rest = rest[: len(rest) // 2] * rest[len(rest) // 2 : len(rest) // 2 * 2]
    return np.reshape(product, kept)


def _extreme(function: Any, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    def rule(_: int, g: Any, result: Any, x: Any) -> Any:
        wins = plain(x) == _spread(plain(result), x, axis, keepdims)
        return _spread(g, x, axis, keepdims) * (wins / wins.sum(axis, keepdims=True))

    return record(partial(function, axis=axis, keepdims=keepdims), rule, a)


@implements(np.cumsum)
def _cumsum(a: Any, axis: int | None = None) -> Any:
    if axis is None:
        a, axis = a.ravel(), 0
    backwards = (slice(None),) * (axis % a.ndim) + (slice(None, None, -1),)
    forward = partial(np.cumsum, axis=axis)
    return record(forward, lambda _, g, *__: forward(g[backwards])[backwards], a)


@implements(np.trace)
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return _sum(np.diagonal(a, offset, axis1, axis2), -1)


def _direction(x: Any, length: Any) -> Any:
    """Return x / length, or the subgradient 0 at the origin, which has no derivative."""
    is_origin = plain(length) == 0
    if not is_origin.any():
        return x / length
    message = "A norm has no second derivative at zero. For its square, write np.sum(x**2)."
    return first_order(x / (length + is_origin), message)


def _length(a: Any, axis: Any, keepdims: bool) -> Any:
    def rule(_: int, g: Any, result: Any, x: Any) -> Any:
        return _spread(g, x, axis, keepdims) * _direction(x, _spread(result, x, axis, keepdims))

    return record(partial(norm, axis=axis, keepdims=keepdims), rule, a)


@implements(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    shape = np.shape(norm(np.ones([min(n, 1) for n in x.shape]), ord, axis, True))  # NumPy's checks
    axes = tuple(range(x.ndim)) if axis is None else tuple(np.mod(np.atleast_1d(axis), len(shape)))
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return _length(x, axis, keepdims)
    if len(axes) == 2 and ord in ("nuc", 2, -2):
        values = np.linalg.svdvals(np.moveaxis(x, axes, (-2, -1)))
        found = values.sum(-1) if ord == "nuc" else values[..., 0 if ord > 0 else -1]
    elif len(axes) == 2:
        summed, compared = axes if abs(ord) == 1 else axes[::-1]
        sums = abs(x).sum(summed, keepdims=True)
        found = np.squeeze((np.max if ord > 0 else np.min)(sums, compared, keepdims=True), axes)
    elif abs(ord) == np.inf:
        found = (np.max if ord > 0 else np.min)(abs(x), axes)
    else:
        found = (x != 0).sum(axes) if ord == 0 else (abs(x) ** ord).sum(axes) ** (1 / ord)
    return np.expand_dims(found, axes) if keepdims else found


for _f in (np.max, np.amax, np.min, np.amin):
    RULES[_f] = partial(_extreme, _f)
