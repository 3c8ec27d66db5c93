"""Fits of a given rank, along a falling penalty.

A small penalty from a cold start leaves noise in the spare factors for hundreds of iterations, and
the way down shows which penalty best predicts entries that were held out.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from gramian._arrays import Array
from gramian._lowrank import Entries, Watch
from gramian._lowrank._factors import fill_randomly
from gramian._lowrank._path import _ENOUGH_HELD, _FALL, _FEWEST_HELD

_PATIENCE = 2
_DEEP = 0.1  # a fall in the errors that uncovers components which the start could not see


def pick_held(entries: Entries, share: float, seed: int) -> Array:
    """An entry and its mirror image have the same fate."""
    draws = np.random.default_rng(seed).integers(0, 2**32, max(entries.shape), np.uint32) | 1
    return np.asarray(draws[entries.rows] * draws[entries.columns] < int(share * 2**32))


def hold_out(
    matrices: list[Entries], seed: int, pick: Callable[[Entries, float, int], Array] = pick_held
) -> tuple[list[Entries], list[Entries]] | None:
    """Return the entries to fit and those to predict, unless there are too few to spare some."""
    share = min(0.1, _ENOUGH_HELD / sum(map(len, matrices)))
    picks = [(entries, pick(entries, share, seed)) for entries in matrices]
    held = [entries.take(np.flatnonzero(is_held)) for entries, is_held in picks]
    if sum(map(len, held)) < _FEWEST_HELD or any(is_held.all() for _, is_held in picks):
        return None
    return [entries.take(~is_held) for entries, is_held in picks], held


class EasedFit(ABC):
    """A factorization of matrices whose entries are about 1 in size, each pair once."""

    alpha: float
    state: list[Array]  # whatever `iterate` moves
    fewest_iterations = 1  # that show what a new alpha is worth

    def __init__(self, matrices: list[Entries]) -> None:
        self.matrices = matrices

    @abstractmethod
    def iterate(self) -> float:
        """Lower the objective on `matrices`, and return it."""

    @abstractmethod
    def loss_on(self, matrices: list[Entries]) -> float: ...

    @abstractmethod
    def vectors(self) -> list[tuple[Array, Array]]:
        """Return the factors that `_revive` may stir, each with whether its rows have entries."""

    def first_alpha(self) -> float:
        """Return a penalty that noise would not overcome."""
        return min(entries.noise_level(len(entries)) for entries in self.matrices)

    def pick_held(self, entries: Entries, share: float, seed: int) -> Array:
        return pick_held(entries, share, seed)

    def minimize(self, alpha: float | None, watch: Watch, seed: int) -> None:
        """Converge at `alpha`, or if it is None, at the one that predicts best."""
        first = self.first_alpha()
        if alpha is None and not self._choose_alpha(first, watch, seed):
            alpha = first / 4
        if alpha is not None:
            self.alpha = _FALL * first
            while _FALL * self.alpha > max(alpha, 1e-4 * first):
                watch.show(self.iterate())
                self.alpha *= _FALL
            self.alpha = min(alpha, 1e100)
            if alpha < _DEEP * first:
                self._revive(max(alpha, 1e-4 * first), seed)
        while not watch.is_done(self.iterate()):
            pass

    def _choose_alpha(self, first: float, watch: Watch, seed: int) -> bool:
        """Return False if there are too few entries to spare some."""
        whole, split = self.matrices, hold_out(self.matrices, seed, self.pick_held)
        if split is None:
            return False
        self.matrices, held = split
        self.alpha, last, least, misses = _FALL * first, math.inf, math.inf, 0
        best, revived_at = (self.alpha, self.state), 1.0
        while misses < _PATIENCE and self.alpha > 1e-8 * first:
            before, last = last, self._settle(held, last, watch)
            # Above the noise level of the errors, a lack of gain says nothing of what lies below.
            error = math.sqrt(2 * last / sum(float(part.totals[0].sum()) for part in held))
            misses += error > _DEEP or self.alpha < 0.5 * error * first
            if last < 0.998 * least:
                best, least, misses = (self.alpha, [part.copy() for part in self.state]), last, 0
            self.alpha *= _FALL ** (2 if last < 0.7 * before < math.inf else 1)
            if error < _DEEP * revived_at:
                revived_at = error
                self._revive(min(self.alpha, error * first), seed)
        self.alpha, self.matrices = best[0], whole
        for part, kept in zip(self.state, best[1], strict=True):
            part[...] = kept
        return True

    def _revive(self, alpha: float, seed: int) -> None:
        """A large alpha takes weak components to zero, which is too flat a place to leave."""
        for count, (factor, is_filled) in enumerate(self.vectors()):
            noise = np.empty(factor.shape)
            fill_randomly(
                noise, 0.3 * math.sqrt(alpha * factor.shape[1] / len(factor)), seed + count
            )
            factor += noise * is_filled[:, None]

    def _settle(self, held: list[Entries], loss: float, watch: Watch) -> float:
        """Iterate while that lowers the held-out loss, which is returned."""
        for count in range(1, 20):
            watch.show(self.iterate())
            before, loss = loss, self.loss_on(held)
            if count >= self.fewest_iterations and not loss < 0.99 * before:
                break
        return loss
