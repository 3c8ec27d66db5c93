"""The kernels that several factorizations share, each in the precision of its arguments."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from gramian import _native
from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian._trouble import Finding, complain, warn

Result = TypeVar("Result")


def require_kernels() -> None:
    if _native.instruction_set == "none":
        raise RuntimeError(
            "gramian.factor needs Gramian's compiled module, and there is none for this machine. "
            "To build it, run `pip install .` in Gramian's source folder."
        )


def served(result: Result | None) -> Result:
    """Return the result of a kernel whose arguments were checked."""
    if result is None:
        require_kernels()
        raise ValueError("the arrays of this factorization do not fit together")
    return result


class Findings(list[Finding]):
    """An `on_trouble` that keeps what a kernel finds, and raises nothing."""

    def __call__(self, shape: tuple[int, ...], findings: list[Finding]) -> None:
        self.extend(findings)


def warn_of_doubt(message: str) -> None:
    from scipy.linalg import LinAlgWarning

    warn(message, LinAlgWarning)


def product(a: Array, b: Array) -> Array:
    return served(kernels.transposed_product(a.mT, b, OWN_PRECISION))


def apply_chain(chain: Sequence[Array], x: Array, transposed: bool) -> Array:
    """Multiply the columns `x` by a product of matrices, in which a vector is a diagonal."""
    for link in chain if transposed else reversed(chain):
        x = link[:, None] * x if link.ndim == 1 else product(link.T if transposed else link, x)
    return x


def solve_upper(r: Array, b: Array, transposed: bool) -> Array:
    """Solve with the upper triangle of `r`."""
    triangle = r.T if transposed else r
    return served(kernels.solve_triangular(triangle, b, transposed, False, OWN_PRECISION, complain))


def largest(a: Array, axis: int | tuple[int, int]) -> Array:
    """Return the largest magnitudes along an axis, without a temporary of the size of `a`."""
    return np.asarray(np.maximum(a.max(axis, initial=0), -a.min(axis, initial=0)))


def log_product(values: Array, flips: int = 0) -> tuple[float, float]:
    """Return the sign and the log magnitude of (-1)^flips times the product of the values."""
    if not values.all():
        return 0.0, -np.inf
    sign = -1.0 if (flips + np.count_nonzero(values < 0)) % 2 else 1.0
    return sign, float(np.log(np.abs(values), dtype=np.float64).sum())
