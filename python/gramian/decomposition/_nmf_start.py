"""Where NMF starts. Every start grows with the square root of X's units."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state

from gramian._arrays import Array
from gramian.decomposition._nmf_data import Nonnegative
from gramian.iterative._truncated import randomized_triplets


def given_factor(
    factor: ArrayLike | None, name: str, shape: tuple[int | None, int | None]
) -> Array:
    """Check a factor of the user's. A size of None allows any."""
    whom = f"NMF (input {name})"
    if factor is None:
        raise ValueError(f"{whom} is None, but init='custom' or update_H=False needs it.")
    checked: Array = check_array(factor, dtype=np.float64, input_name=name)
    for axis, expected, found in zip(("first", "second"), shape, checked.shape, strict=True):
        if expected not in (None, found):
            raise ValueError(
                f"Array with wrong {axis} dimension passed to {whom}. "
                f"Expected {expected}, but got {found}."
            )
    if checked.min() < 0:
        raise ValueError(f"Negative values in data passed to {whom}.")
    if checked.max() == 0:
        raise ValueError(f"Array passed to {whom} is full of zeros.")
    return checked


def starting_factors(
    x: Nonnegative, count: int, init: str | None, seed: Any
) -> tuple[Array, Array]:
    """Return W and the transpose of H."""
    rows, columns = x.shape
    if count > min(rows, columns) and init not in (None, "random"):
        raise ValueError(
            f"init = '{init}' can only be used when n_components <= min(n_samples, n_features)"
        )
    if init == "random" or count > min(rows, columns):
        level = math.sqrt(x.mean / count)  # at which constant factors have the mean of X
        draw = check_random_state(seed).standard_normal
        h = level * np.abs(draw((count, columns)))
        return level * np.abs(draw((rows, count))), h.T

    sketch = 0 if seed is None else int(seed if isinstance(seed, int) else _draw_seed(seed))
    spare = 6 + -(count + 6) % 8  # whole vectors cost no more
    u, values, vt = randomized_triplets(x.filled(), count, oversamples=spare, seed=sketch)
    factors = _larger_parts(u, values, vt.T)
    random = check_random_state(seed) if init == "nndsvdar" else None
    # A mean that wild entries or an offset have set would swamp the weaker components.
    weakest = values[values >= 1e-14 * values[0]][-1] / math.sqrt(rows * columns)
    filler = math.sqrt(min(x.mean, 30 * weakest))
    for factor in factors:
        is_zero = factor < 1e-6 * filler / math.sqrt(count)
        if random is not None:
            factor[is_zero] = filler / 100 * np.abs(random.standard_normal(is_zero.sum()))
        else:
            np.putmask(factor, is_zero, 0 if init == "nndsvd" else filler)
    return factors


def _draw_seed(seed: Any) -> int:
    return int(check_random_state(seed).randint(2**31 - 1))


def _larger_parts(u: Array, values: Array, v: Array) -> tuple[Array, Array]:
    """Scale each singular pair so that its larger part of one sign is positive and fits X.

    That is Boutsidis and Gallopoulos's NNDSVD, once the negative entries are dropped.
    """
    # The vectors have unit length, so the squares of their positive parts tell both parts' sizes.
    shares = np.array([np.einsum("ij,ij->j", a, np.maximum(a, 0)) for a in (u, v)])
    signs = np.where(shares[0] + shares[1] >= 1, 1.0, -1.0)
    left, right = np.maximum(np.where(signs > 0, shares, 1 - shares), 1e-12)
    size, tilt = signs * np.sqrt(values), (right / left) ** 0.25
    return u * (size * tilt), v * (size / tilt)
