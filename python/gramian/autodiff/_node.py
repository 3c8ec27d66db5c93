"""An array that remembers how it was computed. NumPy hands its operations to `RULES`."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

if TYPE_CHECKING:
    from gramian.autodiff._tape import Tape

_Function = TypeVar("_Function", bound=Callable[..., Any])

RULES: dict[Any, Callable[..., Any]] = {}


class NotDifferentiableError(TypeError):
    """An operation has no derivative here, or would lose track of one."""


def implements(*functions: Any) -> Callable[[_Function], _Function]:
    def register(rule: _Function) -> _Function:
        RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def plain(x: Any) -> Any:
    """Return the value alone, to which no derivative flows."""
    while type(x) is Node:
        x = x.value
    return x


def live(x: Any) -> Any:
    """Look through the nodes of closed tapes."""
    while type(x) is Node and x.tape.age < 0:
        x = x.value
    return x


def _dispatch(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    rule = RULES.get(function)
    if rule is None:
        raise NotDifferentiableError(f"gramian.autodiff has no rule for {function.__name__}.")
    if options.get("out") is not None:
        raise NotDifferentiableError(
            f"{function.__name__} cannot write a value that is being differentiated into an "
            "array. Write `a = a + b` in place of `a += b`, and leave out `out=`."
        )
    return rule(*args, **options)


def _method(function: Any) -> Callable[..., Any]:
    return lambda *args, **options: _dispatch(function, args, options)


def _reflected(function: Any) -> Callable[..., Any]:
    return lambda self, other: RULES[function](other, self)


def _conversion(name: str) -> Callable[..., Any]:
    return lambda self, *args: getattr(self.__array__(), name)(*args)


def _in_place(function: Any) -> Callable[..., Any]:
    def apply(self: "Node", other: Any) -> Any:
        result = RULES[function](self, other)
        self.tape.retire(self)
        return result

    return apply


def _shape_method(function: Any) -> Callable[..., Any]:
    """As a method, it may take its tuple spread out."""
    return lambda self, *given, **options: RULES[function](
        self, *((given,) if len(given) > 1 else given), **options
    )


class Node:
    """Under a derivative of a derivative, `value` is itself a node, of an older tape."""

    __slots__ = ("parents", "tape", "value")
    # Above pandas's, whose operators would convert a node.
    __array_priority__ = __pandas_priority__ = 5000

    def __init__(
        self, value: Any, tape: "Tape", parents: list[tuple["Node", Callable[[Any], Any]]]
    ) -> None:
        self.value, self.tape, self.parents = value, tape, parents
        tape.nodes.append(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method != "__call__":
            raise NotDifferentiableError(
                f"gramian.autodiff has no rule for {ufunc.__name__}.{method}."
            )
        return _dispatch(ufunc, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return _dispatch(function, args, options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if type(value := live(self)) is Node:
            raise NotDifferentiableError(
                "Converting to a plain array or number would lose the derivative. Use np.stack for "
                "np.array, NumPy's functions for math's, and x @ A.T for a sparse A @ x."
            )
        return np.array(value, dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self.__array__(),)

    def __deepcopy__(self, memo: Any) -> Any:
        return RULES[np.copy](self)

    def flatten(self, order: str = "C") -> Any:
        return RULES[np.copy](RULES[np.ravel](self, order))

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise NotDifferentiableError(
            "An array that is being differentiated cannot be changed. Use np.where or np.stack."
        )

    def __getitem__(self, index: Any) -> Any:
        return RULES[Node.__getitem__](self, index)

    def __len__(self) -> int:
        return len(plain(self))

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(plain(self))

    def __repr__(self) -> str:
        return f"<differentiated {plain(self)!r}>"

    def __format__(self, spec: str) -> str:
        return format(plain(self), spec)

    shape = property(lambda self: plain(self).shape)
    ndim = property(lambda self: plain(self).ndim)
    size = property(lambda self: plain(self).size)
    dtype = property(lambda self: plain(self).dtype)
    T = property(_method(np.transpose))
    mT = property(_method(np.matrix_transpose))
    reshape, transpose = _shape_method(np.reshape), _shape_method(np.transpose)
    __copy__ = _method(np.copy)


_OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "pow": np.power,
    "matmul": np.matmul,
}
_ONE_SIDED = {
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
_METHODS = (
    *("sum", "mean", "var", "std", "prod", "max", "min", "cumsum", "argmax", "argmin", "argsort"),
    *("dot", "trace", "diagonal", "ravel", "squeeze", "swapaxes", "repeat", "take", "clip", "copy"),
)
for _name, _function in (_OPERATORS | _ONE_SIDED).items():
    setattr(Node, f"__{_name}__", _method(_function))
for _name, _function in _OPERATORS.items():
    setattr(Node, f"__r{_name}__", _reflected(_function))
    setattr(Node, f"__i{_name}__", _in_place(_function))
for _name in ("__float__", "__int__", "__complex__", "item", "tolist"):
    setattr(Node, _name, _conversion(_name))
for _name in _METHODS:
    setattr(Node, _name, _method(getattr(np, _name)))
