"""SoftImpute reaches the optimum of the nuclear-norm problem."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, load_wine

from gramian.decomposition import SoftImpute, singular_value_threshold


def planted(rng, shape, rank, noise, seen=0.5):
    truth = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))
    noisy = truth + noise * rng.standard_normal(shape)
    return truth, np.where(rng.random(shape) < seen, noisy, np.nan)


@pytest.mark.parametrize("shape", [(9, 5), (5, 9), (1, 4)])
@pytest.mark.parametrize("threshold", [0, 1.5, 100])
def test_thresholding_shrinks_the_singular_values(rng, shape, threshold):
    x = rng.standard_normal(shape)
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    expected = u * np.maximum(s - threshold, 0) @ vt
    assert_allclose(singular_value_threshold(x, threshold), expected, atol=1e-13)


def test_thresholding_refuses_bad_input():
    with pytest.raises(ValueError, match="threshold"):
        singular_value_threshold(np.eye(2), -1)
    with pytest.raises(ValueError, match="NaN"):
        singular_value_threshold([[1, np.nan]], 1)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("alpha", [None, 0.7, 4, 1000])
def test_the_fit_is_a_fixed_point_of_refilling_and_thresholding(rng, center, alpha):
    x = planted(rng, (40, 25), 3, 0.5)[1] + 1
    model = SoftImpute(alpha, center=center, tol=1e-7).fit(x)
    z = model.embedding_ @ model.components_
    residual = np.nan_to_num(x - model.mean_ - z)
    assert_allclose(singular_value_threshold(z + residual, model.alpha_), z, atol=2e-3)
    assert np.linalg.norm(residual, 2) <= model.alpha_ * (1 + 1e-5)
    assert_allclose(residual.sum(axis=0) if center else model.mean_, 0, atol=1e-3)
    values = np.linalg.svd(z, compute_uv=False)
    assert_allclose(values, np.pad(model.singular_values_, (0, 25 - model.rank_)), atol=1e-5)
    assert_allclose(model.transform(x), np.where(np.isnan(x), z + model.mean_, x), atol=1e-3)


def test_the_gap_bounds_the_distance_from_the_optimum(rng):
    x = planted(rng, (60, 50), 4, 1)[1]

    def objective(model):
        residual = x - model.mean_ - model.embedding_ @ model.components_
        return np.nansum(residual**2) / 2 + 3 * model.singular_values_.sum()

    rough, exact = (SoftImpute(3, tol=tol).fit(x) for tol in (0.03, 1e-7))
    assert 0 < 1 - objective(exact) / objective(rough) <= rough.dual_gap_ <= 0.03


def test_exact_data_is_recovered_with_its_rank_also_in_new_rows(rng):
    truth, x = planted(rng, (150, 80), 4, 0)
    means = 10 * rng.standard_normal(80)
    model = SoftImpute().fit(x[:120] + means)
    assert model.rank_ == 4
    assert_allclose(model.transform(x + means), truth + means, atol=2e-3)
    rows, columns = np.ogrid[:120, :80]
    assert_allclose(model.estimate(rows, columns), truth[:120] + means, atol=2e-3)


def test_noise_stays_out_of_the_fit(rng):
    truth, x = planted(rng, (200, 150), 3, 0.5)
    model = SoftImpute().fit(x)
    filled = model.transform(x)
    assert 3 <= model.rank_ <= 5
    assert np.std((filled - truth)[np.isnan(x)]) < 0.3
    assert_array_equal(filled[~np.isnan(x)], x[~np.isnan(x)])


def test_positions_are_checked(rng):
    model = SoftImpute().fit(rng.random((5, 4)))
    for rows, columns in (5, 0), (0, -1), (0.5, 0):
        with pytest.raises(ValueError, match="must hold integers"):
            model.estimate(rows, columns)


def test_an_empty_column_gets_the_overall_mean():
    filled = SoftImpute().fit_transform([[101, np.nan, 105], [101, np.nan, 105]])
    assert_allclose(filled[:, 1], 103)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_the_default_fills_real_tables_nearly_as_well_as_any_penalty(load):
    truth = load().data[:500]
    truth = truth / truth.std(axis=0) if load is load_wine else truth
    x = np.where(np.random.default_rng(0).random(truth.shape) < 0.8, truth, np.nan)
    model = SoftImpute().fit(x)
    others = [SoftImpute(share * model.alpha_, tol=0.03).fit(x) for share in (0.2, 0.5, 2)]
    error, *errors = (np.linalg.norm(each.transform(x) - truth) for each in [model, *others])
    assert error < 1.05 * min(errors)


def test_columns_of_few_ratings_get_shrunk_offsets():
    rng = np.random.default_rng(0)
    truth = 3 + rng.normal(0, 0.5, (100, 1)) + rng.normal(0, 0.3, 1000)
    i, j = np.nonzero(rng.random(truth.shape) < 0.03)
    x = scipy.sparse.csr_array((rng.normal(truth[i, j]), (i, j)), truth.shape)
    model = SoftImpute().fit(x)
    fitted = model.estimate(*np.ogrid[:100, :1000])
    assert np.std(fitted - truth) < 0.35  # free means are off by 0.8
    gaps = x.toarray() == 0
    assert_allclose(model.transform(x)[gaps], fitted[gaps], atol=0.01)
    x.data = 1e-150 * x.data + 1e-144
    moved = SoftImpute().fit(x).estimate(*np.ogrid[:100, :1000])
    assert_allclose((moved - 1e-144) * 1e150, fitted, atol=1e-4)


def test_a_float32_frame_stays_float32(rng):
    pandas = pytest.importorskip("pandas")
    x = pandas.DataFrame(planted(rng, (9, 5), 1, 0.1)[1], dtype=np.float32)
    assert SoftImpute().fit_transform(x).dtype == np.float32
