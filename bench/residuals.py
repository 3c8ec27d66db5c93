"""Errors of results in units of roundoff: below `THRESHOLD` passes, and NaN fails.

Factors are checked by their action on a few random vectors, which takes O(n²) where multiplying
them out would take as long as the call that was timed. Norms are Frobenius norms, with √n in
place of LAPACK's factor n, under which any answer would pass at these sizes in float32. Every
function takes stacks and reports the worst matrix.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from bench.inputs import Array

THRESHOLD = 30.0


def solution(a: Array, b: Array, x: Array) -> float:
    """Measure A x - b."""
    b, x = _columns(b), _columns(x)
    return _worst(_norm(a @ x - b) / (_norm(a) * _norm(x)), a) / math.sqrt(a.shape[-1])


def least_squares(a: Array, b: Array, x: Array) -> float:
    """Measure Aᵀ(A x - b)."""
    b, x, scale = _columns(b), _columns(x), _norm(a)
    return _worst(_norm(a.mT @ (a @ x - b)) / (scale * (_norm(b) + scale * _norm(x))), a)


def inverse(a: Array, x: Array) -> float:
    """Measure A X - I."""
    probes = _probes(a)
    return _worst(_norm(a @ (x @ probes) - probes) / (_norm(a) * _norm(x) * _norm(probes)), a)


def product(a: Array, *factors: Array) -> float:
    """Measure how far the product of the factors is from A."""
    image = probes = _probes(a)
    for factor in reversed(factors):
        image = factor @ image
    error = _norm(a @ probes - image) / (_norm(a) * _norm(probes))
    return _worst(error, a) / math.sqrt(a.shape[-1])


def qr(a: Array, q: Array, r: Array) -> float:
    """Measure Q R - A, with R read as triangular, and QᵀQ - I."""
    identity = np.eye(q.shape[-1], dtype=a.dtype)
    return float(np.max([product(a, q, np.triu(r)), product(identity, q.mT, q)]))


def determinant(a: Array, expected: ArrayLike, found: ArrayLike) -> float:
    """Measure the relative error, since a determinant has no residual."""
    return _worst(np.abs(np.divide(found, expected) - 1) / a.shape[-1], a)


def _worst(errors: Array, a: Array) -> float:
    return float(np.max(errors)) / (float(np.finfo(a.dtype).eps) / 2)


def _norm(x: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...ij,...ij->...", x, x, dtype=np.float64)))


def _columns(x: Array) -> Array:
    return (x[:, np.newaxis] if x.ndim == 1 else x).astype(np.float64)


def _probes(a: Array) -> Array:
    return np.random.default_rng(0).standard_normal((a.shape[-1], 3))
