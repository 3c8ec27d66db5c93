"""Minka's choice of the number of components: the evidence for probabilistic PCA, by Laplace."""

import numpy as np
from scipy.special import gammaln

from gramian._arrays import Array

_ROUNDING = 1e-25  # a variance under this share of the largest is zero


def likeliest_dimension(variances: Array, samples: int) -> int:
    """Return the rank from 1 to features - 1 with the most evidence, given every variance."""
    features = len(variances)
    spectrum = variances / (variances[0] or 1)
    most = min(int(np.count_nonzero(spectrum > _ROUNDING)), features - 1)
    if most == 0:
        return 0
    ranks, kept = np.arange(1, most + 1), spectrum[:most, None]
    noise = np.maximum(spectrum[::-1].cumsum()[::-1][ranks] / (features - ranks), _ROUNDING)
    halves, angles = (features - ranks + 1) / 2, features * ranks - ranks * (ranks + 1) / 2

    def logs(gaps: Array, diagonal: int) -> Array:
        return np.triu(np.log(np.maximum(gaps, np.finfo(float).tiny)), diagonal)

    prior = (gammaln(halves) - halves * np.log(np.pi) - np.log(2)).cumsum()
    fit = -samples / 2 * (np.log(kept).cumsum() + (features - ranks) * np.log(noise))
    curvature = (
        logs(kept - spectrum, 1).sum(1).cumsum()
        + logs(1 / kept.T - 1 / kept, 1).sum(0).cumsum()
        + logs(1 / noise - 1 / kept, 0).sum(0) * (features - ranks)
    )
    volume = (angles + ranks) * np.log(2 * np.pi / samples) / 2
    return int(ranks[np.argmax(prior + fit + volume - curvature / 2)])
