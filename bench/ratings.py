"""Data for recommenders, with some of it held out: real sets, and generated ones."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from bench.inputs import Array, Inputs, Shape, Shapes

REAL = {"movielens": "movielens_latest_small", "lastfm": "lastfm_2k"}
# Users, items and pairs, as in the MovieLens sets of those sizes.
GENERATED = {"1m": (6_000, 3_700, 1_000_000), "10m": (70_000, 10_700, 10_000_000)}
_RANK = 12
_TASTES = 200


@dataclass(frozen=True)
class Ratings:
    """Distinct (user, item) pairs in random order, and their ratings or counts."""

    pairs: NDArray[np.int64]
    values: Array
    shape: tuple[int, int]

    def split(self, share: float) -> tuple["Ratings", "Ratings"]:
        """Return the part to fit, and the `share` that is held out."""
        cut = round(len(self.values) * share)
        held, kept = slice(cut), slice(cut, None)
        return self._part(kept), self._part(held)

    def matrix(self, values: Array | None = None) -> Any:
        """Return a CSR matrix of the kind that every peer takes."""
        coordinates = tuple(self.pairs.T.astype(np.int32))
        data = self.values if values is None else values
        return scipy.sparse.csr_matrix((data, coordinates), shape=self.shape)

    def _part(self, rows: slice) -> "Ratings":
        return Ratings(self.pairs[rows], self.values[rows], self.shape)


def named(*names: str, factors: tuple[int, ...]) -> Shapes:
    """Describe the sets at hand, at each number of factors. A quick run takes the first."""

    def shapes(inputs: Inputs) -> list[Shape]:
        found = [name for name in names if name in GENERATED or os.environ.get("GRAMIAN_DATA")]
        every = [{"data": name, "factors": k} for name in found for k in factors]
        return every[: 1 if inputs.settings.quick else None]

    return shapes


def load(rng: np.random.Generator, name: str, *, counts: bool) -> Ratings:
    if name in GENERATED:
        return generate(rng, *GENERATED[name], counts=counts)
    with np.load(Path(os.environ["GRAMIAN_DATA"], "ratings", f"{REAL[name]}.npz")) as file:
        pairs = np.column_stack([file["user"], file["item"]]).astype(np.int64)
        values = file["rating"].astype(np.float64)
    order = rng.permutation(len(values))
    users, items = pairs.max(0) + 1
    return Ratings(pairs[order], values[order], (int(users), int(items)))


def generate(
    rng: np.random.Generator, users: int, items: int, size: int, *, counts: bool
) -> Ratings:
    """Draw half-star ratings or play counts from a noisy low-rank model with long tails.

    Users fall into groups of like taste, and pick items by popularity and by that taste.
    """
    decay = 0.85 ** np.arange(_RANK)
    decay /= np.linalg.norm(decay)
    tastes, traits = rng.standard_normal((_TASTES, _RANK)), rng.standard_normal((items, _RANK))
    affinity = tastes * decay @ traits.T
    appeal = np.exp(affinity + 1.3 * rng.standard_normal(items))
    activity = rng.lognormal(size=users)

    drawn = []
    for taste in range(_TASTES):
        members = np.arange(taste, users, _TASTES)
        draws = round(2 * size * activity[members].sum() / activity.sum())
        who = rng.choice(members, draws, p=activity[members] / activity[members].sum())
        what = rng.choice(items, draws, p=appeal[taste] / appeal[taste].sum())
        drawn.append(np.unique(who * items + what))
    user, item = np.divmod(rng.permutation(np.concatenate(drawn))[:size], items)

    own = (0.7 * tastes[np.arange(users) % _TASTES] + 0.7 * rng.normal(size=(users, _RANK))) * decay
    liking = sum(own[user, k] * traits[item, k] for k in range(_RANK))
    noise = rng.standard_normal(len(user))
    if counts:
        values = np.ceil(np.exp(0.5 * liking + noise))
    else:
        biases = 0.4 * (rng.standard_normal(users)[user] + rng.standard_normal(items)[item])
        values = np.clip(np.round(2 * (3.2 + biases + 0.45 * liking + 0.8 * noise)) / 2, 0.5, 5)
    return Ratings(np.column_stack([user, item]), values, (users, items))
