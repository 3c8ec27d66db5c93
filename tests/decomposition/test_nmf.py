"""NMF reaches stationary points of the stated objective, and lower ones than scikit-learn's."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.sparse
import scipy.special
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal

from gramian.decomposition import NMF, non_negative_factorization

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

METHODS = [(solver, beta) for solver in ("cd", "mu", "newton") for beta in (2, 1)]
ALL_METHODS = [*METHODS, ("mu", 0), ("mu", 0.5), ("mu", 1.5), ("mu", 3)]


def divergence(x, s, beta):
    x, s = x[~np.isnan(x)], s[~np.isnan(x)]
    if beta == 1:
        return scipy.special.kl_div(x, s).sum()
    if beta == 0:
        return (x / s - np.log(x / s) - 1).sum()
    return (x**beta + (beta - 1) * s**beta - beta * x * s ** (beta - 1)).sum() / beta / (beta - 1)


def assert_stationary(x, w, h, beta, solver, l1=0.0, l2=0.0):
    """Multiplicative steps are slow to revive an entry, so a few may still want to rise."""
    s, seen = w @ h + 1e-30, ~np.isnan(x)
    push = (seen * s ** (beta - 1)) @ h.T + l1 + l2 * w
    gradient = push - (np.nan_to_num(x) * s ** (beta - 2)) @ h.T
    assert np.abs(w * gradient).sum() < 1e-3 * (w * push).sum()
    assert -gradient.min() < (5e-2 if solver == "mu" else 1e-3) * push.max()


def counts(rng, shape=(53, 31), rank=3):
    return rng.poisson(rng.gamma(1, 1, (shape[0], rank)) @ rng.gamma(1, 1, (rank, shape[1]))) * 1.0


@pytest.mark.parametrize("form", ["dense", "sparse", "gaps", "sparse with gaps"])
@pytest.mark.parametrize("alpha", [0.0, 0.01])
@pytest.mark.parametrize(("solver", "beta"), ALL_METHODS)
def test_the_fit_is_stationary_and_reports_its_error(rng, solver, beta, alpha, form):
    x = counts(rng) + (beta < 1)
    if "gaps" in form:
        x[rng.random(x.shape) < 0.2] = np.nan
    model = NMF(3, solver=solver, beta_loss=beta, tol=1e-8, max_iter=2000)
    model.set_params(alpha_W=alpha, alpha_H=2 * alpha, l1_ratio=0.25)
    w = model.fit_transform(scipy.sparse.csr_array(x) if "sparse" in form else x)
    h = model.components_
    assert min(w.min(), h.min()) >= 0
    on_w, on_h = alpha * x.shape[1], 2 * alpha * x.shape[0]
    assert_stationary(x, w, h, beta, solver, on_w / 4, on_w * 3 / 4)
    assert_stationary(x.T, h.T, w.T, beta, solver, on_h / 4, on_h * 3 / 4)
    assert_allclose(model.reconstruction_err_**2 / 2, divergence(x, w @ h, beta), rtol=1e-9)


@pytest.mark.parametrize("shape", [(3000, 10), (10, 3000), (300, 290)])
@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize("beta", [1, 2])
def test_a_multiplicative_step_gains_as_much_as_scikit_learns(rng, order, shape, density, beta):
    x = np.asarray((1 + counts(rng, shape)) * (rng.random(shape) < density), order=order)
    w, h = 1 + rng.random((shape[0], 9)), 1 + rng.random((9, shape[1]))
    options = {"init": "custom", "solver": "mu", "beta_loss": beta, "tol": 0}
    found = non_negative_factorization(x, w, h, max_iter=1, **options)
    peers = sklearn.decomposition.non_negative_factorization(x, w, h, max_iter=1, **options)
    ours, theirs = (divergence(x, a @ b, beta) for a, b, _ in (found, peers))
    assert ours <= theirs * (1 + 1e-9)
    if beta == 1:
        assert_allclose(found[1], peers[1], atol=1e-12)


@pytest.mark.parametrize(("solver", "beta"), METHODS)
def test_planted_factors_are_recovered(rng, solver, beta):
    w, h = (rng.random(s) * (rng.random(s) < 0.4) for s in ((120, 4), (4, 90)))
    found = NMF(4, solver=solver, beta_loss=beta).fit(w @ h).components_
    cosines = (found @ h.T) / np.outer(np.linalg.norm(found, axis=1), np.linalg.norm(h, axis=1))
    assert cosines.max(0).min() > 0.9999


@pytest.mark.parametrize(("solver", "beta"), ALL_METHODS)
def test_a_gap_is_filled(solver, beta):
    x = np.outer([1.0, 2, 3], [1, 2, 4])
    x[2, 2] = np.nan
    model = NMF(1, solver=solver, beta_loss=beta)
    assert_allclose(model.inverse_transform(model.fit_transform(x))[2, 2], 12, rtol=1e-4)
    assert_allclose(
        model.inverse_transform(model.transform([[np.nan, 10, np.nan]])), [[5, 10, 20]], 1e-4
    )


@pytest.mark.parametrize("unit", [1e-300, 1e-100, 1e-6, 1e6, 1e100, 1e300])
@pytest.mark.parametrize(("solver", "beta"), METHODS)
def test_units_do_not_matter(rng, solver, beta, unit):
    x = counts(rng)
    plain, scaled = (NMF(3, solver=solver, beta_loss=beta) for _ in range(2))
    assert_allclose(scaled.fit_transform(x * unit) / unit**0.5, plain.fit_transform(x), atol=1e-6)
    assert scaled.n_iter_ == plain.n_iter_
    assert_allclose(scaled.reconstruction_err_, plain.reconstruction_err_ * unit ** (beta / 2))
    assert_allclose(plain.transform(x * unit) / unit, plain.transform(x), atol=1e-6)


def test_penalties_keep_their_meaning_in_extreme_units(rng):
    x = counts(rng)
    for l1_ratio, power in ((0, 1), (1, 1.5)):
        expected = NMF(3, alpha_W=0.05, l1_ratio=l1_ratio).fit_transform(x)
        model = NMF(3, alpha_W=0.05 * 1e60**power, l1_ratio=l1_ratio)
        assert_allclose(model.fit_transform(x * 1e60) / 1e30, expected, atol=1e-6)


def test_large_units_do_not_stop_the_fit_early(rng):
    x = rng.random((50, 20)) * 1e6
    assert NMF(5).fit(x).reconstruction_err_ / np.linalg.norm(x) < 0.361


def noisy(rng):
    return rng.random((80, 4)) @ rng.random((4, 30)) + 0.1 * rng.random((80, 30))


@pytest.mark.parametrize("beta", [1, 2])
def test_a_wild_entry_takes_one_component_and_leaves_the_rest(rng, beta):
    x = noisy(rng)
    expected = NMF(4, beta_loss=beta).fit(x).reconstruction_err_
    x[0, 0] = 1e9
    assert NMF(5, beta_loss=beta).fit(x).reconstruction_err_ < 1.01 * expected


def test_an_offset_does_not_stop_the_fit_early(rng):
    x = noisy(rng)
    assert NMF(5).fit(x + 1e4).reconstruction_err_ < 1.01 * NMF(4).fit(x).reconstruction_err_


@pytest.mark.parametrize("seed", range(4))
def test_no_component_is_wasted(seed):
    blocks = scipy.linalg.block_diag(*(np.full((5, 4), 10.0**i) for i in range(5)))
    for x, count in (np.eye(12), 12), (blocks, 5):
        assert NMF(count, random_state=seed).fit(x).reconstruction_err_ < 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_spare_components_keep_a_moderate_size(seed):
    x = (rng := np.random.default_rng(seed)).random((80, 4)) @ rng.random((4, 30))
    assert NMF(8, tol=0.1, max_iter=30).fit(x).components_.max() < 1e3
    assert NMF(8, solver="mu", beta_loss=1).fit(x).reconstruction_err_ < 0.5


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_dependent_components_transform_without_a_warning(rng):
    x = rng.random((6, 5))
    model = NMF(9, random_state=0).fit(x)
    assert_allclose(model.inverse_transform(model.transform(x)), x, atol=1e-6)


def test_a_close_fit_reports_its_small_error(rng):
    x = 1.7e9 + rng.random((60, 12))
    model = NMF(1)
    w = model.fit_transform(x)
    assert_allclose(model.reconstruction_err_, np.linalg.norm(x - w @ model.components_), rtol=1e-4)
    assert_allclose(model.reconstruction_err_, np.linalg.norm(np.linalg.svd(x)[1][1:]), rtol=1e-4)


@pytest.mark.parametrize("spread", [1, 1e-3])
@pytest.mark.parametrize("count", [5, 13])
def test_transform_is_nonnegative_least_squares(rng, spread, count):
    h = 1 - spread + spread * rng.random((count, 11))
    x = rng.random((70, count)) @ h + 0.2 * spread * rng.random((70, 11))
    w = non_negative_factorization(x, H=h, update_H=False)[0]
    best = [scipy.optimize.nnls(h.T, row)[1] for row in x]
    assert_allclose(np.linalg.norm(x - w @ h, axis=1), best, rtol=1e-4, atol=1e-5 * spread)


@pytest.mark.parametrize("solver", ["cd", "mu", "newton"])
def test_transform_minimizes_the_i_divergence(rng, solver):
    x = counts(rng)
    model = NMF(3, solver=solver, beta_loss=1).fit(x[:30])
    assert_stationary(x[30:], model.transform(x[30:]), model.components_, 1, "cd")


@pytest.mark.parametrize("count", [2, 9])
@pytest.mark.parametrize(("solver", "beta"), [*METHODS, ("mu", 0.5)])
@pytest.mark.parametrize("blank", [0, np.nan])
def test_empty_rows_and_spare_components_stay_finite(rng, solver, beta, count, blank):
    x = counts(rng, (20, 6))
    x[3] = x[:, 2] = blank
    model = NMF(count, solver=solver, beta_loss=beta, random_state=0)
    w = model.fit_transform(x)
    assert np.isfinite([*w.flat, *model.components_.flat, model.reconstruction_err_]).all()
    assert_allclose(w[3], 0, atol=1e-9)
    assert_allclose(model.components_[:, 2], 0, atol=1e-9)
    assert model.transform(np.ones((2, 6))).max() < 1e3
    assert_array_equal(model.fit_transform(np.zeros((4, 3))), 0)


@pytest.mark.parametrize("init", ["nndsvd", "nndsvda", "nndsvdar", "random"])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("beta", [1, 2])
def test_every_start_leads_to_the_minimum(rng, init, shuffle, beta):
    x = counts(rng)
    best = NMF(3, beta_loss=beta, tol=1e-7).fit(x).reconstruction_err_
    model = NMF(3, init=init, shuffle=shuffle, beta_loss=beta, random_state=1)
    assert_allclose(model.fit(x).reconstruction_err_, best, rtol=1e-4)


def test_itakura_saito_fits_quiet_columns_as_well_as_loud_ones(rng):
    power = rng.gamma(0.3, 1, (150, 4)) @ rng.gamma(0.3, 1, (4, 80)) * np.logspace(0, -9, 80)
    x = power * rng.exponential(1, power.shape)
    model = NMF(4, solver="mu", beta_loss="itakura-saito").fit(x)
    assert model.reconstruction_err_**2 / 2 < divergence(x, power, 0)


@pytest.mark.parametrize("count", [1, 8, 19, 50])
def test_sparse_and_dense_products_agree_at_any_width(rng, count):
    x, h = counts(rng, (140, 60)), rng.random((count, 60))
    dense, sparse = (
        non_negative_factorization(form(x), H=h, update_H=False)[0]
        for form in (np.asarray, scipy.sparse.csr_array)
    )
    assert_allclose(sparse, dense, atol=1e-5)


def test_multiplicative_steps_keep_given_zeros(rng):
    w, h = rng.random((53, 3)), rng.random((3, 31)) * (rng.random((3, 31)) < 0.8)
    found = NMF(init="custom", solver="mu").fit(counts(rng), W=w, H=h).components_
    assert_array_equal(found == 0, h == 0)


@pytest.mark.parametrize("options", [{}, {"solver": "mu", "beta_loss": 1}])
def test_text_is_fitted_as_closely_as_by_scikit_learn(data_dir, options):
    x = scipy.sparse.load_npz(data_dir / "tabular" / "sms_spam.npz")[:1500]
    peer = sklearn.decomposition.NMF(6, random_state=0, **options).fit(x)
    assert NMF(6, **options).fit(x).reconstruction_err_ <= peer.reconstruction_err_ * 1.001
