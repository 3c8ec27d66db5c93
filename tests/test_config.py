"""What importing Gramian loads, and the environment variables that steer it."""

import os

import pytest

import gramian
from support.process import run_python

CONFIG = gramian.show_config(mode="dicts")


def default_threads(setup="", **environment):
    variables = {"GRAMIAN_NUM_THREADS": None, "OMP_NUM_THREADS": None, **environment}
    return run_python(f"{setup}\nimport gramian\nreport(gramian.get_num_threads())", **variables)


def test_the_configuration_describes_this_build():
    keys = {"version", "instruction_set", "available_instruction_sets", "threads", "compiler"}
    assert set(CONFIG) >= keys
    assert CONFIG["version"] == gramian.__version__
    assert CONFIG["instruction_set"] in CONFIG["available_instruction_sets"]


def test_show_config_prints_it(capsys):
    assert gramian.show_config() is None
    printed = capsys.readouterr().out
    for key in ("version", "instruction_set", "compiler"):
        assert CONFIG[key] in printed


def test_show_config_refuses_an_unknown_mode():
    # NumPy's raises AttributeError.
    with pytest.raises((ValueError, AttributeError), match="mode"):
        gramian.show_config(mode="yaml")


def test_neither_scipy_nor_scikit_learn_is_loaded_by_ordinary_calls():
    loaded = run_python("""
        import sys
        from gramian import linalg

        a = [[2.0, 1.0], [1.0, 2.0]]
        linalg.solve(a, a), linalg.inv(a), linalg.cholesky(a), linalg.qr(a), linalg.lstsq(a, a)
        report([name for name in ("scipy", "sklearn") if name in sys.modules])
    """)
    assert loaded == []


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"GRAMIAN_NUM_THREADS": "5"}, 5),
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"GRAMIAN_NUM_THREADS": "3", "OMP_NUM_THREADS": "1"}, 3),
    ],
    ids=str,
)
def test_the_environment_sets_the_default_thread_count(environment, expected):
    assert default_threads(**environment) == expected


def test_a_malformed_omp_num_threads_does_not_stop_the_import():
    assert 1 <= default_threads(OMP_NUM_THREADS="many") <= os.cpu_count()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_thread_count_respects_cpu_affinity():
    assert (
        default_threads("import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])") == 1
    )


@pytest.mark.parametrize("instruction_set", CONFIG["available_instruction_sets"])
def test_every_available_instruction_set_can_be_chosen(instruction_set):
    chosen = run_python(
        """
        import gramian
        from gramian import linalg

        assert linalg.solve([[0, 2], [4, 0]], [2, 8]).tolist() == [2, 1]
        report(gramian.show_config(mode="dicts")["instruction_set"])
        """,
        GRAMIAN_ISA=instruction_set,
    )
    assert chosen == instruction_set


def test_an_unknown_instruction_set_is_refused_with_the_choices():
    message = run_python(
        """
        try:
            import gramian.linalg
        except ImportError as error:
            report(str(error))
        """,
        GRAMIAN_ISA="abacus",
    )
    for word in ("GRAMIAN_ISA", "abacus", *CONFIG["available_instruction_sets"]):
        assert word in message


def test_without_a_compiled_module_numpy_serves_with_one_warning():
    categories, refused = run_python(
        """
        import os, warnings

        import numpy.testing, pytest  # Their warnings, if any, are not ours.

        with warnings.catch_warnings(record=True, action="always") as caught:
            import gramian
            from support.calls import FUNCTIONS, arguments, assert_like_numpy, call

            for name in FUNCTIONS:
                assert_like_numpy(name, *arguments(name, 4))
            assert gramian.get_num_threads() >= 1
            assert gramian.show_config(mode="dicts")["version"]

        os.environ["GRAMIAN_FALLBACK"] = "error"
        with pytest.raises(RuntimeError) as refusal:
            call("inv", [[1.0]])
        report([[warning.category.__name__ for warning in caught], refusal.typename])
        """,
        GRAMIAN_ISA="none",
        GRAMIAN_FALLBACK=None,
    )
    assert categories == ["RuntimeWarning"]
    assert refused == "FallbackError"
