"""BregmanCoclustering against its objective, written out entry by entry."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from gramian.cluster import BregmanCoclustering


@pytest.fixture(params=["squared", "i-divergence"])
def divergence(request):
    return request.param


@pytest.fixture(params=["blocks", "marginals"])
def model(request, divergence):
    return BregmanCoclustering((4, 3), divergence=divergence, basis=request.param, random_state=0)


@pytest.fixture(params=[np.asarray, scipy.sparse.csr_array])
def form(request):
    return request.param


def row_losses(model, x, means, rows, columns):
    """The loss of each row in each row cluster."""
    losses = []
    column_levels = (means * np.bincount(rows)[:, None]).sum(0)[columns] / len(rows)
    for block in means[:, columns]:
        guess = np.broadcast_to(block, x.shape)
        if model.basis == "marginals" and model.divergence == "squared":
            guess = guess + (x.mean(1)[:, None] - block.mean()) + (x.mean(0) - column_levels)
        elif model.basis == "marginals":
            guess = guess * (x.mean(1)[:, None] / block.mean()) * (x.mean(0) / column_levels)
        is_squared = model.divergence == "squared"
        losses.append(((x - guess) ** 2 if is_squared else scipy.special.kl_div(x, guess)).sum(1))
    return np.transpose(losses)


def test_no_row_or_column_would_rather_move(model, form, rng):
    x = rng.poisson(rng.gamma(2, size=(90, 1)) * rng.gamma(2, size=40)) * 1.0
    x[5] = x[:, 7] = 0
    model.set_params(tol=0).fit(form(x))
    rows, columns, means = model.row_labels_, model.column_labels_, model.block_means_
    assert_allclose(
        means.ravel(), [model.get_submatrix(b, x).mean() for b in range(12)], atol=1e-12
    )
    for side in (x, means, rows, columns), (x.T, means.T, columns, rows):
        losses = row_losses(model, *side)
        own = losses[np.arange(len(losses)), side[2]]
        assert_allclose(own.sum(), model.objective_, rtol=1e-10)
        assert_allclose(own, losses.min(1), atol=1e-9)


def test_planted_blocks_are_recovered(model, form, rng):
    rows, columns = rng.integers(4, size=240), rng.integers(3, size=150)
    rates = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [3, 3, 0.2]])[rows][:, columns]
    levels = rng.uniform(0.5, 3, (240, 1)) * (model.basis == "marginals")
    if model.divergence == "squared":
        x = rates + rng.normal(size=rates.shape) + 10 * levels
    else:
        x = rng.poisson(rates * (1 + 3 * levels))
    model.fit(form(x))
    assert adjusted_rand_score(rows, model.row_labels_) == 1
    assert adjusted_rand_score(columns, model.column_labels_) == 1


@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_units_and_offsets_change_nothing(model, form, unit, offset, rng):
    x, is_squared = rng.gamma(1, size=(60, 30)), model.divergence == "squared"
    rows, objective = model.fit(x).row_labels_, model.objective_
    model.fit(form(x * unit + offset * is_squared))
    assert_array_equal(model.row_labels_, rows)
    assert_allclose(model.objective_, objective * unit ** (1 + is_squared), rtol=1e-5)


def test_a_wild_entry_does_not_stop_the_fit_early(model, rng):
    x = rng.poisson(2, (150, 80)) * 1.0
    x[0, 0] = 1e6
    usual = model.fit(x).objective_
    assert usual < 1.001 * model.set_params(tol=0).fit(x).objective_


@pytest.mark.parametrize("value", [0.0, 2.0])
def test_a_constant_matrix_has_one_block(model, form, value):
    with pytest.warns(ConvergenceWarning, match="too few distinct"):
        model.fit(form(np.full((9, 6), value)))
    assert model.objective_ < 1e-12
    assert np.isfinite(model.block_means_).all()


def test_the_i_divergence_refuses_negative_entries(form):
    with pytest.raises(ValueError, match="Negative values"):
        BregmanCoclustering(1, divergence="i-divergence").fit(form([[1.0, -1]]))


@pytest.mark.parametrize("n_clusters", [(2,), (2, 0), (2, 1.5), (2, 9), 9])
def test_bad_counts_are_refused(n_clusters):
    with pytest.raises(ValueError, match="n_clusters"):
        BregmanCoclustering(n_clusters).fit(np.eye(5))
