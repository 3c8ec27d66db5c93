import numpy as np
import pytest

import gramian
from gramian._lowrank import SOLVERS, Entries, Watch, complete


def planted(noise, shape=(90, 70), rank=3, share=0.5):
    g = np.random.default_rng(0)
    matrix = g.normal(size=(shape[0], rank)) @ g.normal(size=(rank, shape[1]))
    rows, columns = np.nonzero(g.random(shape) < share)
    values = matrix[rows, columns] + noise * g.normal(size=len(rows))
    return matrix, Entries(rows, columns, values, None, shape)


def filled(model):
    return model.left @ model.right.T + model.left_bias[:, None] + model.right_bias + model.offset


def test_the_factors_meet_the_conditions_of_the_nuclear_norm():
    _, x = planted(1.0)
    model = complete(x, 20, Watch(1e-13, 2000), alpha=12.0, bias_alpha=2.0)
    residuals = np.zeros(x.shape)
    residuals[x.rows, x.columns] = x.values - model.scores(x.rows, x.columns)
    np.testing.assert_allclose(residuals @ model.right, 12 * model.left, atol=1e-3)
    np.testing.assert_allclose(residuals.sum(axis=1), 2 * model.left_bias, atol=1e-3)
    assert abs(residuals.sum()) < 1e-3
    assert np.linalg.norm(residuals, 2) == pytest.approx(12, 1e-4)


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge", "squared_hinge"])
def test_solvers_reach_the_same_objective(loss):
    _, x = planted(1.0)
    if loss != "squared":
        x = x.with_values(np.sign(x.values), None)
    ends = {}
    for solver in SOLVERS:
        watch = Watch(1e-5, 1000)
        complete(x, 8, watch, loss=loss, solver=solver, alpha=4.0)
        assert watch.outcome == "converged"
        ends[solver] = watch.history[-1]
    assert max(ends.values()) < 1.003 * min(ends.values()), ends


@pytest.mark.parametrize(("noise", "error"), [(0, 1e-5), (0.1, 0.1), (1, 0.75), (10, 2.0)])
def test_the_automatic_alpha_suits_any_noise(noise, error):
    matrix, x = planted(noise)
    model = complete(x, 15, Watch(1e-3, 200), bias_alpha=np.inf)
    assert np.sqrt(np.mean((filled(model) - matrix) ** 2)) < error


@pytest.mark.parametrize("alpha", [None, 0.0])
@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e200, 0), (1, 1.7e9)])
def test_units_do_not_matter(alpha, unit, origin):
    _, x = planted(0.3)
    plain = complete(x, 3, Watch(1e-6, 200), alpha=alpha)
    moved = complete(
        x.with_values(unit * x.values + origin, None), 3, Watch(1e-6, 200), alpha=alpha
    )
    np.testing.assert_allclose((filled(moved) - origin) / unit, filled(plain), atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_threads_do_not_change_a_bit(solver):
    _, x = planted(1.0, shape=(400, 300))
    fits, before = [], gramian.get_num_threads()
    try:
        for threads in (1, 3):
            gramian.set_num_threads(threads)
            fits.append(filled(complete(x, 12, Watch(1e-3, 3), solver=solver, alpha=15.0)))
    finally:
        gramian.set_num_threads(before)
    np.testing.assert_array_equal(*fits)


def test_folding_in_a_known_row_gives_its_factors():
    _, x = planted(0.5)
    model = complete(x, 4, Watch(1e-13, 2000), alpha=3.0)
    factors, biases = model.fold_in(x)
    np.testing.assert_allclose(factors, model.left, atol=1e-4)
    np.testing.assert_allclose(biases, model.left_bias, atol=1e-4)
