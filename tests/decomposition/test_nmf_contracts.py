"""NMF is a scikit-learn estimator, blind to the data's form, and clear about what it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian.decomposition import NMF, non_negative_factorization


@pytest.fixture
def x(rng):
    return rng.poisson(rng.gamma(0.5, 1, (40, 3)) @ rng.gamma(0.5, 1, (3, 17))) * 1.0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([NMF(), NMF(2, beta_loss="kullback-leibler")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def repeated_entries(x):
    half = scipy.sparse.coo_array(x / 2)
    return scipy.sparse.coo_array((np.tile(half.data, 2), np.tile(half.coords, 2)), x.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
    "broadcast": lambda x: np.broadcast_to(x, x.shape),
    "swapped": lambda x: x.astype(">f8"),
    "uint8": lambda x: x.astype("u1"),
    "float32": lambda x: x.astype("f4"),
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "csr": scipy.sparse.csr_matrix,
    "csr of integers": lambda x: scipy.sparse.csr_array(x.astype(int)),
    "csc": scipy.sparse.csc_array,
    "repeated": repeated_entries,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [{}, {"beta_loss": 1}, {"beta_loss": 1, "solver": "mu"}])
def test_the_form_of_the_data_does_not_matter(x, form, options):
    plain, model, given = NMF(3, **options), NMF(3, **options), FORMS[form](x)
    w = model.fit_transform(given)
    assert w.dtype == model.components_.dtype == (np.float32 if form == "float32" else np.float64)
    assert_allclose(w, plain.fit_transform(x), atol=1e-5)
    assert_allclose(model.transform(given), plain.transform(x), atol=1e-5)


@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize(("solver", "beta"), [("cd", 2), ("newton", 2), ("cd", 1), ("mu", 1)])
def test_threads_change_no_bit(rng, solver, beta, density):
    x = rng.random((2100, 130)) * (rng.random((2100, 130)) < density)
    model = NMF(9, solver=solver, beta_loss=beta, tol=0, max_iter=3)
    with threadpool_limits(1):
        alone = model.fit_transform(x)
    with threadpool_limits(5):
        assert_array_equal(model.fit_transform(x), alone)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda x: x - 1, {}, "Negative values in data passed to NMF"),
        (lambda x: scipy.sparse.csr_array(-x), {}, "Negative values in data passed to NMF"),
        (lambda x: np.where(x > 3, np.inf, x), {}, "infinity"),
        (lambda x: x * np.nan, {}, "Every entry of X is NaN"),
        (np.asarray, {"beta_loss": 1.5}, "solver 'cd' does not handle beta_loss = 1.5"),
        (np.asarray, {"beta_loss": 0, "solver": "mu"}, "contains zeros"),
        (scipy.sparse.csr_array, {"beta_loss": 0, "solver": "mu"}, "contains zeros"),
        (np.asarray, {"n_components": 18, "init": "nndsvd"}, "can only be used when"),
        (np.asarray, {"init": "custom"}, "input H"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(x, spoil, options, message):
    model = NMF(3).fit(x[:, :5])
    before = model.components_
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(spoil(x))
    assert model.components_ is before
    assert model.n_features_in_ == 5


@pytest.mark.parametrize(
    ("w", "h", "message"),
    [
        (np.ones((39, 2)), np.ones((2, 17)), r"first dimension passed to NMF \(input W\)"),
        (np.ones((40, 3)), np.ones((2, 17)), r"second dimension passed to NMF \(input W\)"),
        (np.ones((40, 2)), -np.ones((2, 17)), r"Negative values .* \(input H\)"),
        (np.zeros((40, 2)), np.ones((2, 17)), "full of zeros"),
    ],
)
def test_bad_factors_are_refused(x, w, h, message):
    with pytest.raises(ValueError, match=message):
        non_negative_factorization(x, w, h, init="custom")


def test_tampered_components_are_refused(x):
    model = NMF(3).fit(x)
    for components in (np.ones((3, 16)), np.full((3, 17), np.nan), np.ones(17)):
        model.components_ = components
        with pytest.raises(ValueError, match=r"does not fit|components_"):
            model.transform(x)


def test_given_factors_are_not_changed(x):
    w, h = np.ones((40, 1)), np.ones((1, 17))
    non_negative_factorization(x, w, h, init="custom")
    assert_array_equal(non_negative_factorization(x, H=3 * h, update_H=False)[1], 3)
    assert w.min() == w.max() == h.min() == h.max() == 1


def test_warnings(x):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        NMF(3, max_iter=2).fit(x)
    with pytest.warns(RuntimeWarning, match="ignored"):
        NMF(3).fit(x, H=np.ones((3, 17)))
    with pytest.warns(UserWarning, match="cannot update zeros"):
        NMF(3, solver="mu", init="nndsvd").fit(x)


def test_no_tolerance_runs_every_iteration_under_a_progress_bar(x, capsys):
    assert NMF(3, tol=0, max_iter=77, verbose=1).fit(x).n_iter_ == 77
    assert "77it" in capsys.readouterr().err


def test_pickles_use_the_public_path(x):
    model = NMF(3).fit(x)
    assert b"_nmf" not in pickle.dumps(model)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(x), model.transform(x))
