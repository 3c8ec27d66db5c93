"""Eigenvalues and the SVD of `gramian.linalg`, against the fastest of NumPy and SciPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

from bench import residuals
from bench.case import Builder, MemoryCase, Problem, SpeedCase, Target
from bench.cases.linalg import calls
from bench.cases.stack import stacked
from bench.inputs import Array, Inputs, Shape, drawn, fixed


def _symmetric(inputs: Inputs, n: int) -> Array:
    a = inputs.general(n, n)
    return inputs.arrange(a + a.mT)


def _decomposition(a: Array, u: Array, values: Array, vt: Array) -> float:
    """Measure U diag(values) Vᵀ - A, UᵀU - I and VᵀV - I."""
    identity = np.eye(values.shape[-1], dtype=a.dtype)
    errors = (
        residuals.product(a, u, values[..., None] * vt),
        residuals.product(identity, u.mT, u),
        residuals.product(identity, vt, vt.mT),
    )
    return float(np.max(errors))


def _against(truth: Array) -> Callable[[Array], float]:
    """Values alone have no residual, so they are compared with NumPy's in float64."""
    scale = abs(truth).max(-1, keepdims=True) * truth.shape[-1] ** 0.5
    return lambda found: float((abs(found - truth) / scale).max() / np.finfo(found.dtype).eps)


def eigh(inputs: Inputs, n: int) -> Problem:
    a = _symmetric(inputs, n)
    return Problem(
        # SciPy's default driver, "evr", gives less orthogonal vectors.
        calls("eigh", partial(scipy.linalg.eigh, driver="evd"), a),
        lambda pair: _decomposition(a, pair[1], pair[0], pair[1].mT),
    )


def eigvalsh(inputs: Inputs, n: int) -> Problem:
    a = _symmetric(inputs, n)
    truth = np.linalg.eigvalsh(a.astype(np.float64))
    return Problem(calls("eigvalsh", scipy.linalg.eigvalsh, a), _against(truth))


def svd(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return Problem(
        calls("svd", scipy.linalg.svd, a),
        lambda found: _decomposition(a, *found),
        # LAPACK's QR iteration stops at about 100 eps, which shows in the worst of a large stack.
        peer_residual=lambda found: _decomposition(a, *found) / 4,
    )


def svdvals(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    truth = np.linalg.svdvals(a.astype(np.float64))
    return Problem(calls("svdvals", scipy.linalg.svdvals, a), _against(truth))


def thin_svd(inputs: Inputs, m: int, n: int) -> Problem:
    a = inputs.general(m, n)
    full: dict[str, Callable[..., Any]] = calls("svd", scipy.linalg.svd, a)
    thin = {library: partial(call, full_matrices=False) for library, call in full.items()}
    return Problem(dict(thin), lambda found: _decomposition(a, *found), bytes_read=a.nbytes)


def pinv(inputs: Inputs, m: int, n: int) -> Problem:
    a, b = inputs.general(m, n), inputs.right_hand_sides(m, 3)
    return Problem(
        calls("pinv", scipy.linalg.pinv, a),
        lambda inverse: residuals.least_squares(a, b, inverse @ b),
        bytes_read=a.nbytes,
    )


def _stacks(inputs: Inputs) -> list[Shape]:
    sizes = inputs.sizes(2, 8, count=5)
    return [{"n": n, "matrices": matrices} for matrices in (100, 10_000) for n in sizes]


SMALL, LARGE, TALL = drawn(3, 64, count=8), drawn(100, 3000, count=6), fixed((100_000, 50))
HUGE = drawn(3000, 3300, count=1)
WITH_VECTORS: tuple[Builder, ...] = (eigh, svd)
EVERY_FORM: tuple[Builder, ...] = (eigh, eigvalsh, svd, svdvals)

CASES = [
    *(SpeedCase(f"{build.__name__}/small", build, SMALL, Target(2)) for build in WITH_VECTORS),
    *(SpeedCase(f"{build.__name__}/large", build, LARGE, Target(1.7)) for build in EVERY_FORM),
    SpeedCase("svd/tall", thin_svd, TALL, Target(4)),
    SpeedCase("pinv/tall", pinv, TALL, Target(4)),
    *(
        SpeedCase(f"stack/{build.__name__}", partial(stacked, build, "numpy"), _stacks, Target(8))
        for build in EVERY_FORM
    ),
    # As much as LAPACK's divide and conquer takes.
    *(
        MemoryCase(f"memory/{build.__name__}", build, HUGE, copies)
        for build, copies in zip(EVERY_FORM, (2, 1, 4, 1), strict=True)
    ),
    MemoryCase("memory/svd_tall", thin_svd, fixed((500_000, 50)), copies=1),
]
