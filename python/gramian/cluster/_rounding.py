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
    """Yu and Shi (2003): alternate between the best labels and the best rotation, from a row."""
    rows = unit_rows(vectors / np.sqrt(np.einsum("ij,ij->j", vectors, vectors)))
    chosen, overlaps = [first], np.zeros(len(rows))
    for _ in range(1, clusters):
        overlaps += np.abs(product(rows, rows[chosen[-1], :, None])[:, 0])
        chosen.append(int(overlaps.argmin()))
    labels = product(rows, rows[chosen].T).argmax(axis=1)
    origins = np.zeros((clusters, rows.shape[1]))
    for _ in range(_MOST_TURNS):
        sums = kernels.sum_by_cluster(rows, None, origins, labels.astype(np.int32))[0]
        before, labels = labels, product(rows, _nearest_rotation(sums.T)).argmax(axis=1)
        if np.array_equal(before, labels):
            break
    return np.asarray(labels)
