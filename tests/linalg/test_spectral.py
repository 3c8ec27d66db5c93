"""The functions of NumPy's face that stand on eigh and the SVD: interface, stacks and bad input."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import gramian
from gramian import linalg
from support import ratios
from support.calls import (
    NORMS,
    SPECTRAL_FUNCTIONS,
    assert_close,
    assert_like_numpy,
    assert_same_bits,
    call,
    call_numpy,
    member,
    parts,
)
from support.matrices import gaussian, of_rank, with_eigenvalues, with_spectrum

VARIANTS = [
    *((name, {}) for name in SPECTRAL_FUNCTIONS),
    *((name, {"UPLO": "u"}) for name in ("eigh", "eigvalsh")),
    *((name, {"hermitian": True}) for name in ("svd", "pinv", "matrix_rank")),
    ("svd", {"full_matrices": False}),
    ("svd", {"compute_uv": False}),
    ("svd", {"compute_uv": False, "hermitian": True}),
    ("pinv", {"rcond": 0.6}),
    ("pinv", {"rtol": 0.6, "hermitian": True}),
    ("matrix_rank", {"tol": 1.13}),
    ("matrix_rank", {"rtol": 0.6}),
    *(("cond", {"p": p}) for p in (-2, 1, -np.inf, "fro", "nuc")),
]
every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)


def symmetric(n, stack=(), dtype="float64"):
    """Indefinite, with distinct magnitudes, so that every vector is unique up to its sign."""
    return with_eigenvalues(np.linspace(2, 0.5, n) * (-1) ** np.arange(n), stack).astype(dtype)


def assert_like_numpy_but_for_signs(name, a, **options):
    if name not in ("eigh", "svd") or options.get("compute_uv") is False:
        return assert_like_numpy(name, a, **options)
    ours, theirs = call(name, a, **options), call_numpy(name, a, **options)
    assert type(ours) is type(theirs)
    return assert_close(tuple(map(abs, ours)), tuple(map(abs, theirs)))


@every_variant
def test_types_shapes_and_values_are_numpys(name, options, dtype):
    for n, stack in (1, ()), (4, ()), (21, ()), (3, (2, 5)), (10, (1,)), (3, (0,)):
        assert_like_numpy_but_for_signs(name, symmetric(n, stack, dtype), **options)


@pytest.mark.parametrize("name", ["svd", "svdvals", "pinv", "matrix_rank", "cond"])
@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (40, 11), (11, 40)], ids=str)
def test_rectangles(name, shape):
    a = with_spectrum(*shape, np.linspace(2, 1, min(shape)), (2,))
    assert_like_numpy_but_for_signs(name, a, **({"full_matrices": False} if name == "svd" else {}))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (2, 0, 0), (2, 12, 0)], ids=str)
def test_empty_matrices(shape, dtype):
    a = np.zeros(shape, dtype)
    for name in "svd", "svdvals", "pinv":
        assert_like_numpy(name, a)
    assert_array_equal(linalg.matrix_rank(a), np.zeros(shape[:-2]))
    if shape[-1] == shape[-2]:
        assert_like_numpy("eigh", a)
        assert_like_numpy("svd", a, hermitian=True)
        assert_like_numpy("pinv", a, hermitian=True)
    for p in None, 1:
        with pytest.raises(LinAlgError):
            linalg.cond(a, p)


@every_variant
def test_the_answer_does_not_depend_on_how_the_data_arrives(name, options):
    for n in 4, 20:
        a = np.round(8 * symmetric(n))
        expected = call(name, a, **options)
        spread = np.repeat(a, 2, axis=1)[:, ::2]
        spread.flags.writeable = False
        for given in a.tolist(), a.T, spread, *(a.astype(code) for code in (">f8", "i1", "i8")):
            assert_close(call(name, given, **options), expected)


@every_variant
def test_a_matrix_has_the_same_bits_in_a_stack_as_alone(name, options, dtype):
    for n in 1, 2, 3, 8, 9, 40:
        a = symmetric(n, (19 if n < 40 else 2,), dtype)
        a[1] = np.eye(n)  # it is done long before its neighbours
        together = call(name, a, **options)
        for i in 0, 1, -1:
            assert_same_bits(member(together, i), parts(call(name, a[i], **options)))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, (330, 330)) for name in ("eigh", "eigvalsh", "svd", "svdvals")),
        *((name, (3000, 4, 4)) for name in ("eigh", "svd")),
        ("pinv", (9001, 12)),
        ("norm", (100_003,)),
    ],
    ids=str,
)
def test_threads_do_not_change_the_bits(name, shape, request):
    before = gramian.get_num_threads()
    request.addfinalizer(lambda: gramian.set_num_threads(before))
    a, results = gaussian(*shape), []
    for count in 1, 2, 5:
        gramian.set_num_threads(count)
        results.append(call(name, a))
        assert_same_bits(results[-1], results[0])


@pytest.mark.parametrize("n", [3, 20])
def test_only_one_triangle_is_read(n):
    a = symmetric(n)
    lower = np.where(np.tri(n, dtype=bool), a, np.nan)
    for name in "eigh", "eigvalsh":
        assert_close(call(name, lower), call(name, a))
        assert_close(call(name, lower.T, "U"), call(name, a))
    for name in "svd", "pinv", "matrix_rank":
        assert_close(call(name, lower, hermitian=True), call(name, a))


def test_a_symmetric_svd_has_orthogonal_factors_where_eigenvalues_are_zero():
    a = np.diag([0.0, -2, 1, 0])
    assert ratios.svd(a, *linalg.svd(a, hermitian=True)) < 1


@pytest.mark.parametrize("n", [2, 3, 20])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_non_finite_matrix_gives_nan_or_an_error_that_names_it(n, value):
    a = symmetric(n, (5,))
    a[3, 0, 0] = value
    for part in *linalg.eigh(a), linalg.eigvalsh(a):
        assert np.isnan(part[3]).all()
        assert np.isfinite(part[[0, 1, 2, 4]]).all()
    for name in "svd", "pinv", "matrix_rank":
        for hermitian in False, True:
            with pytest.raises(LinAlgError, match=r"SVD did not converge.*matrix 3"):
                call(name, a, hermitian=hermitian)
    assert_array_equal(linalg.cond(a, 1)[3], value)
    if np.isnan(value):
        with pytest.raises(LinAlgError, match="matrix 3"):
            linalg.cond(a)
    else:
        assert np.isinf(linalg.cond(a)).tolist() == [False, False, False, True, False]


@pytest.mark.parametrize("shape", [(6, 4), (30, 50), (2000, 12)], ids=str)
def test_pinv_meets_penroses_conditions_below_full_rank(shape):
    a = of_rank(*shape, 3)
    x = linalg.pinv(a, rtol=None)
    assert linalg.matrix_rank(a) == 3
    assert_close((a @ (x @ a), x @ a @ x, x @ a), (a, x, (x @ a).T))


def test_each_matrix_may_have_its_own_cutoff():
    a, cutoffs = symmetric(4, (3,)), [0.1, 0.6, 0.9]
    assert_like_numpy("pinv", a, cutoffs)
    assert_like_numpy("matrix_rank", a, cutoffs)
    assert_like_numpy("matrix_rank", a, rtol=cutoffs)
    assert_like_numpy("matrix_rank", a[0], rtol=cutoffs)


def test_the_rank_of_a_vector_or_a_number():
    assert [linalg.matrix_rank(x) for x in ([0, 2], np.zeros(3), 5, [])] == [1, 0, 1, 0]


def test_a_singular_value_that_overflows_gives_no_wrong_rank_or_condition(dtype):
    a = np.array([[1, 0.9], [0.9, 1]], dtype) * np.finfo(dtype).max
    assert_allclose(linalg.cond(a), 19, rtol=1e-5)
    for name in "pinv", "matrix_rank":
        for given in a, np.stack([a, a]):
            with pytest.raises(LinAlgError, match="overflows"):
                call(name, given)


@pytest.mark.parametrize("p", [None, 1, -1, np.inf, "fro", "nuc"])
def test_a_singular_matrix_has_an_infinite_condition_and_no_warning(p):
    for n in 2, 40:
        a = np.stack([np.zeros((n, n)), np.eye(n), np.diag(np.arange(n))])
        assert np.isinf(linalg.cond(a, p)).tolist() == [True, False, True]
        assert linalg.cond(a[2], p) == np.inf


def test_the_condition_does_not_depend_on_the_scale():
    a = symmetric(5)
    for p in None, 1, "fro":
        assert_allclose([linalg.cond(a * s, p) for s in (1e-200, 1e200)], linalg.cond(a, p))


@pytest.mark.parametrize(
    ("name", "shape", "options", "error"),
    [
        *((name, (3,), {}, LinAlgError) for name in SPECTRAL_FUNCTIONS if name != "matrix_rank"),
        ("eigh", (2, 3), {}, LinAlgError),
        ("cond", (2, 3), {"p": 1}, LinAlgError),
        *((n, (2, 3), {"hermitian": True}, LinAlgError) for n in ("svd", "pinv", "matrix_rank")),
        ("eigvalsh", (2, 2), {"UPLO": "lower"}, ValueError),
        ("pinv", (2, 2), {"rcond": 0.1, "rtol": 0.1}, ValueError),
        ("matrix_rank", (2, 2), {"tol": 0.1, "rtol": 0.1}, ValueError),
        ("cond", (2, 2), {"p": 3}, ValueError),
    ],
)
def test_errors_are_numpys(name, shape, options, error):
    for function in call, call_numpy:
        with pytest.raises(error) as caught:
            function(name, gaussian(*shape), **options)
        assert caught.type is error


@pytest.mark.parametrize(("name", "options"), [*VARIANTS, *((n, {}) for n in NORMS)], ids=str)
def test_complex_input_falls_back_with_its_options(name, options, monkeypatch):
    a = symmetric(4) + 0j
    with pytest.raises(gramian.FallbackError, match=f"{name} .*complex"):
        call(name, a, **options)
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    assert_like_numpy(name, a, **options)
