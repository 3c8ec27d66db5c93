"""SharedFactorization, SymmetricFactorization and GloVe, against their objectives."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit

from gramian.decomposition import GloVe, SharedFactorization, SymmetricFactorization

AB, AC, BC = ("a", "b"), ("a", "c"), ("b", "c")


def holed(rng, x, seen=0.5):
    return np.where(rng.random(x.shape) < seen, x, np.nan)


def everywhere(x):
    return np.ogrid[: x.shape[0], : x.shape[1]]


@pytest.fixture
def products(rng):
    factors = {kind: rng.standard_normal((n, 2)) for kind, n in [("a", 70), ("b", 50), ("c", 40)]}
    return {key: factors[key[0]] @ factors[key[1]].T for key in (AB, AC, BC)}


@pytest.mark.parametrize("keys", [(AB, AC), (AB, AC, BC)], ids=["chain", "cycle"])
def test_shared_factors_are_stationary_under_each_loss_and_weight(rng, products, keys):
    x = {key: holed(rng, products[key] + rng.standard_normal(products[key].shape)) for key in keys}
    x[AC] = np.heaviside(x[AC], 0)
    model = SharedFactorization(2, loss={AC: "logistic"}, weights={AC: 2}, alpha=4, tol=1e-12)
    gradients = {kind: 4 * factor for kind, factor in model.fit(x).factors_.items()}
    for key in keys:
        weight, unit = 2 if key == AC else 1, model.scales_[key]
        slopes = weight * np.nan_to_num(model.estimate(key, *everywhere(x[key])) - x[key]) / unit
        gradients[key[0]] += slopes @ model.factors_[key[1]]
        gradients[key[1]] += slopes.T @ model.factors_[key[0]]
        pull = min(3 * weight, 4) * model.biases_[key][0] / unit
        assert_allclose(slopes.sum(axis=1), -pull, atol=1e-3)
    for gradient in gradients.values():
        assert_allclose(gradient, 0, atol=1e-3)


@pytest.mark.parametrize("alpha", [None, 0])
def test_one_matrix_fills_the_empty_rows_of_another_in_any_units(rng, products, alpha):
    x = {AB: holed(rng, products[AB]), AC: 1e100 * holed(rng, products[AC] + 5)}
    x[AB][:5] = np.nan
    found = SharedFactorization(2, alpha=alpha).fit(x).estimate(AB, *everywhere(x[AB]))
    assert_allclose(found[5:], products[AB][5:], atol=0.02)
    assert np.std(found[:5] - products[AB][:5]) < 0.3 * products[AB].std()


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
def test_signs_are_recovered(rng, products, loss):
    model = SharedFactorization(3, loss=loss).fit({AB: holed(rng, np.sign(products[AB]))})
    found = model.estimate(AB, *everywhere(products[AB]))
    chances = found if loss == "logistic" else expit(found)
    assert np.mean((chances > 0.5) == (products[AB] > 0)) > 0.93


@pytest.mark.parametrize(
    ("x", "settings", "message"),
    [
        (np.eye(2), {}, "dict of matrices"),
        ({AB: np.eye(2), AC: np.eye(3)}, {}, "has 3 of 'a'"),
        ({("a", "a"): np.eye(2)}, {}, "to itself"),
        ({AB: [[np.nan]]}, {}, "no observed entry"),
        ({AB: 2 * np.eye(2)}, {"loss": "logistic"}, "needs entries of 1"),
        ({AB: np.eye(2)}, {"loss": {AC: "logistic"}}, "not among the matrices"),
        ({AB: np.eye(2)}, {"loss": {AB: "cubic"}}, "not 'cubic'"),
        ({AB: np.eye(2)}, {"weights": {AB: -1}}, "positive number"),
    ],
)
def test_shared_errors_name_the_cause(x, settings, message):
    with pytest.raises(ValueError, match=message):
        SharedFactorization(**settings).fit(x)


@pytest.mark.parametrize(("rank", "alpha"), [(3, 0), (6, None)])
def test_similarities_are_recovered_from_part_of_a_triangle(rng, rank, alpha):
    u = rng.standard_normal((80, 3))
    x = holed(rng, u @ u.T)
    x[np.tril_indices(80)] = np.nan
    found = SymmetricFactorization(rank, alpha=alpha).fit_transform(x)
    assert_allclose(found @ found.T, u @ u.T, atol=0.01)


def test_a_whole_matrix_has_the_eigenvalues_of_its_symmetric_part_shrunk(rng):
    x = rng.standard_normal((12, 12))
    values, vectors = np.linalg.eigh(x + x.T)
    found = SymmetricFactorization(12, alpha=0.5, tol=1e-13).fit_transform(x)
    assert_allclose(
        found @ found.T, vectors * np.maximum(values / 2 - 0.5, 0) @ vectors.T, atol=1e-4
    )


def test_glove_is_stationary_for_its_weights(rng, products):
    counts = rng.poisson(3 * np.exp(products[AB] / 2))
    model = GloVe(2, max_count=10, alpha=0.5, tol=1e-13).fit(scipy.sparse.csr_array(counts))
    errors = np.log(model.estimate(*everywhere(counts)) / np.maximum(counts, 1))
    slopes = np.minimum(counts / 10, 1) ** 0.75 * errors
    assert_allclose(slopes @ model.context_vectors_, -0.5 * model.word_vectors_, atol=1e-4)
    assert_allclose(slopes.T @ model.word_vectors_, -0.5 * model.context_vectors_, atol=1e-4)
    assert_allclose(slopes.sum(axis=1), 0, atol=1e-4)
    assert_allclose(model.transform(counts), model.word_vectors_, atol=1e-4)


def test_glove_recovers_planted_counts(rng, products):
    counts = 50 * np.exp(products[AB] / 2 + rng.standard_normal(50))
    model = GloVe(4).fit(counts * (rng.random(counts.shape) < 0.6))
    assert_allclose(model.estimate(*everywhere(counts)), counts, rtol=0.05)


def test_glove_refuses_what_is_no_count():
    with pytest.raises(ValueError, match="count of -2"):
        GloVe().fit([[1, -2]])
    with pytest.raises(ValueError, match="no positive count"):
        GloVe().fit([[0, 0]])


def test_a_slight_matrix_leaves_the_others_their_penalty(rng, products):
    noisy = holed(rng, products[AB] + rng.standard_normal(products[AB].shape))
    alone = SharedFactorization().fit({AB: noisy})
    joint = SharedFactorization(weights={AC: 1e-6}).fit({AB: noisy, AC: products[AC]})
    assert 0.4 < joint.alpha_ / alone.alpha_ < 2.5


def test_a_matrix_of_one_outcome_is_refused():
    with pytest.raises(ValueError, match="both outcomes"):
        SharedFactorization(loss="logistic").fit({AB: scipy.sparse.eye_array(5, format="csr")})


def test_frames_in_different_orders_are_refused(products):
    ab, ac = pd.DataFrame(products[AB]), pd.DataFrame(products[AC])
    with pytest.raises(ValueError, match="'a' in another order"):
        SharedFactorization().fit({AB: ab, AC: ac[::-1]})
    with pytest.raises(ValueError, match="different orders"):
        SymmetricFactorization().fit(ab.corr()[::-1])


def test_a_large_component_does_not_hide_the_small_ones():
    rng = np.random.default_rng(0)
    u = rng.standard_normal((80, 3))
    truth = u @ u.T + 1e4
    model = SymmetricFactorization().fit(holed(rng, truth, 0.3))
    assert_allclose(model.estimate(*everywhere(truth)), truth, atol=0.05)
