"""Data of many shapes, and certificates that a linear model is optimal on it."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

SHAPES = ("tall", "wide", "sparse", "large sparse", "correlated", "badly scaled")


@cache
def problem(shape):
    """Return X, and three noisy linear signals of about unit size."""
    rng = np.random.default_rng(0)
    if "sparse" in shape:
        size, density = ((200, 25), 0.2) if shape == "sparse" else ((250, 700), 0.005)
        X = sparse.random_array(size, density=density, format="csr", rng=rng)
    else:
        X = rng.normal(size=(30, 90) if shape == "wide" else (200, 7))
    if shape == "correlated":
        X = X[:, :1] + 0.02 * X
    signals = X @ rng.normal(size=(X.shape[1], 3))
    signals = (signals - signals.mean(0)) / signals.std(0) + 0.7 * rng.normal(size=signals.shape)
    if shape == "badly scaled":
        X = (X + 100) * np.logspace(-3, 6, 7)
    return X, signals


def labelled(shape, classes):
    X, signals = problem(shape)
    return X, (signals[:, 0] > 0.3).astype(int) if classes == 2 else signals.argmax(1)


def _standardized(X):
    """Return [Z 1] and the scales. Sparse columns are left as they are."""
    ones = np.ones((X.shape[0], 1))
    if sparse.issparse(X):
        return sparse.hstack([X, ones], format="csr"), np.ones(X.shape[1])
    return np.hstack([(X - X.mean(0)) / X.std(0), ones]), X.std(0)


def assert_stationary(X, slopes, coef, l1, l2, tolerance=1e-4):
    """Zero is a subgradient, given the weighted loss's derivative by each score."""
    Z, scales = _standardized(X)
    slopes = slopes.reshape(X.shape[0], -1)
    coef, gradient = np.atleast_2d(coef), (Z.T @ slopes).T
    pull, bound = gradient[:, :-1] + l2 * coef / scales, l1 / scales
    excess = np.where(coef == 0, np.maximum(abs(pull) - bound, 0), pull + bound * np.sign(coef))
    worst = max(abs(excess).max(), abs(gradient[:, -1]).max())
    assert worst <= tolerance * np.linalg.norm(slopes)


def assert_least_hinge_sum(X, mixing, offsets, model, l1, l2, tolerance=1e-5):
    """The model minimizes Σ max(0, mixing @ scores + offsets) + penalty. Scores go class by class.

    A linear program in which tangents replace each squared coefficient bounds the minimum below.
    """
    coef = np.atleast_2d(model.coef_)
    scores = (X @ coef.T + model.intercept_).T.ravel()
    value = np.maximum(mixing @ scores + offsets, 0).sum()
    value += l1 * abs(coef).sum() + l2 * (coef**2).sum() / 2

    Z, scales = _standardized(X)
    Z = sparse.csr_array(Z)
    units = np.tile(np.r_[1 / scales, 0], len(coef))
    ours = np.c_[coef * scales, np.zeros(len(coef))].ravel()
    size, terms = len(ours), len(offsets)
    rows = [[mixing @ sparse.block_diag([Z] * len(coef)), -sparse.eye_array(terms), None]]
    limits = [-offsets]
    for shift in (0, 1e-3, -1e-3, 1, -1) if l2 else (1, -1):
        touch = (ours + shift * abs(ours).max()) * units
        slope = (l2 * touch + l1 * shift) * units
        rows.append([sparse.diags_array(slope), None, -sparse.eye_array(size)])
        limits.append(l2 * touch**2 / 2)
    least = linprog(
        np.r_[np.zeros(size), np.ones(terms + size)],
        sparse.block_array(rows),
        np.concatenate(limits),
        bounds=[(None, None)] * size + [(0, None)] * (terms + size),
        method="highs-ipm",
    )
    assert least.success
    assert abs(value - least.fun) <= tolerance * value
    return value
