"""What all factorizations have in common."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import SlogdetResult
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._trouble import Finding, complain
from gramian.factor._condition import reciprocal_condition
from gramian.factor._inputs import by_columns
from gramian.factor._operations import apply_chain

# Raise it when a class's state changes, and keep reading every older one.
FORMAT = 1


class Factorization(ABC):
    """A factored matrix A."""

    # The attributes that define the object, less their underscore. Every other one is a cache.
    _STATE: ClassVar[tuple[str, ...]]

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The shape of A."""

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """The precision of the factors."""

    @abstractmethod
    def _solve(self, b: Array, transposed: bool) -> Array:
        """Solve for a matrix of columns, without warning."""

    @abstractmethod
    def _findings(self) -> list[Finding]:
        """Return what a solve must complain of."""

    @abstractmethod
    def _slogdet(self) -> tuple[float, float]: ...

    @abstractmethod
    def _is_whole(self) -> bool:
        """Whether the parts of the state have types and shapes that fit each other."""

    def _apply(self, x: Array, transposed: bool) -> Array:
        return apply_chain(self._chain(), x, transposed)

    def _chain(self) -> list[Array]:
        """Return matrices whose product is A, if it is square and has such a form."""
        raise NotImplementedError

    def solve(self, b: ArrayLike, *, transposed: bool = False) -> Array:
        """Solve ``A @ x = b``, or ``A.T @ x = b``, for a vector, a matrix or a stack of matrices.

        Warns
        -----
        scipy.linalg.LinAlgWarning
            If A is numerically singular even after scaling.
        """
        rows = self.shape[1 if transposed else 0]
        x = by_columns(partial(self._solve, transposed=bool(transposed)), b, rows)
        if self._trouble:
            complain((), self._trouble)
        return x

    def inverse(self) -> Array:
        """Return the inverse, or the pseudoinverse if A is not square. It warns as `solve` does."""
        m, n = self.shape
        identity = np.eye(min(m, n), dtype=self.dtype)
        return self.solve(identity, transposed=True).T if m > n else self.solve(identity)

    def rcond(self) -> float:
        """Estimate the reciprocal 1-norm condition number of A as given, without scaling."""
        return self._rcond

    def slogdet(self) -> SlogdetResult:
        """Return the sign of the determinant and the logarithm of its magnitude."""
        if self.shape[0] != self.shape[1]:
            raise LinAlgError(f"Only a square matrix has a determinant; this one is {self.shape}")
        sign, logarithm = self._slogdet()
        return SlogdetResult(np.float64(sign), np.float64(logarithm))

    def det(self) -> float:
        """Return the determinant, which can overflow or underflow where `slogdet` does not."""
        sign, logarithm = self.slogdet()
        with np.errstate(over="ignore"):
            return float(sign * np.exp(logarithm))

    @cached_property
    def _trouble(self) -> list[Finding]:
        return self._findings()

    @cached_property
    def _rcond(self) -> float:
        return self._estimate_rcond()

    def _estimate_rcond(self) -> float:
        return reciprocal_condition(self.shape[0], self._apply, self._solve)

    def _adopt(self, **state: Any) -> None:
        """Replace parts of the state and forget the caches, in one step that cannot fail."""
        self.__dict__ = {
            f"_{name}": state[name] if name in state else getattr(self, f"_{name}")
            for name in self._STATE
        }

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT} | {name: getattr(self, f"_{name}") for name in self._STATE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {state['format']} by a newer "
                f"Gramian; this one reads formats up to {FORMAT}. Upgrade Gramian to load it"
            )
        twin = object.__new__(type(self))
        twin._adopt(**{name: _owned(state[name]) for name in self._STATE})
        if not twin._is_whole():
            raise ValueError(
                f"The saved state of this {type(self).__name__} is damaged: its parts "
                f"({', '.join(self._STATE)}) do not fit together"
            )
        self.__dict__ = twin.__dict__

    def _details(self) -> str:
        return ""

    def __repr__(self) -> str:
        m, n = self.shape
        # Printing must not set off an estimate.
        rcond = f", rcond {self._rcond:.3g}" if "_rcond" in vars(self) else ""
        return f"<{type(self).__name__} of a {m} x {n} {self.dtype} matrix{self._details()}{rcond}>"


def is_array(value: Any, *shape: int | None, types: str = "fd") -> bool:
    """Whether `value` is an array of one of the type codes, and of `shape`, where None is any."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype.char in types
        and value.ndim == len(shape)
        and all(size in (None, found) for size, found in zip(shape, value.shape, strict=True))
    )


def is_square(value: Any) -> bool:
    return is_array(value, None, None) and value.shape[0] == value.shape[1]


def _owned(value: Any) -> Any:
    """Copy arrays, which may be shared with another object, read-only or from another machine."""
    if isinstance(value, list | tuple):
        return [_owned(item) for item in value]
    if isinstance(value, np.ndarray):
        return np.array(value, value.dtype.newbyteorder("="), order="C")
    return value
