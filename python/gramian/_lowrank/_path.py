"""Fits along a falling alpha. From a cold start, a small one takes hundreds of iterations to clear
the noise out of spare factors.
"""

import math
from collections.abc import Iterator

import numpy as np

from gramian._arrays import Array
from gramian._lowrank._entries import Entries
from gramian._lowrank._problem import LEFT, RIGHT, Problem
from gramian._lowrank._solvers import alternate
from gramian._lowrank._watch import Watch
from gramian._native import kernels

_FALL = 0.7
_ENOUGH_HELD = 20_000
_FEWEST_HELD = 8
# The mean loss of scores of zero, which is what an error of size 1 means.
_LOSS_AT_ZERO = {"squared": 0.5, "logistic": math.log(2), "hinge": 0.5, "squared_hinge": 1.0}


def ease_in(p: Problem, pairs: int, iterations: Iterator[float], watch: Watch) -> None:
    """Take an iteration at each alpha on the way down to the problem's own."""
    wanted, first = p.alpha, p.entries.noise_level(pairs)
    p.alpha = _FALL * first
    while _FALL * p.alpha > max(wanted, 1e-4 * first):
        watch.show(next(iterations))
        p.alpha *= _FALL
    p.alpha = wanted


def with_best_alpha(
    entries: Entries,
    pairs: int,
    rank: int,
    loss: str,
    bias_alpha: float,
    seed: int,
    watch: Watch,
    *,
    frees_biases: bool = False,
) -> Problem:
    """Lower alpha while that predicts held-out entries better, then return to all the entries.

    No formula would do. The size of the noise suits ratings but shrinks clean data far too much,
    and MacKay's evidence overfits when there are spare factors. With `frees_biases`, their penalty
    falls too where they are large beside the errors.
    """
    first = entries.noise_level(pairs) * (0.5 if loss == "logistic" else 1)
    is_held = _draw_pairs(entries, min(0.1, _ENOUGH_HELD / pairs), seed)
    rest, held = entries.take(~is_held), entries.take(np.flatnonzero(is_held))
    # No penalty helps a row or a column without other entries, and its error would hide gains.
    held = held.take((rest.totals[LEFT][held.rows] > 0) & (rest.totals[RIGHT][held.columns] > 0))
    if len(held) < _FEWEST_HELD or held.count_pairs() < _FEWEST_HELD:
        return Problem(entries, rank, loss, first / 4, bias_alpha, seed)

    p = Problem(rest, rank, loss, first, bias_alpha, seed)
    gradient = np.empty(p.split(p.both)[LEFT].shape)
    blind_loss = _LOSS_AT_ZERO[loss] * float(held.totals[LEFT].sum())
    pair_weight = float(entries.totals[LEFT].sum()) / pairs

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
    fall, error_at_start = _FALL, 1.0
    kept = p.both.copy(), p.offset, p.alpha, p.bias_alpha
    while p.alpha > 1e-9 * first:
        # Above the noise level of the errors, a penalty holds down whatever is still to be found.
        # A lack of gain says nothing there, so those levels are skipped.
        error = math.sqrt(best / blind_loss)
        p.alpha = _stepped_down(fall * p.alpha, max(error, 1e-9) * first)
        if frees_biases and (spread := p.bias_variance()) > 0:
            noise = 1.0 if loss == "logistic" else error**2  # Log odds have their own unit.
            p.bias_alpha = _stepped_down(p.bias_alpha, pair_weight * max(noise / spread, 1e-18))
        if error < error_at_start / 2:
            p.revive(error_at_start := error, seed)
        found = fit_level(best)
        if found < 0.998 * best:
            kept = p.both.copy(), p.offset, p.alpha, p.bias_alpha
            best, fall = found, _FALL ** (2 if found < 0.7 * best else 1)
        elif not p.alpha > 0.8 * error * first:
            break
    p.both[:], p.offset, p.alpha, p.bias_alpha = kept
    p.turn_to(entries)
    return p


def _stepped_down(penalty: float, bound: float) -> float:
    """Lower a penalty toward a bound by whole steps, so that it does not follow each iterate."""
    if not penalty > bound:
        return penalty
    return penalty * _FALL ** math.floor(math.log(bound / penalty, _FALL))


def _draw_pairs(entries: Entries, share: float, seed: int) -> Array:
    """Pick entries by their place, so that the repeats of a pair stay together."""
    generator = np.random.default_rng(seed)
    of_rows, of_columns = (generator.integers(0, 2**32, n, np.uint32) | 1 for n in entries.shape)
    return np.asarray(of_rows[entries.rows] * of_columns[entries.columns] < int(share * 2**32))
