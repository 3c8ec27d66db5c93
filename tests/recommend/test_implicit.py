"""ImplicitALS against its dense objective, and on Last.fm."""

import numpy as np
import pytest
import scipy.sparse

from gramian.recommend import ImplicitALS


@pytest.fixture
def counts(rng):
    return rng.integers(1, 9, (30, 20)) * (rng.random((30, 20)) < 0.3)


@pytest.mark.parametrize("scaling", ["log", "linear"])
def test_the_fit_is_stationary(counts, scaling):
    model = ImplicitALS(3, alpha=2.0, confidence=1.5, scaling=scaling, tol=1e-13, max_iter=9999)
    model.fit(scipy.sparse.csr_array(counts))
    amounts = np.log2(1 + counts / np.median(counts[counts > 0])) if scaling == "log" else counts
    u, v, weights = model.user_factors_, model.item_factors_, 1 + 1.5 * amounts
    errors = u @ v.T - (counts > 0)
    np.testing.assert_allclose((weights * errors) @ v, -2 * u, atol=1e-4)
    np.testing.assert_allclose((weights * errors).T @ u, -2 * v, atol=1e-4)
    objective = np.sum(weights * errors**2) / 2 + np.sum(u**2) + np.sum(v**2)
    assert model.objective_history_[-1] == pytest.approx(objective)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_a_matrix_is_its_pairs(counts, form):
    pairs = np.argwhere(counts)
    clicks = pairs.repeat(counts[*pairs.T], 0)
    expected = ImplicitALS(3, alpha=1.0).fit(pairs, counts[*pairs.T]).item_factors_
    repeats = scipy.sparse.coo_matrix((np.ones(len(clicks), np.float32), clicks.T))
    for x in (repeats.asformat(form), clicks[::-1]):
        np.testing.assert_array_equal(ImplicitALS(3, alpha=1.0).fit(x).item_factors_, expected)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_unit_of_the_counts_changes_nothing(counts, unit):
    plain, scaled = (ImplicitALS(3).fit(scipy.sparse.csr_array(counts * c)) for c in (1, unit))
    pairs = np.argwhere(counts)
    np.testing.assert_allclose(scaled.predict(pairs), plain.predict(pairs), atol=1e-9)


def test_stored_zeros_are_unseen_and_empty_rows_are_unknown(counts):
    x = scipy.sparse.csr_array(counts)
    x.data[: x.indptr[1]] = 0
    model = ImplicitALS(3, alpha=1.0).fit(x)
    assert model.user_ids_.tolist() == list(range(30))
    np.testing.assert_array_equal(model.recommend(0, 20), model.recommend("nobody", 20))

    others = model.recommend(range(1, 30), 3)
    model.add_users(scipy.sparse.coo_array(([1], ([0], [4])), shape=x.shape))
    assert 4 not in model.recommend(0, 20)
    np.testing.assert_array_equal(model.recommend(range(1, 30), 3), others)


def test_defaults_find_the_structure_of_a_small_set(rng):
    """Users see only items of their own parity."""
    pairs = np.argwhere(rng.random((20, 16)) < 0.6)
    model = ImplicitALS(2).fit(pairs[pairs.sum(1) % 2 == 0])
    assert np.mean(model.recommend(range(20), 1)[:, 0] % 2 == np.arange(20) % 2) >= 0.9
    assert model.predict(pairs[pairs.sum(1) % 2 == 0]).mean() > 0.3


def test_bad_counts_are_refused(counts):
    x = scipy.sparse.csr_array(counts * 1.0)
    for arguments, message in [
        ((-x,), "Negative"),
        (([(0, 0)], [-1]), "Negative"),
        ((x * np.nan,), "NaN"),
        ((0 * x,), "above zero"),
        ((x, np.ones(30)), "y and sample_weight must be None"),
        ((counts,), "pair"),
        (([(0, 0)], [1e300], [1e300]), "so large"),
    ]:
        with pytest.raises(ValueError, match=message):
            ImplicitALS().fit(*arguments)


def test_the_score_is_precision_at_ten(counts):
    model = ImplicitALS(3, alpha=1.0).fit(scipy.sparse.csr_array(counts))
    ranked = model.recommend(0, 20)
    held = [(0, ranked[0]), (0, ranked[0]), (0, ranked[9]), (0, ranked[10]), (1, "unknown")]
    assert model.score(held) == 2 / 4


def test_precision_on_lastfm(data_dir, rng):
    with np.load(data_dir / "ratings" / "lastfm_2k.npz") as file:
        pairs, y = np.column_stack([file["user"], file["item"]]), file["rating"]
    held = rng.random(len(y)) < 0.2
    assert ImplicitALS().fit(pairs[~held], y[~held]).score(pairs[held]) > 0.2


def test_nothing_is_similar_to_an_item_that_nobody_chose(counts):
    counts[:, 4] = 0
    model = ImplicitALS(3).fit(scipy.sparse.csr_array(counts))
    assert not model.item_factors_[4].any()
    assert not len(model.similar_items(4))
    assert model.similar_items([3, 4], 2).mask.tolist() == [[False] * 2, [True] * 2]


def test_spare_factors_without_a_penalty_stay_finite():
    pairs = np.argwhere(np.ones((5, 4)))
    model = ImplicitALS(alpha=0).fit(pairs)
    np.testing.assert_allclose(model.for_users(pairs).predict(pairs), 1, atol=1e-3)
    np.testing.assert_allclose(model.predict(pairs), 1, atol=1e-3)


def test_new_users_follow_assigned_item_factors(counts, rng):
    pairs = np.argwhere(counts)
    model = ImplicitALS(3).fit(pairs)
    expected = model.for_users(pairs).predict(pairs)
    model.item_factors_ = model.item_factors_ @ np.linalg.qr(rng.normal(size=(3, 3))).Q
    np.testing.assert_allclose(model.for_users(pairs).predict(pairs), expected, atol=1e-8)


def test_misread_input_is_named(counts):
    pairs = np.argwhere(counts)
    with pytest.raises(ValueError, match="columns of a sparse X"):
        ImplicitALS(2).fit(pairs.astype(str)).for_users(scipy.sparse.csr_array(counts))
    with pytest.raises(ValueError, match="argwhere"):
        ImplicitALS(2).fit(counts)
    with pytest.raises(ValueError, match="rounds to zero"):
        ImplicitALS(2).fit(pairs, np.full(len(pairs), 1e-200), 1e-200)
