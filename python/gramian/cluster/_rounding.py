"""From eigenvectors to labels, by turning them towards the indicators of clusters."""

from typing import Any

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import raise_first

_MOST_TURNS = 30


def unit_rows(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1)[:, None])


def _nearest_rotation(a: Array) -> Array:
    u, _, vt = kernels.svd(a, True, False, 0, raise_first)
    return product(u, vt)


def by_pivoted_qr(vectors: Array, clusters: int) -> Array:
    """Damle, Minden and Ying (2019): the pivots of a QR factorization stand for the clusters."""
    factors: Any = kernels.qr(vectors.T, False, False, True, 0)
    rotation = _nearest_rotation(vectors[factors[-1][:clusters]].T)
    return np.asarray(np.abs(product(vectors, rotation)).argmax(axis=1))


def by_rotation(vectors: Array, clusters: int, first: int) -> Array:
    """Yu and Shi (2003): alternate between the best labels and the best rotation.

    Their start, from the row `first`, can end far from the best, so the pivots are tried too.
    """
    rows = unit_rows(vectors / np.sqrt(np.einsum("ij,ij->j", vectors, vectors)))
    chosen, overlaps = [first], np.zeros(len(rows))
    for _ in range(1, clusters):
        overlaps += np.abs(product(rows, rows[chosen[-1], :, None])[:, 0])
        chosen.append(int(overlaps.argmin()))
    labels, fit = _turned(rows, product(rows, rows[chosen].T).argmax(axis=1), clusters)
    others, other_fit = _turned(rows, by_pivoted_qr(vectors, clusters), clusters)
    return others if other_fit > fit * (1 + 1e-9) else labels


def _turned(rows: Array, labels: Array, clusters: int) -> tuple[Array, float]:
    """Return the last labels, and the sum of the rows' cosines with their clusters' axes."""
    origins = np.zeros((clusters, rows.shape[1]))
    for _ in range(_MOST_TURNS):
        sums = kernels.sum_by_cluster(rows, None, origins, labels.astype(np.int32))[0]
        cosines = product(rows, _nearest_rotation(sums.T))
        before, labels = labels, cosines.argmax(axis=1)
        if np.array_equal(before, labels):
            break
    return labels, float(cosines[np.arange(len(rows)), labels].sum())
