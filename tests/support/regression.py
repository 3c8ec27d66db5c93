"""Regression problems that between them reach every method, and a test of optimality."""

import numpy as np
import scipy.sparse


def _sparse(rng, rows, columns, density):
    return scipy.sparse.random_array((rows, columns), density=density, format="csr", rng=rng)


def _dependent(rng, rows, columns, rank):
    return rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))


MATRICES = {
    "tiny": lambda rng: rng.normal(size=(50, 5)),
    "tall": lambda rng: rng.normal(size=(700, 23)) + 3,
    "wide": lambda rng: rng.normal(size=(40, 300)) + 1,
    "sparse": lambda rng: _sparse(rng, 400, 30, 0.2),
    "large sparse": lambda rng: _sparse(rng, 12000, 5000, 0.001),
    "correlated": lambda rng: rng.normal(size=(300, 1)) + 0.02 * rng.normal(size=(300, 20)),
    "badly scaled": lambda rng: (rng.normal(size=(300, 12)) + 50) * np.logspace(-4, 7, 12),
    "dependent": lambda rng: _dependent(rng, 300, 15, 9),
    "wide dependent": lambda rng: _dependent(rng, 30, 150, 9),
}


def problem(kind, rng, weighted=False):
    """Return X, a noisy y that depends on a few columns, and weights or None."""
    X = MATRICES[kind](rng)
    rows, columns = X.shape
    coef = rng.normal(size=columns) * (rng.random(columns) < 5 / columns + 0.05)
    y = X @ (coef / np.sqrt((X**2).mean(axis=0) + 1e-30)) + 2 + 0.01 * rng.normal(size=rows)
    return X, y, rng.integers(0, 4, rows).astype(float) if weighted else None


def violation(X, y, weights, coef, intercept, l1=0.0, l2=0.0, positive=False):
    """Return how far a model is from minimizing mean squares / 2 + l1 ‖w‖₁ + l2 ‖w‖² / 2.

    Each slope is measured in the units of its column and of y. `intercept` may be None.
    """
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    residuals = shares * (y - X @ coef - (intercept or 0))
    pull = X.T @ residuals - l2 * coef
    at_zero = np.maximum((pull if positive else np.abs(pull)) - l1, 0)
    excess = np.where(coef == 0, at_zero, np.abs(pull - l1 * np.sign(coef)))
    assert not positive or coef.min() >= 0
    worst = (excess / np.sqrt((X**2).T @ shares + l2 + 1e-30)).max()
    return max(worst, 0 if intercept is None else abs(residuals.sum())) / y.std()


def layout(estimator):
    """Return the shape and dtype of each fitted attribute."""
    fitted = {
        name: np.asarray(v)
        for name, v in vars(estimator).items()
        if name.endswith("_") and "history" not in name
    }
    return {name: (v.shape, v.dtype.name) for name, v in fitted.items() if name != "solver_"}
