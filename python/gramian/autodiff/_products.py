"""Matrix products and contractions."""

from functools import partial
from string import ascii_letters
from typing import Any

import numpy as np

from gramian.autodiff._node import Node, NotDifferentiableError, implements
from gramian.autodiff._shapes import shape_of, sum_to
from gramian.autodiff._tape import record


def _times(a: Any, b: Any) -> Any:
    """A sparse matrix's own operator would try to convert a node."""
    return matmul(a, b) if Node in (type(a), type(b)) else a @ b


def _pull(i: int, g: Any, _: Any, a: Any, b: Any) -> Any:
    left, right = shape_of(a), shape_of(b)
    if len(left) == len(right) == 1:
        return g * (a if i else b)
    if len(left) == 2 and len(right) == 1:
        return _times(a.T, g) if i else g[:, None] * b
    if len(left) == 1 and len(right) == 2:
        return a[:, None] * g if i else _times(b, g)
    if len(right) == 1:
        b, g = b[:, None], g[..., None]
    if len(left) == 1:
        a, g = a[None], g[..., None, :]
    other = a if i else b
    other = other.T if other.ndim == 2 else other.mT
    if i:
        return sum_to(_times(other, g), shape_of(b)).reshape(right)
    return sum_to(_times(g, other), shape_of(a)).reshape(left)


@implements(np.matmul, np.linalg.matmul)
def matmul(a: Any, b: Any) -> Any:
    return record(_times, _pull, a, b)


@implements(np.dot)
def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return a * b
    return matmul(a, b) if np.ndim(b) <= 2 else _tensordot(a, b, ([-1], [-2]))


@implements(np.inner)
def _inner(a: Any, b: Any) -> Any:
    return a * b if np.ndim(a) == 0 or np.ndim(b) == 0 else _tensordot(a, b, ([-1], [-1]))


@implements(np.vdot)
def _vdot(a: Any, b: Any) -> Any:
    return matmul(np.ravel(a), np.ravel(b))


@implements(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@implements(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    of_a, of_b = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    left, right = list(ascii_letters[: np.ndim(a)]), list(ascii_letters[26 : 26 + np.ndim(b)])
    for i, j in zip(np.ravel(of_a), np.ravel(of_b), strict=True):
        right[j] = left[i]
    kept = [letter for letter in left + right if (left + right).count(letter) == 1]
    return _einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", a, b, optimize=True)


@implements(np.einsum)
def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str) or "." in subscripts:
        raise NotDifferentiableError("einsum needs a string of subscripts, without an ellipsis.")
    given, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        output = "".join(sorted(c for c in given if c != "," and given.count(c) == 1))
    inputs = given.split(",")
    if any(len(set(letters)) < len(letters) for letters in inputs):
        raise NotDifferentiableError(
            "einsum has no rule for a repeated subscript: use np.diagonal."
        )

    def rule(i: int, g: Any, _: Any, *values: Any) -> Any:
        # Ones in the operand's place supply the axes that it alone has.
        shape = shape_of(values[i])
        others = (*values[:i], np.ones(shape), *values[i + 1 :])
        found = _einsum(f"{given},{output}->{inputs[i]}", *others, g, optimize=bool(optimize))
        return sum_to(found, shape)

    return record(partial(np.einsum, f"{given}->{output}", optimize=optimize), rule, *operands)
