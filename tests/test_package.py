"""The package's metadata agrees with its source. scripts/check-wheel tests the built wheel."""

import ast
import configparser
import re
import sys
from importlib import import_module
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import jsonmill as jm
from jsonmill import extractors
from tests.modules import MODULES, ROOT

SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg")
EXTRAS = SETUP["options.extras_require"]


def requirements(text):
    parsed = [Requirement(line) for line in text.splitlines() if line and line[0] != "#"]
    return {canonicalize_name(each.name): each for each in parsed}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    "name", [name for name, path in MODULES.items() if "__init__" in path.name]
)
def test_each_package_is_listed_and_has_what_it_exports(name):
    assert name in SETUP["options"]["packages"].split()
    package = import_module(name)
    assert [each for each in getattr(package, "__all__", []) if not hasattr(package, each)] == []


def test_every_extractor_is_exported():
    assert set(extractors.__all__) <= set(jm.__all__)
    classes = {
        node.name
        for path in MODULES.values()
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef) and re.fullmatch("Extract(or|[A-Z].*)", node.name)
    }
    assert classes == set(extractors.__all__)


def test_every_imported_library_is_declared():
    features = [text for extra, text in EXTRAS.items() if extra not in ("test", "bench")]
    declared = requirements("\n".join([SETUP["options"]["install_requires"], *features]))
    libraries = {name for path in MODULES.values() for name in imported(path)}
    libraries -= {"jsonmill", *sys.stdlib_module_names}
    providers = packages_distributions()
    assert not {canonicalize_name(providers[name][0]) for name in libraries} - set(declared)


@pytest.mark.parametrize(
    "text", [SETUP["options"]["install_requires"], *EXTRAS.values()], ids=["core", *EXTRAS]
)
def test_every_requirement_has_a_tested_version_that_meets_it(text):
    pins = requirements((ROOT / "constraints.txt").read_text())
    for name, requirement in requirements(text).items():
        (pin,) = pins[name].specifier
        assert pin.operator == "==" and pin.version in requirement.specifier, name


def test_the_changelog_has_this_version():
    assert f"\n## {jm.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
