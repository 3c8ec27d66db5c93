"""The tests that NumPy and SciPy install pass under the patch, but for deliberate differences."""

import os
import subprocess
import sys
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.upstream

MODULES = (
    "numpy.linalg.tests.test_linalg",
    "numpy.linalg.tests.test_regression",
    "scipy.linalg.tests.test_basic",
    "scipy.linalg.tests.test_decomp",
    "scipy.linalg.tests.test_decomp_lu",
    "scipy.linalg.tests.test_decomp_cholesky",
    "scipy.linalg.tests.test_decomp_polar",
    "scipy.linalg.tests.test_batch",
)
# It expects a refusal to make a factor of 22 GB, which LAPACK's 32-bit indices cannot reach. Ours
# have 64 bits, so the work would begin.
TOO_LARGE = "test_svd_gesdd_nofegfault"


class Difference(NamedTuple):
    reason: str
    symptom: str  # in the report of each failure, so that no other fault hides behind it
    by_luck: bool = False  # rounding decides, so some instruction sets pass


ONLY_BADLY_SCALED = Difference(
    "A matrix that is only badly scaled gets an accurate answer, and so no warning.", "DID NOT WARN"
)
DIFFERENCES = {
    "TestSolve.test_ill_condition_warning": ONLY_BADLY_SCALED,
    "TestSolve.test_diagonal": ONLY_BADLY_SCALED,
    "TestSolve.test_tridiagonal": ONLY_BADLY_SCALED,
    "TestInv.test_ill_cond": ONLY_BADLY_SCALED,
    "TestInv.test_diagonal": ONLY_BADLY_SCALED,
    "TestSolve.test_overwrite_args": Difference(
        "solve checks its answer against a, so it keeps a intact under overwrite_a.",
        "assert (a == a_ref).all() != a_inplace",
    ),
    "TestDet.test_overwrite_a": Difference(
        "det has no result to put in the place of a, so it keeps a intact under overwrite_a.",
        "assert not (a == ac).all()",
    ),
    "TestLUFactor.test_hrectangular": Difference(
        "An entry of U that is exactly 0 is expected to hold the same rounding error as LAPACK's.",
        "Mismatched elements: 1 / 12",
        by_luck=True,
    ),
}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """The reports of the failures of each test function that has any."""
    folder = tmp_path_factory.mktemp("upstream")  # out of reach of our own settings for pytest
    command = [sys.executable, "-m", "gramian", "-m", "pytest", "--pyargs", *MODULES]
    done = subprocess.run(
        [*command, "-k", f"not {TOO_LARGE}", "-q", "--tb=short", "--junitxml=results.xml"],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name != "GRAMIAN_FALLBACK"},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    finished = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    assert done.returncode in finished, done.stdout[-4000:] + done.stderr
    found = defaultdict(list)
    for case in ElementTree.parse(folder / "results.xml").iter("testcase"):
        name = f"{case.get('classname').rpartition('.')[2]}.{case.get('name').partition('[')[0]}"
        for failure in (*case.iter("failure"), *case.iter("error")):
            found[name].append(failure.text)
    return dict(found)


def test_nothing_fails_but_the_deliberate_differences(failures):
    surprises = [f"{name}\n{failures[name][0]}" for name in failures if name not in DIFFERENCES]
    assert not surprises, "\n\n".join(surprises)


@pytest.mark.parametrize("name", DIFFERENCES)
def test_each_difference_fails_and_for_its_reason(failures, name):
    assert name in failures or DIFFERENCES[name].by_luck, "it passes now, so take it off the list"
    for report in failures.get(name, []):
        assert DIFFERENCES[name].symptom in report, report


def test_the_differences_are_few():
    assert len(DIFFERENCES) <= 10
