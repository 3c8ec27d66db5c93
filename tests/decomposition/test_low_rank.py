"""Tall data of nearly low rank takes one pass, and is as accurate as an SVD of the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from gramian.decomposition import PCA

ROWS, COLUMNS = 9001, 50


def low_rank(rng, rank, noise=0.0):
    x = rng.standard_normal((ROWS, rank)) @ rng.standard_normal((rank, COLUMNS))
    return x + noise * rng.standard_normal(x.shape) + rng.standard_normal(COLUMNS)


def assert_like_svd(x, count=None, rounding=1e-14, rtol=1e-9):
    pca = PCA(count).fit(x)
    z = x - x.mean(0, dtype=np.float64)
    values = np.linalg.svd(z, compute_uv=False)[:count]
    axes, floor = pca.components_.astype(np.float64), rounding * values[0]
    assert_allclose(pca.singular_values_, values, rtol=rtol, atol=floor)
    assert_allclose(np.linalg.norm(z @ axes.T, axis=0), values, rtol=rtol, atol=floor)
    assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=10 * rounding)
    assert_allclose(pca.mean_, x.mean(0, dtype=np.float64), atol=rounding * np.abs(x).max())
    assert_allclose(pca.explained_variance_ratio_, values**2 / np.square(z).sum(), atol=rtol)
    return pca


@pytest.mark.parametrize(("rank", "count"), [(1, None), (5, 9), (16, None)])
@pytest.mark.parametrize("noise", [0, 1e-11, 1e-5])
@pytest.mark.parametrize("order", "CF")
def test_small_components_need_no_second_pass(rank, count, noise, order, rng):
    x = np.asarray(low_rank(rng, rank, noise), order=order)
    assert assert_like_svd(x, count).solver_ == "covariance"


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_float32(noise, rng):
    x = low_rank(rng, 4, noise).astype(np.float32)
    assert assert_like_svd(x, rounding=2e-7, rtol=1e-6).solver_ == "covariance"


@pytest.mark.parametrize("size", [1e-10, 1, 1e4])
@pytest.mark.parametrize("rank", [3, 15])
def test_rows_outside_the_sample_count(size, rank, rng):
    x = low_rank(rng, rank)
    x[1:9] += size * rng.standard_normal((8, COLUMNS))
    # A Gram matrix's axes lean by its rounding over their gap, which is wider with large rows.
    assert_like_svd(x, rounding=1e-12 if size > 1 else 1e-14)


def test_a_column_in_tiny_units_keeps_its_digits(rng):
    x = low_rank(rng, 3)
    x[:, 0] = 1e-9 * rng.standard_normal(ROWS)
    assert_allclose(assert_like_svd(x).singular_values_[3], 1e-9 * np.sqrt(ROWS), rtol=0.05)


@pytest.mark.parametrize("unit", [1e-120, 1e-90, 1e90, 1e120])
def test_units_change_nothing(unit, rng):
    x = low_rank(rng, 3, 1e-6)
    assert_allclose(PCA().fit(unit * x).singular_values_, unit * PCA().fit(x).singular_values_)


def test_whitening_does_not_inflate_rounding(rng):
    scores = PCA(whiten=True).fit_transform(low_rank(rng, 3))
    assert_allclose(scores[:, :3].std(0, ddof=1), 1)
    assert scores[:, 3:].std(0).max() < 1.5


@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_input_is_refused(row, bad, rng):
    x = low_rank(rng, 3)
    x[row, 7] = bad
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        PCA().fit(x)


def test_the_thread_count_changes_no_bit(rng):
    x = low_rank(rng, 3, 1e-6)
    with threadpool_limits(1):
        alone = PCA().fit(x).components_
    assert_array_equal(PCA().fit(x).components_, alone)
