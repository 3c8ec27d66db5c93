"""What holds for every function: SciPy's interface, stacks, odd inputs and overwriting."""

import inspect

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_array_equal
from scipy.linalg import LinAlgError

from gramian import FallbackError
from gramian.scipy import linalg
from support.calls import assert_close, assert_same_bits
from support.matrices import gaussian, general, with_eigenvalues, with_spectrum
from support.peers import (
    SCIPY_1_18,
    default_as_in_scipy_1_17,
    result_as_in_scipy_1_17,
    scipy_deprecates_dtypes,
)
from support.process import run_python

SOLVERS = ("solve", "solve_triangular", "lu_solve", "cho_solve", "lstsq")
ON_EIGH = ("eigh", "eigvalsh", "pinvh")
ON_SVD = ("svd", "svdvals", "pinv", "orth", "null_space", "polar")
RECTANGULAR = ("lu", "lu_factor", "qr", "lstsq", *ON_SVD)
SYMMETRIC = ("cholesky", "cho_factor", "cho_solve", "solve_triangular", *ON_EIGH)
ON_MATRICES = tuple(name for name in linalg.ACCELERATED if name != "norm")
VARIANTS = [
    *((name, {}) for name in ON_MATRICES),
    *((name, {"assume_a": "pos"}) for name in ("solve", "inv")),
    ("solve", {"assume_a": "sym", "lower": True}),
    ("solve", {"transposed": True}),
    ("solve_triangular", {"trans": "C", "lower": True}),
    ("lu_solve", {"trans": 2}),
    ("cholesky", {"lower": True}),
    ("lu", {"permute_l": True}),
    ("lu", {"p_indices": True}),
    *(("qr", {"mode": mode}) for mode in ("r", "economic", "raw")),
    *(("qr", {"mode": mode, "pivoting": True}) for mode in ("full", "r", "economic", "raw")),
    ("lstsq", {"cond": 0.7}),
    ("lstsq", {"lapack_driver": "gelss"}),
    ("eigh", {"subset_by_index": [0, 0], "lower": False, "driver": "evx"}),
    ("eigh", {"subset_by_value": (0.9, np.inf)}),
    ("svd", {"full_matrices": False, "lapack_driver": "gesvd"}),
    *((name, {"rcond": 0.7}) for name in ("orth", "null_space")),
    *((name, {"atol": 0.3, "rtol": 0.5, "return_rank": True}) for name in ("pinv", "pinvh")),
    ("polar", {"side": "left"}),
]
every_function = pytest.mark.parametrize("name", ON_MATRICES)
every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS, ids=str)


def arrays(name, n, stack=(), dtype="float64", options=(), columns=(2,)):
    """A matrix that suits the function, and a right-hand side if it takes one."""
    spectrum = np.geomspace(1.3, 0.7, n)
    if name in (*SYMMETRIC, "lu_solve") or "assume_a" in options:
        a = with_eigenvalues(spectrum, stack)
    else:
        a = with_spectrum(n + 2 * (name in RECTANGULAR), n, spectrum, stack)
    b = gaussian(*(stack if columns else ()), a.shape[-2], *columns)
    return [x.astype(dtype) for x in ((a, b) if name in SOLVERS else (a,))]


def call(name, a, *b, module=linalg, **options):
    """Call a function, with `a` as the factor if it takes one."""
    if name == "lu_solve":
        n = np.shape(a)[-1]
        a = (a, np.maximum(np.arange(n, dtype=np.int32), n // 2))
    elif name == "cho_solve":
        a = (a, False)
    result = getattr(module, name)(a, *b, **options)
    if name == "cho_factor" and np.tril(result[0], -1).any():  # SciPy leaves that part unspecified
        return np.triu(result[0]), result[1]
    return result


def leaves(result):
    if isinstance(result, tuple | list):
        return tuple(leaf for part in result for leaf in leaves(part))
    return (np.asarray(result),)


def kinds(result):
    return [kinds(part) for part in result] if isinstance(result, tuple | list) else type(result)


def assert_like_scipy(name, *arguments, **options):
    ours, theirs = (call(name, *arguments, module=m, **options) for m in (linalg, scipy.linalg))
    theirs = result_as_in_scipy_1_17(name, theirs, options)
    if np.iscomplexobj(arguments[0]):  # a fallback, so this is SciPy's result too
        ours = result_as_in_scipy_1_17(name, ours, options)
    assert kinds(ours) == kinds(theirs)
    if name == "det":  # double precision, even if it was computed in single
        assert ours.dtype == theirs.dtype
        ours, theirs = np.complex64(ours), np.complex64(theirs)
    ours, theirs = leaves(ours), leaves(theirs)
    if name in ("eigh", "svd", "orth", "null_space"):  # vectors are not unique: see test_spectral
        ndim = np.ndim(arguments[0])
        ours, theirs = (tuple(x * (x.ndim < ndim) for x in result) for result in (ours, theirs))
    assert_close(ours, theirs)


@pytest.mark.parametrize("name", linalg.ACCELERATED)
def test_the_signature_is_scipys(name):
    def outline(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, default_as_in_scipy_1_17(name, p)) for p in parameters]

    assert outline(linalg) == outline(scipy.linalg)


def test_every_other_name_is_scipys_own():
    assert sorted(dir(linalg)) == sorted(scipy.linalg.__all__)
    for name in scipy.linalg.__all__:
        is_scipys = getattr(linalg, name) is getattr(scipy.linalg, name)
        assert is_scipys == (name not in linalg.ACCELERATED), name
    assert not hasattr(linalg, "slogdet")


@every_variant
@pytest.mark.parametrize("columns", [(), (2,)], ids=["vector", "matrix"])
def test_results_are_scipys(name, options, columns, dtype):
    for stack in [()] if options.get("mode") == "raw" else [(), (2, 3)]:  # SciPy cannot stack those
        assert_like_scipy(name, *arrays(name, 5, stack, dtype, options, columns), **options)


@every_variant
def test_a_matrix_has_the_same_bits_in_a_stack_as_alone(name, options, dtype):
    for n in 1, 2, 7, 16, 17, 32, 33, 66:
        stack = (19,) if n <= 32 else (3,)
        given = arrays(name, n, stack, dtype, options)
        together = leaves(call(name, *given, **options))
        for i in 0, -1:
            alone = leaves(call(name, *(x[i] for x in given), **options))
            assert_same_bits(tuple(np.asarray(leaf[i]) for leaf in together), alone)


@pytest.mark.parametrize("name", SOLVERS)
def test_stacks_broadcast(name):
    a, _ = arrays(name, 4, (3, 1))
    assert_like_scipy(name, a, gaussian(2, a.shape[-2], 5))
    assert_like_scipy(name, a[0, 0], gaussian(2, a.shape[-2], 5))


@every_function
def test_empty_matrices_and_stacks(name, dtype):
    empty = [np.zeros((0, 0), dtype), np.zeros(0, dtype)][: 1 + (name in SOLVERS)]
    if name != "lstsq":  # SciPy gives this one size a residue, and singular values in float64
        assert_like_scipy(name, *empty)
    for leaf in leaves(call(name, *(x[:0] for x in arrays(name, 3, (2,), dtype)))):
        assert len(leaf) == 0


@every_function
@pytest.mark.parametrize("code", "?bhHilQefd")
@scipy_deprecates_dtypes
def test_dtypes_are_promoted_as_in_scipy(name, code):
    a = np.eye(3, dtype=code)
    for b in [[np.ones(3, other)] for other in "bief"] if name in SOLVERS else [[]]:
        if SCIPY_1_18 and name == "lstsq" and code in "?bhH" and b[0].dtype == np.int8:
            # It solves in float64 when both are short integers, where 1.17 uses float32.
            assert_close(linalg.lstsq(a, *b)[0], np.ones(3, np.float32))
        else:
            assert_like_scipy(name, a, *b)


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


DISGUISES = (
    np.ndarray.tolist,
    unaligned,
    lambda x: x.astype(x.dtype.newbyteorder()),
    lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    lambda x: np.repeat(x, 2, axis=1)[:, ::2],
)


@every_variant
def test_the_answer_does_not_depend_on_how_the_data_arrives(name, options):
    for n in 4, 40:
        given = arrays(name, n, options=options)
        expected = leaves(call(name, *given, **options))
        for disguise in DISGUISES:
            assert_close(leaves(call(name, *map(disguise, given), **options)), expected)


@every_variant
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_check_finite_looks_at_every_entry(name, options, value, dtype):
    for n, stack in (3, ()), (40, ()), (3, (5,)):
        # As in SciPy, lu_solve looks at b alone.
        for which in range(name == "lu_solve", 1 + (name in SOLVERS)):
            given = arrays(name, n, stack, dtype, options)
            given[which][..., -1, 0] = value
            with pytest.raises(ValueError, match="must not contain infs or NaNs"):
                call(name, *given, **options)


@every_variant
def test_a_result_replaces_an_input_only_with_permission(name, options, dtype):
    parameters = inspect.signature(getattr(linalg, name)).parameters
    permission = {key: True for key in parameters if key.startswith("overwrite")}
    in_place = name not in ("det", "lu", "qr", "lstsq", *ON_EIGH, *ON_SVD)
    in_place |= options.get("mode") == "raw"
    if name == "inv" and options:  # an upper triangle reaches the kernel transposed
        options = {**options, "lower": True}
    for n in 3, 20, 70:
        given = [np.asfortranarray(x) for x in arrays(name, n, (), dtype, options)]
        copies = [x.copy("F") for x in given]
        expected = leaves(call(name, *copies, **options))
        assert_same_bits(tuple(copies), tuple(given))

        result = leaves(call(name, *copies, **options, **permission))
        assert_close(result, expected)
        assert np.shares_memory(result[0], copies[-1]) == in_place
        intact = slice(-1 if in_place else None)
        assert_same_bits(tuple(copies[intact]), tuple(given[intact]))

        for x in given:
            x.flags.writeable = False
        result = leaves(call(name, *given, **options, **permission))
        assert_close(result, expected)
        assert not np.shares_memory(result[0], given[-1])


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("n", [3, 20, 70])
def test_b_may_be_part_of_a_even_when_it_may_be_overwritten(name, n):
    a = np.asfortranarray(arrays(name, n)[0])
    for b in a, a[:, 1]:
        expected = leaves(call(name, a.copy(), b.copy()))
        assert_close(leaves(call(name, a, b, overwrite_b=True)), expected)


@pytest.mark.parametrize("name", ["solve", "inv", "cholesky", "cho_factor", "solve_triangular"])
def test_a_bad_matrix_of_a_stack_is_named(name, dtype):
    given = arrays(name, 4, (3, 7), dtype)
    given[0][2, 5] = 0
    with pytest.raises(LinAlgError, match=r"matrix \(2, 5\)"):
        call(name, *given)


@every_function
def test_a_wrong_shape_is_a_plain_value_error_that_names_it(name):
    a, *b = arrays(name, 3, (2,))
    wrong = [(a[0, 0], *b)]
    if name not in RECTANGULAR:
        wrong.append((a[..., :2], *b))
    if b:
        wrong += [(a, np.ones(4)), (a, 1.0), (a, np.ones((3, a.shape[-2], 1)))]
    for given in wrong:
        with pytest.raises(ValueError, match="a has shape") as caught:
            call(name, *given)
        assert caught.type is ValueError


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        ("solve", {"assume_a": "nice"}, ValueError, "not a recognized matrix structure"),
        ("inv", {"assume_a": "nice"}, KeyError, "nice"),
        ("solve_triangular", {"trans": 3}, ValueError, "trans"),
        ("lu_solve", {"trans": -1}, ValueError, "trans"),
        ("qr", {"mode": "reduced"}, ValueError, "Mode argument"),
        ("qr", {"lwork": 2}, ValueError, "lwork"),
        ("qr", {"overwrite_a": "economic"}, TypeError, "mode by name"),
        ("lstsq", {"lapack_driver": "gels"}, ValueError, "driver"),
        ("svd", {"lapack_driver": "gels"}, ValueError, "lapack_driver"),
        ("null_space", {"lapack_driver": 1}, TypeError, "lapack_driver"),
        ("polar", {"side": "up"}, ValueError, "side"),
        ("pinv", {"atol": -1}, ValueError, "atol"),
        ("pinvh", {"rtol": -1}, ValueError, "rtol"),
        ("eigh", {"driver": "qr"}, ValueError, "unknown"),
        ("eigh", {"driver": "gv"}, ValueError, "requires input b"),
        ("eigh", {"driver": "evd", "subset_by_index": [0, 1]}, ValueError, "subsets"),
        ("eigh", {"subset_by_index": [1, 3]}, ValueError, "indices"),
        ("eigvalsh", {"subset_by_value": [1, 1]}, ValueError, "bounds"),
        ("eigvalsh", {"subset_by_value": [0, 1], "subset_by_index": [0, 1]}, ValueError, "Either"),
    ],
)
def test_a_wrong_option_is_refused_by_name(name, options, error, words):
    with pytest.raises(error, match=words):
        call(name, *arrays(name, 3), **options)


def test_gelsy_gives_neither_residues_nor_singular_values():
    _, residues, rank, s = linalg.lstsq(general(5, 3), gaussian(5), lapack_driver="gelsy")
    assert (residues.shape, rank, s) == ((0,), 3, None)


@every_variant
def test_complex_input_falls_back_with_its_options(name, options, monkeypatch):
    given = arrays(name, 3, dtype=complex, options=options)
    with pytest.raises(FallbackError, match=f"{name} .*complex"):
        call(name, *given, **options)
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    if "transposed" not in options:  # SciPy has not implemented that
        assert_like_scipy(name, *given, **options)


def test_rare_inputs_get_scipys_own_treatment(monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    assert_array_equal(linalg.solve(2, [2, 4]), [1, 2])
    for a, words in (scipy.sparse.eye_array(2).tocsr(), "Sparse"), (np.ma.ones((2, 2)), "masked"):
        with pytest.raises(ValueError, match=words):
            linalg.inv(a)


@pytest.mark.parametrize("name", ["cho_factor", "lstsq"])
def test_lists_fall_back_though_scipy_1_18_wants_arrays(name, monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    given = arrays(name, 3, dtype=complex)
    assert_close(leaves(call(name, *(x.tolist() for x in given))), leaves(call(name, *given)))


def test_scipy_does_the_work_without_a_compiled_module():
    code = """
        from gramian.scipy.linalg import cho_factor, cho_solve
        report(cho_solve(cho_factor([[4, 2], [2, 10]]), [8, 22]).tolist())
    """
    assert run_python(code, GRAMIAN_ISA="none", GRAMIAN_FALLBACK=None) == [1, 2]
