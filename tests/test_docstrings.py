"""Every example in a docstring runs, given NumPy as `np` and the names of its module."""

import doctest
import pkgutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import gramian

PACKAGE = Path(gramian.__file__).parent


def find_examples():
    found = {}
    names = [entry.name for entry in pkgutil.walk_packages(gramian.__path__, "gramian.")]
    for name in ["gramian", *names]:
        # Compiled modules hold no examples, and one for another processor must not be loaded.
        if not name.startswith("gramian._native."):
            for test in doctest.DocTestFinder().find(import_module(name), extraglobs={"np": np}):
                if test.examples:
                    found[test.name] = test
    return found


EXAMPLES = find_examples()


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    output = []
    result = doctest.DocTestRunner(verbose=False).run(
        EXAMPLES[name], out=output.append, clear_globs=False
    )
    assert not result.failed, "".join(output)


def test_no_example_is_missed():
    """Doctest passes over an object whose `__module__` names a module that does not hold it."""

    def prompts(texts):
        lines = (line.strip() for text in texts for line in text.splitlines())
        return {line for line in lines if line.startswith(">>> ") and "\\" not in line}

    written = prompts(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    assert written <= prompts(test.docstring for test in EXAMPLES.values())
