"""Settings for the tests of faults."""

import os

import pytest
from hypothesis import HealthCheck, settings

import gramian

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "gramian",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    max_examples=int(os.environ.get("GRAMIAN_EXAMPLES", "60")),
)
settings.load_profile("gramian")


@pytest.fixture
def two_threads():
    count = gramian.get_num_threads()
    gramian.set_num_threads(2)
    yield
    gramian.set_num_threads(count)
