"""The benchmark's logic. Nothing here depends on how fast anything runs."""

import json
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import Lasso

from bench import (
    cases,
    cli,
    contest,
    datasets,
    machine,
    memory,
    objectives,
    residuals,
    speed,
    timing,
)
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Settings, fixed
from bench.results import Result
from support.process import is_sanitized, run_python

HOST = machine.Machine(
    cpu="test",
    peak_flops=100.0,
    bytes_per_second=10.0,
    versions={},
    gramian={"version": "0", "instruction_set": "baseline", "threads": 1},
    blas=[],
    overrides={},
)
BRIEF = timing.Effort(min_rounds=2, max_rounds=2, budget_seconds=0, seconds_per_problem=0)
# These name a data set or return a fitted model, where the others take a matrix's size.
NOT_OF_MATRICES = (
    *("models/", "kernel", "manifold/", "spectral_clustering/", "graph/", "large_graph", "itml"),
    *("optimize/", "least_squares/", "linprog", "lsq_linear", "nnls", "solve_qp"),
)
SPEED_CASES = [
    case
    for case in cases.matching([])
    if isinstance(case, SpeedCase) and not case.name.startswith(NOT_OF_MATRICES)
]


def row(ours=1.0, peers=(2.0,), residual=0.0, **work):
    seconds = {OURS: ours} | {f"peer{i}": each for i, each in enumerate(peers)}
    timings = {name: timing.Timing([each], [0.0, residual]) for name, each in seconds.items()}
    return speed.make_row({"n": 1}, Problem({}, float, **work), timings, HOST)


def verdict(rows, target):
    return Result("case", rows, speed.summarize(rows, target)).verdict


def spoil(result):
    if isinstance(result, tuple | list):
        return (spoil(result[0]), *result[1:])
    return result * np.random.default_rng(0).uniform(1.01, 1.1, np.shape(result))


def test_sizes_cover_the_range_and_avoid_powers_of_two():
    for seed in range(100):
        sizes = Settings(seed).inputs("case").sizes(8, 512, count=3)
        assert 8 <= sizes[0] <= 33
        assert 127 <= sizes[-1] <= 512
        assert all(n.bit_count() > 1 for n in sizes)


def test_the_seed_decides_the_inputs():
    first, again, other = (Settings(seed).inputs("case").general(3, 3) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("stack", [(), (2,)])
def test_matrices_have_the_chosen_precision_and_order(order, stack):
    inputs = replace(Settings(0, "float32", order).inputs("case"), stack=stack)
    for a in (inputs.general(5, 5), inputs.positive_definite(5), inputs.near_permutation(5)):
        assert (a.shape, a.dtype) == ((*stack, 5, 5), np.float32)
        assert (a[0] if stack else a).flags[order]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("case", SPEED_CASES, ids=lambda case: case.name)
def test_every_check_passes_right_answers_and_fails_wrong_ones(case, dtype):
    inputs = Settings(0, dtype).inputs(case.name)
    shape = {name: 7 if name == "n" else 9 for name in case.shapes(inputs)[0]}
    problem = case.build(inputs, **shape)
    for call in problem.calls.values():
        assert problem.residual(call()) < residuals.THRESHOLD
        assert problem.residual(spoil(call())) > residuals.THRESHOLD


def test_scipy_is_no_peer_of_the_numpy_interface_in_float32():
    (case,) = cases.matching(["inv/small"])
    assert set(case.build(Settings(0).inputs(""), n=3).calls) == {OURS, "numpy", "scipy"}
    assert set(case.build(Settings(0, "float32").inputs(""), n=3).calls) == {OURS, "numpy"}


def test_libraries_alternate_with_a_pause_between_and_checks_after(monkeypatch):
    events = []

    def record(event):
        if events[-1:] != [event]:
            events.append(event)
        return 0.0

    monkeypatch.setattr(timing, "pause", partial(record, "pause"))
    calls = {library: partial(record, library) for library in (OURS, "numpy")}
    timing.alternate([Problem(calls, lambda _: record("check"))] * 2, BRIEF)
    assert events == ["pause", OURS, "check", "pause", "numpy", "check"] * 2


def test_a_library_is_timed_only_on_the_problems_that_name_it(monkeypatch):
    monkeypatch.setattr(timing, "PAUSE_SECONDS", 0)
    problems = [Problem({OURS: float, peer: float}, float) for peer in ("a", "b")]
    assert [set(each) for each in timing.alternate(problems, BRIEF)] == [{OURS, "a"}, {OURS, "b"}]


@pytest.mark.parametrize(("seconds", "calls"), [(0.5, 4), (1.5, 2)])
def test_all_but_long_calls_follow_an_untimed_one(seconds, calls, monkeypatch):
    made = []
    monkeypatch.setattr(timing, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(timing.time, "perf_counter", lambda: seconds * len(made))
    problem = Problem({OURS: lambda: made.append(None)}, lambda _: 0.0)
    timing.alternate([problem] * 2, replace(BRIEF, max_rounds=1))
    assert len(made) == calls


def lasso_contest(rng, ours, *peers):
    x = rng.standard_normal((40, 4)) + 3 * rng.standard_normal((40, 1))
    data = datasets.Data("toy", x, x @ [1, -1, 2, -2])
    objective = partial(objectives.value, objectives.squared, data, l1=0.01)
    return contest.to_optimum(Lasso(0.01, **ours), peers, data, objective, cap=60)


def test_a_wrong_peer_is_tightened_and_one_that_stays_wrong_or_is_absent_is_dropped(rng):
    loose = contest.Peer("sklearn.linear_model.Lasso", alpha=0.01, max_iter=2)
    wrong = contest.Peer("sklearn.linear_model.Lasso", alpha=5)
    absent = contest.Peer("no_such_library.Lasso")
    problem = lasso_contest(rng, {"tol": 1e-12}, wrong, absent, loose)
    assert set(problem.calls) == {OURS, "sklearn"}
    fitted = problem.calls["sklearn"]()
    assert (fitted.alpha, fitted.max_iter > 2) == (0.01, True)
    assert problem.check("sklearn", fitted) < residuals.THRESHOLD
    assert problem.check(OURS, problem.calls[OURS]()) < residuals.THRESHOLD


def test_our_fit_fails_its_check_if_a_timed_peer_ends_lower(rng):
    peer = contest.Peer("sklearn.linear_model.Lasso", alpha=0.01, tol=1e-12)
    problem = lasso_contest(rng, {"tol": 1e-3}, peer)
    assert problem.check(OURS, problem.calls[OURS]()) > residuals.THRESHOLD


def test_a_row_compares_with_the_fastest_peer_and_the_machine():
    measured = row(ours=2.0, peers=(9.0, 6.0), flops=150, bytes_read=5)
    assert (measured.ratio, measured.peak_share, measured.bandwidth_share) == (3.0, 0.75, 0.25)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (Target(mean_ratio=3.9), "met"),
        (Target(mean_ratio=4.1), "missed"),
        (Target(worst_ratio=2.1), "missed"),
        (Target(mean_peak_share=0.59, largest_peak_share=0.9), "met"),
        (Target(mean_peak_share=0.61), "missed"),
        (Target(largest_peak_share=0.91), "missed"),
    ],
)
def test_every_bound_of_a_target_counts(target, expected):
    assert verdict([row(peers=[2.0], flops=40), row(peers=[8.0], flops=90)], target) == expected


@pytest.mark.parametrize("residual", [residuals.THRESHOLD, math.inf, math.nan])
def test_speed_does_not_excuse_a_wrong_answer(residual):
    assert verdict([row(), row(residual=residual)], Target()) == "wrong"


@pytest.mark.parametrize("change", [{"dtype": "float32"}, {"order": "F"}, {"threads": 1}])
def test_other_settings_only_have_to_match_the_peer(change):
    target = Target(mean_ratio=10, worst_ratio=4)
    assert speed.target_in_force(target, Settings(0)) == target
    assert speed.target_in_force(target, Settings(0, **change)) == Target()


@pytest.mark.skipif(not memory.SUPPORTED or is_sanitized(), reason="needs Linux's own allocator")
def test_extra_memory_counts_temporaries_and_not_the_result():
    size = 48_000_000
    # In a fresh process, as the benchmark does: freed memory that is still resident hides a rise.
    extra = run_python(f"""
        import numpy as np
        from bench import memory
        report(memory.extra_bytes(lambda: np.ones({size}, np.uint8).copy())[0])
    """)
    assert extra == pytest.approx(size, rel=0.25)


def test_names_are_unique_and_patterns_select_them():
    names = [case.name for case in cases.matching([])]
    assert len(names) == len(set(names))
    selected = cases.matching(["chol*/small", "inv/large"])
    assert [case.name for case in selected] == ["cholesky/small", "inv/large"]


@pytest.mark.parametrize("arguments", [["no such case"], ["--threads", "0"], ["--seed", "-1"]])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)


@pytest.mark.parametrize(("residual", "status"), [(0.0, 0), (1e9, 1)])
def test_a_run_reports_and_fails_on_a_wrong_answer(residual, status, monkeypatch, tmp_path, capsys):
    problem = Problem({OURS: list, "numpy": list}, lambda _: residual)
    case = SpeedCase("toy", lambda inputs, m, n: problem, fixed((3, 2)), Target(worst_ratio=0))
    monkeypatch.setattr(cases, "matching", lambda patterns: [case])
    monkeypatch.setattr(machine, "measure", lambda: HOST)
    monkeypatch.setattr(timing, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(timing, "FULL", BRIEF)
    output = tmp_path / "results.json"

    assert cli.main(["--seed", "7", "--output", str(output)]) == status

    printed, written = capsys.readouterr().out, json.loads(output.read_text())
    assert "seed 7" in printed
    assert ("WRONG" in printed) == bool(status)
    assert written["settings"]["seed"] == 7
    assert written["cases"][0]["verdict"] == ("wrong" if status else "met")
    assert written["cases"][0]["rows"][0]["shape"] == {"m": 3, "n": 2}
