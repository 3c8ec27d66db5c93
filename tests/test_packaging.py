"""The metadata agrees with the source. `make check-wheel` checks a wheel itself."""

import ast
import importlib.metadata
import re
import sys
import tomllib
from pathlib import Path

import pytest

import gramian

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def imported_packages() -> set[str]:
    names: set[str] = set()
    for path in (ROOT / "python").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"gramian"}


def test_the_version_is_the_metadatas() -> None:
    assert gramian.__version__ == PROJECT["version"]


@pytest.mark.parametrize("requirement", PROJECT["dependencies"])
def test_a_dependency_has_a_lower_bound_that_can_be_pinned(requirement: str) -> None:
    assert re.fullmatch(r"[\w-]+>=[\d.]+(,<[\d.]+)?", requirement)


def test_every_imported_package_is_declared() -> None:
    extras = PROJECT["optional-dependencies"]
    for_users = [extras[name] for name in extras.keys() - {"test", "bench", "lint"}]
    declared = {
        re.split(r"[^\w-]", requirement)[0]
        for group in [PROJECT["dependencies"], *for_users]
        for requirement in group
    }
    providers = importlib.metadata.packages_distributions()
    assert not {
        name for name in imported_packages() if declared.isdisjoint(providers.get(name, [name]))
    }
