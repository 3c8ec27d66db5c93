"""The examples in the docstrings and in the manual run as they are shown."""

import doctest
import inspect
from pathlib import Path

import numpy as np
import pytest

from gramian import factor

PUBLIC = {name: getattr(factor, name) for name in factor.__all__}


def failures(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "examples", None, 0)
    return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed


@pytest.mark.parametrize("name", PUBLIC)
def test_docstrings(name):
    methods = filter(inspect.isfunction, vars(PUBLIC[name]).values())
    text = "\n\n".join(inspect.getdoc(each) or "" for each in (PUBLIC[name], *methods))
    assert failures(text, {"np": np, **PUBLIC}) == 0


def test_the_manual():
    page = Path(__file__).parents[2] / "docs" / "solving.md"
    assert failures(page.read_text(encoding="utf-8").replace("```", ""), {}) == 0
