"""The marker for the peers' own tests, which are slow and need only one instruction set."""


def pytest_configure(config):
    config.addinivalue_line("markers", "upstream: runs NumPy's and SciPy's tests under the patch")
