"""The default penalty of `SoftImpute`.

The norm of noise is right for a low rank plus noise. Where the singular values fall slowly, what it
takes for noise is signal, and held-out entries show that a smaller penalty predicts better.
"""

import math

from gramian._lowrank import Entries, Watch
from gramian._lowrank._path import _FALL
from gramian.decomposition._easing import hold_out
from gramian.decomposition._nuclear import NuclearFit

_ROUGH = 0.03  # the tolerance of a fit on the way
_LOWEST = 0.1  # of the first alpha. Further down, fits are slow and no better.
_FEW = 4  # added to ranks, so that a small one may multiply
_LEAST_GAIN = 0.005
_GAIN_PER_DOUBLING = 0.03  # of the rank, which leaps when noise gets in


def with_best_alpha(entries: Entries, centre: bool, seed: int, watch: Watch) -> NuclearFit:
    """Return a fit of all the entries that has its alpha, and has yet to converge."""
    whole = NuclearFit(entries, None, centre, seed)
    whole.approach(watch, _ROUGH)
    split = None if whole.is_exact() or whole.leaves_noise() else hold_out([entries], seed)
    if split is None:
        return whole
    (kept,), (held,) = split
    fit = NuclearFit(kept, None, centre, seed)
    fit.approach(watch, _ROUGH)
    best, least, misses = whole, fit.loss_on(held), 0
    while misses < 2 and fit.alpha > _LOWEST * whole.alpha:
        rank = int(best.is_live.sum()) + _FEW
        fit.given = _FALL ** (1 + (fit.given is not None)) * fit.alpha
        if not fit.approach(watch, _ROUGH, most=min(fit.most, 2 * rank)):
            break
        growth = math.log2(max((fit.is_live.sum() + _FEW) / rank, 1))
        loss, misses = fit.loss_on(held), misses + 1
        if loss < (1 - _LEAST_GAIN - _GAIN_PER_DOUBLING * growth) * least:
            best, least, misses = fit.copy(), loss, 0
        elif loss > 1.02 * least:
            break
    best.turn_to(entries)
    return best
