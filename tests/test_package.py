import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

import skmhg
from skmhg._estimators.base import RowEstimator

LAYERS = [
    "_numerics",
    "_data",
    "_reading",
    "_inference",
    "_estimators",
    "_reports",
    "metrics",
    "evaluation",
    "planning",
    "plot",
]
SOURCE = Path(skmhg.__file__).parent
PUBLIC = [
    (module, name)
    for module in ("skmhg", "skmhg.evaluation", "skmhg.metrics", "skmhg.planning", "skmhg.plot")
    for name in importlib.import_module(module).__all__
    if name not in LAYERS
]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    for path in (SOURCE / layer).rglob("*.py"):
        depth = len(path.relative_to(SOURCE).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                assert node.module.split(".")[0] in LAYERS[: LAYERS.index(layer)], path
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("sklearn"):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                assert layer not in ("_numerics", "_data", "_inference"), path
                assert not any(name.startswith("_") for name in names), path


def descendants(kind):
    return {kind.__name__}.union(*map(descendants, kind.__subclasses__()))


def intrusions(source):
    """List the uses of another object's private members, and the tests of an estimator's class."""
    estimators, found = descendants(RowEstimator), []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
            if ast.unparse(node.value) not in ("self", "cls", "super()"):
                found.append(ast.unparse(node))
        elif isinstance(node, ast.Compare) or (
            isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
        ):
            names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
            if names & estimators:
                found.append(ast.unparse(node))
    return found


@pytest.mark.parametrize(
    "source", ["model._choice", "isinstance(m, XYBayes | int)", "type(m) in (ExactInterval,)"]
)
def test_intrusions_are_found(source):
    assert intrusions(source) == [source]


@pytest.mark.parametrize("layer", LAYERS[LAYERS.index("_estimators") + 1 :])
def test_estimators_are_used_by_what_they_declare(layer):
    for path in (SOURCE / layer).rglob("*.py"):
        assert not intrusions(path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_each_parameter_is_documented_in_place(module, name):
    documented = getattr(importlib.import_module(module), name)
    entries = re.findall(
        r"^([*\w, ]+)(?: : .*)?\n    (?!As in `)", inspect.getdoc(documented), re.M
    )
    names = set(re.findall(r"\w+", " ".join(entries)))
    assert set(inspect.signature(documented).parameters) <= names


@pytest.mark.parametrize(("module", "name"), PUBLIC)
def test_public_objects_have_an_example(module, name):
    assert ">>> " in getattr(importlib.import_module(module), name).__doc__


def test_the_reference_lists_each_public_name_once():
    reference = (Path(__file__).parents[1] / "docs" / "api.rst").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^   (\w+)$", reference, re.M)) == sorted(name for _, name in PUBLIC)
