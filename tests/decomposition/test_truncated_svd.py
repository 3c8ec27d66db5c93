"""TruncatedSVD gives scikit-learn's converged answer, or a sketch as good as scikit-learn's."""

import numpy as np
import pytest
import scipy.sparse
import sklearn.decomposition
from numpy.testing import assert_allclose

from gramian.decomposition import TruncatedSVD
from gramian.iterative._truncated import randomized_triplets


@pytest.mark.parametrize(
    ("shape", "density", "form", "method"),
    [
        ((300, 20), 0.3, "toarray", "covariance"),
        ((300, 20), 0.3, "tocsr", "covariance"),
        ((20, 300), 0.3, "toarray", "row-gram"),
        ((20, 300), 0.3, "tocsc", "row-gram"),
        ((1200, 1500), 0.005, "tocoo", "lanczos"),
    ],
)
def test_results_are_scikit_learns(shape, density, form, method, rng):
    x = getattr(scipy.sparse.random_array(shape, density=density, rng=rng), form)()
    ours = TruncatedSVD(4, algorithm="arpack")
    theirs = sklearn.decomposition.TruncatedSVD(4, algorithm="arpack", random_state=0)
    scores = ours.fit_transform(x)
    assert ours.solver_ == method
    assert_allclose(scores, theirs.fit_transform(x), atol=1e-8)
    for name in (
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
    ):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8)


@pytest.mark.parametrize("shape", [(300, 5), (6, 50)])
def test_a_large_mean_hides_no_component(shape, rng):
    x = rng.standard_normal(shape) + 1e7
    svd = TruncatedSVD(4).fit(x)
    assert_allclose(svd.singular_values_, np.linalg.svd(x, compute_uv=False)[:4], rtol=1e-7)
    assert_allclose(svd.explained_variance_, ((x - 1e7) @ svd.components_.T).var(0), rtol=1e-6)


@pytest.mark.parametrize("shape", [(1000, 900), (900, 1000)])
def test_a_sketch_is_as_good_as_scikit_learns(shape, rng):
    x = rng.standard_normal(shape)
    ours = TruncatedSVD(5, n_iter=2).fit(x)
    theirs = sklearn.decomposition.TruncatedSVD(5, n_iter=2, random_state=0).fit(x)
    assert ours.solver_ == "randomized"
    assert ours.explained_variance_.sum() > 0.99 * theirs.explained_variance_.sum()
    assert_allclose(ours.explained_variance_, ours.transform(x).var(0))
    assert (ours.components_.argmax(1) == np.abs(ours.components_).argmax(1)).all()


def test_the_count_is_limited_by_the_shape():
    assert TruncatedSVD(4).fit(np.eye(3, 5)).components_.shape == (3, 5)
    with pytest.raises(ValueError, match="n_features=3"):
        TruncatedSVD(4).fit(np.eye(5, 3))


@pytest.mark.parametrize("shape", [(900, 200), (200, 900)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("unit", "decay", "level"),
    [(1, 0.9, 0), (1, 0.9, 3), (1, 0.9, 1e4), (1, 0.2, 0), (1e25, 0.9, 0)],
)
def test_a_sketch_of_float32_is_that_of_float64(shape, order, unit, decay, level, rng):
    x = rng.standard_normal((shape[0], 60)) * decay ** np.arange(60)
    x = np.asarray(unit * x @ rng.standard_normal((60, shape[1])) + level, np.float32, order=order)
    means = x.mean(0, dtype=np.float64) if level else None
    _, values, vt = randomized_triplets(x, 8, means=means)
    _, expected, expected_vt = randomized_triplets(x.astype(np.float64), 8, means=means)
    assert_allclose(values, expected, rtol=1e-9)
    assert_allclose(vt, expected_vt, atol=1e-6)
