import numpy as np
import pytest


@pytest.fixture
def untidy(rng):
    """Makes weighted graphs with two large components, self-loops and isolated nodes."""

    def make(directed=False, n=40):
        a = rng.exponential(size=(n, n)) * (rng.random((n, n)) < 0.25)
        a[: n // 3, n // 3 :] = a[n // 3 :, : n // 3] = 0
        a[[3, 20]] = a[:, [3, 20]] = 0
        if directed:
            a[[5, 30]] = 0
        return a if directed else a + a.T

    return make


@pytest.fixture
def planted(rng):
    """Makes a connected graph of dense blocks in random order, and gives its blocks."""

    def make(sizes, inside=0.5, across=0.004):
        blocks = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        chances = np.where(blocks[:, None] == blocks, inside, across)
        a = np.triu(rng.random(chances.shape) < chances, 1).astype(float)
        firsts = np.unique(blocks, return_index=True)[1]
        a[firsts[1:], firsts[:-1]] = 1
        return a + a.T, blocks

    return make
