"""`gramian.iterative` against `scipy.sparse.linalg`, with both held to the same residual."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from scipy.sparse.csgraph import laplacian

from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Inputs, Shape, Shapes
from bench.residuals import THRESHOLD
from gramian import iterative

MATRICES = {
    "1138_bus": "1138_bus.mtx",
    "494_bus": "494_bus.mtx",
    "bcsstk15": "bcsstk15.mtx.gz",
    "nos3": "nos3.mtx",
    "illc1033": "illc1033.mtx",
    "olm1000": "olm1000.mtx",
    "sherman5": "sherman5.mtx.gz",
}
GRAPHS = ("cora", "ego_facebook", "4elt")
PAIRS = 6


def stored(inputs: Inputs, data: Any) -> Any:
    """Return a matrix from GRAMIAN_DATA. A number in place of its name is the side of a grid."""
    folder = Path(os.environ.get("GRAMIAN_DATA", ""))
    if data in MATRICES:
        return _csr(inputs, scipy.io.mmread(folder / "matrices" / MATRICES[data], spmatrix=False))
    if data not in GRAPHS:
        return disordered_grid(inputs, data)
    with np.load(folder / "graphs" / f"{data}.npz") as file:
        edges, n = file["edges"], int(file["n_nodes"])
    a = scipy.sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(n, n))
    return _csr(inputs, a + a.T)


def disordered_grid(inputs: Inputs, side: int) -> Any:
    """The Laplacian of a square grid plus a random potential, which parts its top eigenvalues."""
    path = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    potential = scipy.sparse.diags_array(inputs.rng.exponential(1, side**2) ** 2 / 2)
    return _csr(inputs, scipy.sparse.kronsum(path, path) + potential)


def word_counts(inputs: Inputs, rows: int) -> Any:
    """A few entries in each row, in columns that are as unevenly used as words are."""
    columns = max(rows // 20, PAIRS + 1)
    at = np.repeat(np.arange(rows), 5), inputs.rng.zipf(1.3, 5 * rows) % columns
    return _csr(inputs, scipy.sparse.coo_array((inputs.rng.random(5 * rows), at), (rows, columns)))


def _csr(inputs: Inputs, a: Any) -> Any:
    a = scipy.sparse.csr_array(a, dtype=inputs.settings.dtype)
    a.indices, a.indptr = a.indices.astype("i4"), a.indptr.astype("i4")
    return a


def _both(name: str, *arguments: Any, **options: Any) -> dict[str, Any]:
    modules = {OURS: iterative, "scipy": scipy.sparse.linalg}
    return {
        library: partial(getattr(module, name), *arguments, **options)
        for library, module in modules.items()
    }


def cg(inputs: Inputs, data: Any) -> Problem:
    a = stored(inputs, data)
    b = a @ inputs.right_hand_sides(a.shape[0], 1)
    rtol = 1e-8 if a.dtype == np.float64 else 1e-4

    def residual(result: Any) -> float:
        return THRESHOLD * float(np.linalg.norm(a @ result[0] - b) / np.linalg.norm(b)) / (2 * rtol)

    return Problem(_both("cg", a, b, rtol=rtol), residual)


def _roundoff(a: Any) -> float:
    """What a residual is measured in. Hundreds of restarts leave both libraries near this."""
    return 10 * float(np.finfo(a.dtype).eps * max(abs(a).sum(0).max(), abs(a).sum(1).max()))


def _eigenproblem(a: Any, which: str) -> Problem:
    def residual(pairs: Any) -> float:
        w, v = pairs
        return float(np.linalg.norm(a @ v - v * w, axis=0).max()) / _roundoff(a)

    return Problem(_both("eigsh", a, PAIRS, which=which), residual)


def eigsh(inputs: Inputs, data: Any) -> Problem:
    return _eigenproblem(stored(inputs, data), "LM")


def eigsh_smallest(inputs: Inputs, data: Any) -> Problem:
    a = stored(inputs, data)
    return _eigenproblem(_csr(inputs, laplacian(a)) if data in GRAPHS else a, "SA")


def _singular_problem(a: Any) -> Problem:
    def residual(triplets: Any) -> float:
        u, s, vh = triplets
        errors = a @ vh.T - u * s, a.T @ u - vh.T * s
        return float(np.max([np.linalg.norm(error, axis=0) for error in errors])) / _roundoff(a)

    return Problem(_both("svds", a, PAIRS), residual)


def svds(inputs: Inputs, data: Any) -> Problem:
    return _singular_problem(stored(inputs, data))


def svds_tall(inputs: Inputs, rows: int) -> Problem:
    return _singular_problem(word_counts(inputs, rows))


def named(*names: str) -> Shapes:
    """Describe the matrices, or without GRAMIAN_DATA a small grid."""

    def shapes(inputs: Inputs) -> list[Shape]:
        found = (
            names[: 1 if inputs.settings.quick else None] if "GRAMIAN_DATA" in os.environ else ()
        )
        return [{"data": name} for name in found or [60]]

    return shapes


def million(name: str, size: int) -> Shapes:
    return lambda inputs: [{name: size // 5 if inputs.settings.quick else size}]


CASES = [
    SpeedCase("iterative/cg", cg, named("1138_bus", "494_bus", "nos3", "bcsstk15"), Target(2)),
    SpeedCase("iterative/cg_million", cg, million("data", 1000), Target(2)),
    SpeedCase("iterative/eigsh", eigsh, named("1138_bus", "nos3", "bcsstk15", *GRAPHS), Target(2)),
    SpeedCase("iterative/eigsh_smallest", eigsh_smallest, named("nos3", "4elt"), Target(2)),
    SpeedCase("iterative/eigsh_million", eigsh, million("data", 1000), Target(2)),
    SpeedCase(
        "iterative/svds", svds, named("illc1033", "olm1000", "sherman5", *GRAPHS[:2]), Target(2)
    ),
    SpeedCase("iterative/svds_million", svds_tall, million("rows", 1_000_000), Target(2)),
]
