"""The public transformations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramian.autodiff._node import Node, NotDifferentiableError, live, plain
from gramian.autodiff._tape import Tape


def _variable(x: Any) -> Any:
    if type(x) is Node:
        return x
    if np.iscomplexobj(x) or np.ma.isMaskedArray(x):
        raise NotDifferentiableError("gramian.autodiff takes real, unmasked arrays only.")
    return np.array(x, np.float64)


def _owned(x: Any) -> Any:
    return x if type(x) is Node else np.array(x, np.float64)[()]


def value_and_grad(
    fun: Callable[..., Any], argnum: int | tuple[int, ...] = 0
) -> Callable[..., tuple[Any, Any]]:
    """Return a function that gives the value of a scalar function, and its gradient.

    Parameters
    ----------
    fun : callable
        Written in NumPy's functions. One without a rule raises `NotDifferentiableError`.
    argnum : int or tuple of int, default=0
        The argument to differentiate by, which is taken as float64. A tuple gives a tuple.

    Examples
    --------
    >>> value, gradient = value_and_grad(lambda x: (x**2).sum())([1, 2])
    >>> float(value), gradient
    (5.0, array([2., 4.]))
    """
    numbers = argnum if isinstance(argnum, tuple) else (argnum,)

    def evaluate(*args: Any, **options: Any) -> tuple[Any, Any]:
        if not all(-len(args) <= i < len(args) for i in numbers):
            raise TypeError(f"argnum is {argnum}, but there are {len(args)} positional arguments.")
        tape, traced = Tape(), list(args)
        try:
            for i in numbers:
                traced[i] = Node(_variable(args[i]), tape, [])
            output = fun(*traced, **options)
            if isinstance(output, (list, tuple)) or output is None or np.size(plain(output)) != 1:
                raise TypeError(f"fun must return one number, but returned {output!r}.")
            if type(output) is Node and type(output := live(output)) is not Node:
                raise NotDifferentiableError("fun returned a value kept from an earlier call.")
            value, slopes = output, {}
            if type(output) is Node and output.tape is tape:
                output = output.reshape(()) if output.ndim else output
                value, slopes = tape.read(output), tape.backward(output)
            found = [
                _owned(slopes[id(x)] if id(x) in slopes else np.zeros(x.shape))
                for x in map(traced.__getitem__, numbers)
            ]
            return _owned(value), tuple(found) if isinstance(argnum, tuple) else found[0]
        finally:
            tape.close()

    return evaluate


def grad(fun: Callable[..., Any], argnum: int | tuple[int, ...] = 0) -> Callable[..., Any]:
    """Return the gradient of a scalar function, as a function. See `value_and_grad`.

    Examples
    --------
    >>> grad(lambda a: np.linalg.slogdet(a)[1])([[2, 0], [0, 4]])
    array([[0.5 , 0.  ],
           [0.  , 0.25]])
    >>> float(grad(grad(lambda x: x**3))(2))
    12.0
    """
    both = value_and_grad(fun, argnum)
    return lambda *args, **options: both(*args, **options)[1]


def hessian_vector_product(fun: Callable[..., Any]) -> Callable[..., Any]:
    """Return ``hessp(x, v, *args)``: the Hessian of ``fun(x, *args)`` times v, never formed.

    Examples
    --------
    >>> hessian_vector_product(lambda x: x[0] * x[1] ** 2)([3, 1], [0, 1])
    array([2., 6.])
    """
    gradient = grad(fun)

    def along(x: Any, v: Any, *args: Any, **options: Any) -> Any:
        if np.shape(v) != x.shape:
            raise ValueError(f"v has shape {np.shape(v)}, but x has shape {x.shape}.")
        return np.sum(gradient(x, *args, **options) * _variable(v))

    return grad(along)
