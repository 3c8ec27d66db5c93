"""Fits of a given rank, along a falling penalty.

A small penalty from a cold start leaves noise in the spare factors for hundreds of iterations, and
the way down shows which penalty best predicts entries that were held out.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from gramian._arrays import Array
from gramian._lowrank import Entries, Watch
from gramian.decomposition._observed import noise_norm

_FALL = 0.7
_FEWEST_HELD, _ENOUGH_HELD = 8, 20_000
_PATIENCE = 2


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

    def first_alpha(self) -> float:
        """Return a penalty that noise would not overcome."""
        return min(map(noise_norm, self.matrices))

    def pick_held(self, entries: Entries, share: float, seed: int) -> Array:
        """An entry and its mirror image have the same fate."""
        draws = np.random.default_rng(seed).integers(0, 2**32, max(entries.shape), np.uint32) | 1
        return np.asarray(draws[entries.rows] * draws[entries.columns] < int(share * 2**32))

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
        while not watch.is_done(self.iterate()):
            pass

    def _choose_alpha(self, first: float, watch: Watch, seed: int) -> bool:
        """Return False if there are too few entries to spare some."""
        whole = self.matrices
        share = min(0.1, _ENOUGH_HELD / sum(map(len, whole)))
        picks = [(entries, self.pick_held(entries, share, seed)) for entries in whole]
        held = [entries.take(np.flatnonzero(is_held)) for entries, is_held in picks]
        if sum(map(len, held)) < _FEWEST_HELD or any(is_held.all() for _, is_held in picks):
            return False
        self.matrices = [entries.take(~is_held) for entries, is_held in picks]
        self.alpha, last, least, misses = _FALL * first, math.inf, math.inf, 0
        best = self.alpha, self.state
        while misses < _PATIENCE and self.alpha > 1e-8 * first:
            before, last = last, self._settle(held, last, watch)
            misses += 1
            if last < 0.998 * least:
                best, least, misses = (self.alpha, [part.copy() for part in self.state]), last, 0
            self.alpha *= _FALL ** (2 if last < 0.7 * before < math.inf else 1)
        self.alpha, self.matrices = best[0], whole
        for part, kept in zip(self.state, best[1], strict=True):
            part[...] = kept
        return True

    def _settle(self, held: list[Entries], loss: float, watch: Watch) -> float:
        """Iterate while that lowers the held-out loss, which is returned."""
        for count in range(1, 20):
            watch.show(self.iterate())
            before, loss = loss, self.loss_on(held)
            if count >= self.fewest_iterations and not loss < 0.99 * before:
                break
        return loss
