"""Alternating least squares over several matrices, with one factor for each kind of entity.

A row of a kind's factor is (u, 1, its bias in each matrix that it meets). Against it, a row of the
other kind reads (v, its own bias, a 1 under the bias for that matrix), so biases need no code of
their own in the kernels.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from gramian._arrays import Array
from gramian._lowrank import Entries, Term, balance, improve, new_factor
from gramian._lowrank._factors import fill_randomly
from gramian._native import flags, kernels
from gramian.decomposition._easing import EasedFit

_BIAS_ALPHA = 3.0  # in entries
_RELAXATION = 1.5


@dataclass(frozen=True)
class Relation:
    kinds: tuple[Hashable, Hashable]  # of the rows and of the columns
    loss: str
    weight: float


def _two_camps(relations: list[Relation]) -> list[list[Hashable]] | None:
    """Split the kinds so that every matrix joins the two camps, if that can be done."""
    camps: dict[Hashable, int] = {}
    waiting = [relation.kinds for relation in relations]
    while waiting:
        a, b = pair = next((pair for pair in waiting if camps.keys() & pair), waiting[0])
        waiting.remove(pair)
        camps.setdefault(a, 1 - camps.get(b, 1))
        if camps.setdefault(b, 1 - camps[a]) == camps[a]:
            return None
    return [[kind for kind in camps if camps[kind] == camp] for camp in (0, 1)]


class SharedFit(EasedFit):
    fewest_iterations = 2

    def __init__(
        self,
        relations: list[Relation],
        matrices: list[Entries],
        rank: int,
        has_biases: bool,
        seed: int,
    ) -> None:
        super().__init__(matrices)
        self.relations, self.rank, self.has_biases = relations, rank, has_biases
        self.camps = _two_camps(relations)
        # The matrices that each kind meets, and on which side.
        self.places: dict[Hashable, list[tuple[int, int]]] = {}
        for number, relation in enumerate(relations):
            for side, kind in enumerate(relation.kinds):
                self.places.setdefault(kind, []).append((number, side))
        self.factors: dict[Hashable, Array] = {}
        for count, (kind, places) in enumerate(self.places.items()):
            is_filled = self._is_filled(kind)
            factor = self.factors[kind] = new_factor(len(is_filled), rank + 1 + len(places))
            fill_randomly(factor[:, :rank], 1.0, seed + count)
            factor[~is_filled] = 0
            factor[:, rank] = 1
        self.offsets = np.zeros(len(relations))
        self.state = [*self.factors.values(), self.offsets]
        self._relaxation = 1.0

    def bias(self, number: int, side: int) -> Array:
        kind = self.relations[number].kinds[side]
        return self.factors[kind][:, self.rank + 1 + self.places[kind].index((number, side))]

    def vectors(self) -> list[tuple[Array, Array]]:
        return [(u[:, : self.rank], self._is_filled(kind)) for kind, u in self.factors.items()]

    def first_alpha(self) -> float:
        """That of the heaviest matrix, which a slight one must not leave without a penalty."""
        pairs = zip(self.relations, self.matrices, strict=True)
        relation, entries = max(pairs, key=lambda pair: pair[0].weight * len(pair[1]))
        return entries.noise_level(len(entries)) * (0.5 if relation.loss == "logistic" else 1)

    def iterate(self) -> float:
        for kind, places in self.places.items():
            terms = [self._term(self.matrices, number, side) for number, side in places]
            biases = [
                self._bias_alpha(number) if self.has_biases else math.inf for number, _ in places
            ]
            l2 = np.r_[np.full(self.rank, self.alpha), math.inf, biases]
            improve(terms, self.factors[kind], l2, steps=2, relaxation=self._relaxation)
        self._relaxation = _RELAXATION
        self._balance()
        shared = (factor[:, : self.rank] for factor in self.factors.values())
        penalty = self.alpha * sum(float(np.einsum("ik,ik->", u, u)) for u in shared)
        for places in self.places.values():
            penalty += sum(self._centre_bias(number, side) for number, side in places)
        return self.loss_on(self.matrices) + penalty / 2

    def loss_on(self, matrices: list[Entries]) -> float:
        loss = 0.0
        for number, relation in enumerate(self.relations):
            factor = self.factors[relation.kinds[0]]
            term = self._term(matrices, number, 0)
            loss += kernels.loss_gradient([term], factor, np.empty(factor.shape))
        return loss

    def _is_filled(self, kind: Hashable) -> Array:
        totals = (self.matrices[number].totals[side] for number, side in self.places[kind])
        return np.asarray(sum(totals) > 0)

    def _bias_alpha(self, number: int) -> float:
        """No penalty means none on the biases either."""
        return min(_BIAS_ALPHA * self.relations[number].weight, self.alpha)

    def _term(self, matrices: list[Entries], number: int, side: int) -> Term:
        relation, k = self.relations[number], self.rank
        kind, facing = relation.kinds[side], self.factors[relation.kinds[1 - side]]
        other = new_factor(len(facing), self.factors[kind].shape[1])
        other[:, :k], other[:, k] = facing[:, :k], self.bias(number, 1 - side)
        other[:, k + 1 + self.places[kind].index((number, side))] = 1
        entries = matrices[number].by_columns if side else matrices[number].by_rows
        return Term(entries, other, flags.LOSSES.index(relation.loss), self.offsets[number])

    def _balance(self) -> None:
        if self.camps is None:
            return
        camps = [[self.factors[kind][:, : self.rank] for kind in camp] for camp in self.camps]
        stacks = [np.concatenate(camp) for camp in camps]
        balance(stacks[0], stacks[1])
        for camp, stack in zip(camps, stacks, strict=True):
            for factor in camp:
                factor[:], stack = stack[: len(factor)], stack[len(factor) :]

    def _centre_bias(self, number: int, side: int) -> float:
        """Move a bias's mean into the free offset, and return twice its penalty."""
        bias, filled = self.bias(number, side), self.matrices[number].totals[side] > 0
        mean = bias[filled].mean()
        bias[filled] -= mean
        self.offsets[number] += mean
        return self._bias_alpha(number) * float(np.square(bias).sum())
