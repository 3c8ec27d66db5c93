"""Errors and warnings for what the kernels find out about a matrix."""

import sys
import warnings
from types import FrameType

import numpy as np
from numpy.linalg import LinAlgError

# The flat index of a matrix in its stack, what is wrong with it, and a pivot's index or an rcond.
Finding = tuple[int, str, float]

_ERRORS = {
    "singular": "Singular matrix: pivot {pivot}{where} is exactly zero. "
    "For a least-squares or minimum-norm answer with a singular matrix, use lstsq",
    "indefinite": "Matrix is not positive definite: "
    "the leading minor of order {order}{where} is not positive, "
    "so the matrix is singular or has a negative eigenvalue",
    "non_finite": "The entries{where} include NaN or infinity, or overflow when summed",
}


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first caller outside Gramian."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "gramian":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def locate(shape: tuple[int, ...], findings: list[Finding]) -> str:
    """Name the first of the matrices, if they are in a stack."""
    if not shape:
        return ""
    index = tuple(int(i) for i in np.unravel_index(findings[0][0], shape))
    others = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
    return f" of matrix {index[0] if len(index) == 1 else index}{others}"


def raise_first(shape: tuple[int, ...], findings: list[Finding]) -> None:
    _, kind, value = findings[0]
    where = locate(shape, findings)
    raise LinAlgError(_ERRORS[kind].format(pivot=int(value), order=int(value) + 1, where=where))


def ignore(shape: tuple[int, ...], findings: list[Finding]) -> None:
    """Let the NaN in the results speak for itself."""


def refuse_svd(shape: tuple[int, ...], findings: list[Finding]) -> None:
    where = locate(shape, findings)
    raise LinAlgError(f"SVD did not converge: the entries{where} include NaN or infinity")


def complain(shape: tuple[int, ...], findings: list[Finding]) -> None:
    """Raise for a failed factorization, and warn of an answer that may have no correct digit.

    A matrix that is not finite needs neither, since its answer is NaN.
    """
    if failures := [finding for finding in findings if finding[1] in ("singular", "indefinite")]:
        raise_first(shape, failures)
    if doubts := [finding for finding in findings if finding[1] == "ill_conditioned"]:
        from scipy.linalg import LinAlgWarning

        warn(
            f"An ill-conditioned matrix detected: rcond{locate(shape, doubts)} is "
            f"{doubts[0][2]:.3g} even after scaling rows and columns, so the result may have no "
            "correct digit. lstsq gives a stable answer.",
            LinAlgWarning,
        )
