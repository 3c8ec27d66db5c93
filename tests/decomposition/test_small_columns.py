"""The shortcut for float32 data of low rank keeps what small columns resolve."""

import numpy as np

from gramian.decomposition import PCA


def test_detail_below_the_rounding_of_the_large_columns_is_kept(rng):
    units = np.logspace(0, -3, 50)
    x = rng.normal(size=(9000, 4)) @ rng.normal(size=(4, 50)) * units
    x = (x + 1e-8 * rng.normal(size=x.shape) * (units < 3e-3)).astype(np.float32)
    values = np.linalg.svd(x - x.mean(0, dtype=np.float64), compute_uv=False)
    np.testing.assert_allclose(PCA(20).fit(x).singular_values_, values[:20], rtol=1e-4)
