"""Answers in rational arithmetic, rounded once at the end. For small matrices."""

from fractions import Fraction

import numpy as np


def _rational(a):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(a, np.float64))


def _eliminate(rows):
    """Reduces the leading square of `rows` to the identity in place; returns its determinant."""
    determinant = Fraction(1)
    for k in range(len(rows)):
        pivot = next((i for i in range(k, len(rows)) if rows[i, k]), None)
        if pivot is None:
            return Fraction(0)
        rows[[k, pivot]] = rows[[pivot, k]]
        determinant *= rows[k, k] if pivot == k else -rows[k, k]
        unit_row = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], unit_row)
        rows[k] = unit_row
    return determinant


def _solve(a, b):
    rows = np.column_stack([a, b])
    assert _eliminate(rows) != 0
    return rows[:, len(a) :].reshape(b.shape)


def det(a):
    return float(_eliminate(_rational(a)))


def solve(a, b):
    return _solve(_rational(a), _rational(b)).astype(float)


def lstsq(a, b, mixing=None):
    """The shortest x that minimizes ‖b − A M x‖, where M is `mixing` or else the identity.

    A must have full column rank and M full row rank.
    """
    a, b = _rational(a), _rational(b)
    x = _solve(a.T @ a, a.T @ b)
    if mixing is not None:
        mixing = _rational(mixing)
        x = mixing.T @ _solve(mixing @ mixing.T, x)
    return x.astype(float)
