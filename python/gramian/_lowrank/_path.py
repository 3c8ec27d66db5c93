"""Fits along a falling alpha. From a cold start, a small one takes hundreds of iterations to clear
the noise out of spare factors.
"""

import math
from collections.abc import Iterator

import numpy as np

from gramian._arrays import Array
from gramian._lowrank._entries import Entries
from gramian._lowrank._problem import LEFT, Problem
from gramian._lowrank._solvers import alternate
from gramian._lowrank._watch import Watch
from gramian._native import kernels

_FALL = 0.7
_ENOUGH_HELD = 20_000
_FEWEST_HELD = 8


def ease_in(p: Problem, pairs: int, iterations: Iterator[float], watch: Watch) -> None:
    """Take an iteration at each alpha on the way down to the problem's own."""
    wanted, first = p.alpha, _noise_level(p.entries, pairs)
    p.alpha = _FALL * first
    while _FALL * p.alpha > max(wanted, 1e-4 * first):
        watch.show(next(iterations))
        p.alpha *= _FALL
    p.alpha = wanted


def with_best_alpha(
    entries: Entries, pairs: int, rank: int, loss: str, bias_alpha: float, seed: int, watch: Watch
) -> Problem:
    """Lower alpha while that predicts held-out entries better, then return to all the entries.

    No formula would do. The size of the noise suits ratings but shrinks clean data far too much,
    and MacKay's evidence overfits when there are spare factors.
    """
    first = _noise_level(entries, pairs) * (0.5 if loss == "logistic" else 1)
    is_held = _draw_pairs(entries, min(0.1, _ENOUGH_HELD / pairs), seed)
    held = entries.take(np.flatnonzero(is_held))
    if len(held) == len(entries) or held.count_pairs() < _FEWEST_HELD:
        return Problem(entries, rank, loss, first / 4, bias_alpha, seed)

    p = Problem(entries.take(~is_held), rank, loss, first, bias_alpha, seed)
    gradient = np.empty(p.split(p.both)[LEFT].shape)

    def held_loss() -> float:
        term = p.term(LEFT, p.both)._replace(entries=held.by_rows)
        return kernels.loss_gradient([term], p.split(p.both)[LEFT], gradient)

    def fit_level(last: float) -> float:
        """Iterate twice, and on while that pays."""
        for count in range(20):
            watch.show(alternate(p, "cg"))
            before, last = last, held_loss()
            if count > 0 and not last < 0.99 * before:
                break
        return last

    alternate(p, "cg", 1.0)
    best = fit_level(math.inf)
    fall = _FALL
    while p.alpha > 1e-9 * first:
        kept = p.both.copy(), p.offset, p.alpha
        p.alpha *= fall
        found = fit_level(best)
        if not found < 0.998 * best:
            p.both[:], p.offset, p.alpha = kept
            break
        best, fall = found, _FALL ** (2 if found < 0.7 * best else 1)
    p.turn_to(entries)
    return p


def _noise_level(entries: Entries, pairs: int) -> float:
    """Return the largest singular value of the weighted entries, were they all noise of size 1."""
    weight = float(entries.totals[LEFT].sum()) / pairs
    return weight * sum(math.sqrt(pairs / np.count_nonzero(totals)) for totals in entries.totals)


def _draw_pairs(entries: Entries, share: float, seed: int) -> Array:
    """Pick entries by their place, so that the repeats of a pair stay together."""
    generator = np.random.default_rng(seed)
    of_rows, of_columns = (generator.integers(0, 2**32, n, np.uint32) | 1 for n in entries.shape)
    return np.asarray(of_rows[entries.rows] * of_columns[entries.columns] < int(share * 2**32))
