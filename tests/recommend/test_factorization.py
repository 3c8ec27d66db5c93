"""MatrixFactorization against its objective, planted matrices and MovieLens."""

import numpy as np
import pytest
from scipy.special import expit, huber
from sklearn.base import is_regressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import cross_val_score

from gramian.recommend import MatrixFactorization

LOSSES = {
    "squared": lambda s, y: (s - y) ** 2 / 2,
    "logistic": lambda s, y: np.logaddexp(0, -y * s),
    "hinge": lambda s, y: huber(1, np.maximum(1 - y * s, 0)),
    "squared_hinge": lambda s, y: np.maximum(1 - y * s, 0) ** 2,
}


def planted(rng, noise=0.0, shape=(60, 50)):
    """All pairs in random order, and the entries of a matrix of rank 2."""
    truth = rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1]))
    pairs = rng.permutation(np.argwhere(np.ones(shape)))
    return pairs, truth[*pairs.T] + noise * rng.normal(size=len(pairs))


def scores_of(m, pairs):
    users, items = pairs.T
    products = np.vecdot(m.user_factors_[users], m.item_factors_[items])
    return m.intercept_ + m.user_biases_[users] + m.item_biases_[items] + products


def objective(m, pairs, y):
    factors = np.sum(m.user_factors_**2) + np.sum(m.item_factors_**2)
    biases = np.sum(m.user_biases_**2) + np.sum(m.item_biases_**2)
    loss = LOSSES[m.loss](scores_of(m, pairs), y).sum()
    return loss + (m.alpha_ * factors + m.bias_alpha_ * biases) / 2


@pytest.mark.parametrize("biases", [True, False])
def test_a_planted_matrix_is_recovered_with_defaults(rng, biases):
    pairs, y = planted(rng)
    model = MatrixFactorization(2, biases=biases).fit(pairs[:1500], y[:1500])
    assert root_mean_squared_error(y[1500:], model.predict(pairs[1500:])) < 0.02
    assert biases or not (model.intercept_ or model.user_biases_.any() or model.item_biases_.any())


@pytest.mark.parametrize("loss", LOSSES)
def test_the_solvers_reach_the_same_objective(rng, loss):
    pairs, y = (part[:600] for part in planted(rng, 0.3, (30, 30)))
    y = y if loss == "squared" else np.sign(y)
    reached = []
    for solver in ("als", "cd", "gd", "sgd"):
        model = MatrixFactorization(4, loss=loss, alpha=4.0, solver=solver, tol=1e-5, max_iter=5000)
        reached.append(objective(model.fit(pairs, y), pairs, y))
        assert model.objective_history_[-1] == pytest.approx(reached[-1], rel=1e-2)
    assert max(reached) < min(reached) * 1.005


@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_predictions_follow_the_units(rng, unit, offset):
    pairs, y = planted(rng, 0.3)
    plain = MatrixFactorization(3).fit(pairs[:1500], y[:1500])
    scaled = MatrixFactorization(3).fit(pairs[:1500], unit * y[:1500] + offset)
    found = (scaled.predict(pairs) - offset) / unit
    np.testing.assert_allclose(found, plain.predict(pairs), atol=1e-5)
    np.testing.assert_array_equal(scaled.recommend(range(60)), plain.recommend(range(60)))
    new = [
        m.for_users(pairs[:400], v).predict(pairs)
        for m, v in [(plain, y[:400]), (scaled, unit * y[:400] + offset)]
    ]
    np.testing.assert_allclose((new[1] - offset) / unit, new[0], atol=1e-5)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
def test_labels_are_predicted_in_their_own_coding(rng, loss):
    pairs, y = planted(rng, 0.3)
    model = MatrixFactorization(2, loss=loss)
    shares = model.fit(pairs[:2000], y[:2000] > 0).predict(pairs)
    assert roc_auc_score(y[2000:] > 0, shares[2000:]) > 0.9
    if loss == "logistic":
        np.testing.assert_allclose(shares, expit(scores_of(model, pairs)))
    signed = model.fit(pairs[:2000], np.sign(y[:2000])).predict(pairs)
    np.testing.assert_allclose(signed, 2 * shares - 1)
    with pytest.raises(ValueError, match="only 0 and 1"):
        model.fit(pairs, y)


@pytest.mark.parametrize("loss", LOSSES)
def test_negative_sampling_learns_from_positives_alone(rng, loss):
    """Users see only items of their own parity."""
    pairs = np.argwhere(rng.random((200, 60)) < 0.5)
    pairs = pairs[pairs.sum(1) % 2 == 0]
    model = MatrixFactorization(2, loss=loss, n_negatives=3).fit(pairs)
    assert np.mean(model.recommend(range(200), 3) % 2 == np.arange(200)[:, None] % 2) > 0.95
    newcomer = model.for_users([("new", item) for item in range(1, 30, 2)])
    assert (newcomer.recommend("new", 3) % 2 == 1).all()
    with pytest.raises(ValueError, match="requires y"):
        model.set_params(n_negatives=0).fit(pairs)


def test_it_is_a_regressor(rng):
    assert is_regressor(MatrixFactorization())
    assert cross_val_score(MatrixFactorization(2), *planted(rng, 0.1), cv=3).min() > 0.95


def test_a_tenth_of_movielens(data_dir, rng):
    with np.load(data_dir / "ratings" / "movielens_latest_small.npz") as file:
        pairs, y = np.column_stack([file["user"], file["item"]]), file["rating"]
    held = rng.random(len(y)) < 0.1
    model = MatrixFactorization().fit(pairs[~held], y[~held])
    assert root_mean_squared_error(y[held], model.predict(pairs[held])) < 0.86


@pytest.mark.parametrize("size", [2, 3, 10, 1e4])
def test_large_biases_do_not_hide_the_factors(rng, size):
    pairs, y = planted(rng, noise=0.1)
    y += size * (np.sin(pairs[:, 0]) + np.cos(3 * pairs[:, 1]))
    model = MatrixFactorization(8).fit(pairs[:1500], y[:1500])
    assert root_mean_squared_error(y[1500:], model.predict(pairs[1500:])) < 0.16


def test_a_strong_factor_does_not_hide_weak_ones(rng):
    pairs, y = planted(rng, noise=0.1)
    y += 1e3 * np.sin(pairs[:, 0]) * np.cos(3 * pairs[:, 1])
    model = MatrixFactorization(8).fit(pairs[:1500], y[:1500])
    assert root_mean_squared_error(y[1500:], model.predict(pairs[1500:])) < 0.2


def test_only_an_automatic_bias_penalty_falls(rng):
    pairs = planted(rng)[0]
    y = np.sin(pairs[:, 0]) + np.cos(3 * pairs[:, 1])
    model = MatrixFactorization(2).fit(pairs[:1000], y[:1000])
    np.testing.assert_allclose(model.predict(pairs), y, atol=1e-4)
    assert MatrixFactorization(2, bias_alpha=3).fit(pairs, y).bias_alpha_ == 3


@pytest.mark.parametrize(("weight", "unit"), [(1e-300, 1), (1e300, 1), (1, 1e200), (1, 1e-200)])
def test_old_and_new_users_survive_any_scale(rng, weight, unit):
    pairs, y = planted(rng, noise=0.1)
    plain = MatrixFactorization(3).fit(pairs, y)
    scaled = MatrixFactorization(3).fit(pairs, y * unit, weight)
    new = plain.for_users(pairs, y), scaled.for_users(pairs, y * unit, weight)
    for a, b in [(plain, scaled), new]:
        np.testing.assert_allclose(b.predict(pairs) / unit, a.predict(pairs), atol=1e-6)


def test_one_class_and_masked_ratings_are_refused(rng):
    pairs, y = planted(rng)
    with pytest.raises(ValueError, match="n_negatives"):
        MatrixFactorization(loss="logistic").fit(pairs, np.ones(len(y)))
    with pytest.raises(ValueError, match="masked"):
        MatrixFactorization().fit(pairs, np.ma.masked_array(y, y > 1))


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_large_biases_do_not_hide_the_factors_of_labels(rng, loss):
    pairs, y = planted(rng, shape=(200, 150))
    biases = 5 * (np.sin(pairs[:, 0]) + np.cos(3 * pairs[:, 1]))
    labels = rng.random(len(y)) < expit(y + biases)
    model = MatrixFactorization(4, loss=loss).fit(pairs[:20_000], labels[:20_000])
    products = model.user_factors_ @ model.item_factors_.T
    assert products.std() > 0.1
    assert np.corrcoef(products[*pairs.T], y)[0, 1] > 0.6
