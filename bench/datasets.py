"""Data for models: real sets from the folder that GRAMIAN_DATA names, and generated ones."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse

from bench.inputs import Array, Inputs, Shape, Shapes

Task = Literal["numbers", "classes", "counts"]

REAL = {
    "wine": "wine_red",
    "housing": "california_housing",
    "a9a": "a9a",
    "sms": "sms_spam",
    "news": "news_baseball_hockey",
    "leukemia": "leukemia",
    "mnist": "mnist_5k",
}
# Rows and columns, each of which the seed moves by up to a tenth.
GENERATED = {
    "tiny": (50, 5),
    "tall": (60_000, 80),
    "short": (10_000, 40),
    "wide": (300, 5_000),
    "correlated": (5_000, 200),
    "sparse": (30_000, 10_000),
}
_ENTRIES_PER_SPARSE_ROW = 30
_NEIGHBOUR_CORRELATION = 0.9


@dataclass(frozen=True)
class Data:
    """A dense or CSR matrix and its targets. Two classes are -1 and 1, and more count from 0."""

    name: str
    x: Any
    y: Array

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def is_sparse(self) -> bool:
        return scipy.sparse.issparse(self.x)

    def standardized(self) -> "Data":
        """Centre and scale dense columns, as a user of the peers' first-order solvers would."""
        if self.is_sparse:
            return self
        deviations = self.x.std(0)
        return replace(self, x=(self.x - self.x.mean(0)) / np.where(deviations, deviations, 1))


def named(*names: str) -> Shapes:
    """Describe the sets that are at hand. A quick run takes the first two."""

    def shapes(inputs: Inputs) -> list[Shape]:
        found = [name for name in names if name in GENERATED or os.environ.get("GRAMIAN_DATA")]
        return [{"data": name} for name in found[: 2 if inputs.settings.quick else None]]

    return shapes


def load(inputs: Inputs, name: str, task: Task) -> Data:
    if name in REAL:
        x, y = _read(REAL[name], task)
    else:
        x = _generate(inputs.rng, name)
        y = targets(inputs.rng, x, task)
    if not isinstance(x, np.ndarray):
        # Most peers refuse 64-bit indices, and some refuse sparse arrays.
        parts = x.data.astype(inputs.settings.dtype), x.indices.astype("i4"), x.indptr.astype("i4")
        return Data(name, scipy.sparse.csr_matrix(parts, shape=x.shape), y)
    return Data(name, inputs.arrange(x), y)


def targets(rng: np.random.Generator, x: Any, task: Task) -> Array:
    """Draw from a noisy linear model that uses a tenth of the columns."""
    rows, columns = x.shape
    used = max(columns // 10, 3)
    scores = x @ rng.permutation(np.r_[rng.standard_normal(used), np.zeros(columns - used)])
    scores = (scores - scores.mean()) / scores.std()
    if task == "counts":
        return np.asarray(rng.poisson(np.exp(0.5 + scores / 2)), np.float64)
    noisy: Array = scores + 0.5 * rng.standard_normal(rows)
    return np.sign(noisy) if task == "classes" else noisy


def _generate(rng: np.random.Generator, name: str) -> Any:
    rows, columns = GENERATED[name]
    if name != "tiny":
        rows, columns = (round(size * rng.uniform(0.9, 1.1)) for size in (rows, columns))
    if name == "sparse":
        density = _ENTRIES_PER_SPARSE_ROW / columns
        return scipy.sparse.random_array((rows, columns), density=density, format="csr", rng=rng)
    x = rng.standard_normal((rows, columns))
    if name == "correlated":
        for j in range(1, columns):
            x[:, j] *= np.sqrt(1 - _NEIGHBOUR_CORRELATION**2)
            x[:, j] += _NEIGHBOUR_CORRELATION * x[:, j - 1]
    return x


def _read(stem: str, task: Task) -> tuple[Any, Array]:
    path = Path(os.environ["GRAMIAN_DATA"], "tabular", f"{stem}.npz")
    with np.load(path) as file:
        x = file["X"] if "X" in file else scipy.sparse.load_npz(path)
        y = file["y"].astype(np.float64).ravel()
    levels = np.unique(y)
    if len(levels) == 2:
        y = np.where(y == levels[1], 1.0, -1.0)
    elif task == "classes" and stem != REAL["mnist"]:
        y = np.where(y > np.median(y), 1.0, -1.0)
    return x, np.maximum(y, 0) if task == "counts" else y
