import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from gramian.metrics.pairwise import pairwise_distances


@pytest.mark.parametrize("width", [300, 1500, 40_000])
@pytest.mark.parametrize(
    ("kind", "metric"), [("sqeuclidean", "sqeuclidean"), ("manhattan", "cityblock")]
)
def test_sparse_features_of_every_frequency_count_in_every_block(width, kind, metric):
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(4500), 4)
    columns = (width * rng.random(rows.size) ** 5).astype(int)
    y = scipy.sparse.csr_array((rng.standard_normal(rows.size), (rows, columns)), (4500, width))
    x = y[::230] * (1 + 1e-9)
    used = np.unique(x.indices)
    others = abs(y[:, np.setdiff1d(np.arange(width), used)]).power(1 + (kind == "sqeuclidean"))
    expected = cdist(x[:, used].toarray(), y[:, used].toarray(), metric) + others.sum(axis=1)
    assert_allclose(pairwise_distances(x, y, metric=kind), expected, rtol=1e-12)
