"""Graphs: real ones from the folder that GRAMIAN_DATA names, and generated ones."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from bench.inputs import Array

UNDIRECTED = ("cora", "ego_facebook", "4elt")
DIRECTED = ("email_eu_core",)


def stored(name: str) -> Any:
    with np.load(Path(os.environ["GRAMIAN_DATA"], "graphs", f"{name}.npz")) as file:
        tails, heads = file["edges"].T
        return _adjacency(tails, heads, int(file["n_nodes"]), bool(file["directed"]))


def generated(rng: np.random.Generator, name: str, edges: int) -> Any:
    """Return a connected "mesh", an undirected "social" graph or a directed "web"."""
    if name == "mesh":
        return _mesh(rng, round((edges / 3) ** 0.5))
    return _communities(rng, edges, is_directed=name == "web")


def _mesh(rng: np.random.Generator, side: int) -> Any:
    """A square grid whose cells are each split along a random diagonal."""
    at = np.arange(side**2).reshape(side, side)
    falls = rng.random((side - 1, side - 1)) < 0.5
    tails = at[:, :-1], at[:-1], np.where(falls, at[:-1, :-1], at[:-1, 1:])
    heads = at[:, 1:], at[1:], np.where(falls, at[1:, 1:], at[1:, :-1])
    ends: list[Array] = [np.concatenate(part, axis=None) for part in (tails, heads)]
    return _adjacency(ends[0], ends[1], side**2, False)


def _communities(rng: np.random.Generator, edges: int, is_directed: bool) -> Any:
    """Ten edges a node, with heavy-tailed degrees. Four in five stay within one of 200 uneven
    communities, of which the numbering of the nodes shows nothing.
    """
    n = edges // 10
    borders = np.r_[0, np.sort(rng.choice(np.arange(1, n), 199, replace=False)), n]
    tails = rng.integers(n, size=edges)
    if is_directed:  # a tenth of the nodes dangle
        tails -= tails % 10 == 9
    else:
        tails[:n] = np.arange(n)
    homes = np.searchsorted(borders, tails, "right") - 1
    homes = np.where(rng.random(edges) < 0.8, homes, rng.integers(200, size=edges))
    heads = borders[homes] + (np.diff(borders)[homes] * rng.random(edges) ** 2).astype(int)
    names = rng.permutation(n)
    apart = tails != heads
    return _adjacency(names[tails[apart]], names[heads[apart]], n, is_directed)


def _adjacency(tails: Array, heads: Array, n: int, is_directed: bool) -> Any:
    """Unit weights, in the form that every peer takes."""
    ends = tails.astype("i4"), heads.astype("i4")
    a = scipy.sparse.csr_matrix((np.ones(len(tails)), ends), shape=(n, n))
    if not is_directed:
        a = a + a.T
    a.data[:] = 1
    return a
