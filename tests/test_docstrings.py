"""The public docstrings agree with the code, and their examples run."""

import ast
import dataclasses
import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pliant

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"
NOT_PUBLIC = "Not part of the public interface"
SET_BY_FIT = {"n_features_in_", "feature_names_in_"}  # all other attributes are properties


def is_ours(item):
    return item.__module__.startswith("pliant")


def is_public(name, method):
    return is_ours(method) and name[0] != "_" and NOT_PUBLIC not in (inspect.getdoc(method) or "")


def methods_of(classes):
    members = (pair for each in classes for pair in inspect.getmembers(each, inspect.isfunction))
    return list(dict.fromkeys(method for name, method in members if is_public(name, method)))


def records_from(functions):
    returned = (inspect.signature(function).return_annotation for function in functions)
    return list(dict.fromkeys(filter(dataclasses.is_dataclass, returned)))


EXPORTED = [getattr(m, name) for m in (pliant, pliant.metrics, pliant.plots) for name in m.__all__]
CLASSES = list(filter(inspect.isclass, EXPORTED))
FUNCTIONS = [*filter(inspect.isfunction, EXPORTED), *methods_of(CLASSES)]
RECORDS = records_from(FUNCTIONS)
FUNCTIONS += methods_of(RECORDS)


def each(items):
    return pytest.mark.parametrize("item", items, ids=lambda item: item.__qualname__)


def entries(item, heading):
    """The type and the description of each name in a section of the item's own docstring."""
    _, *parts = re.split(r"\n\n(.+)\n-{3,}\n", inspect.cleandoc(item.__doc__ or ""))
    section = dict(zip(parts[::2], parts[1::2], strict=True)).get(heading, "")
    found = {}
    for line, description in re.findall(r"(?m)^(\S.*)((?:\n+ .*)*)", section):
        names, _, kind = line.partition(" : ")
        found |= dict.fromkeys(names.split(", "), (kind, description.strip()))
    return found


def stated_defaults(kind):
    """The first of a set of choices counts too, because the site shows it as the default."""
    stated = re.findall(r"\bdefault[=: ] ?(.+)$", kind) + re.findall(r"^\{([^,]+),", kind)
    return list(map(ast.literal_eval, stated))


def faults_in_parameters(item):
    documented = entries(item, "Parameters")
    documented = {name.lstrip("*"): entry for name, entry in documented.items()}
    real = {name: p for name, p in inspect.signature(item).parameters.items() if name != "self"}
    faults = [f"{name} does not exist" for name in documented if name not in real]
    for name, parameter in real.items():
        kind, description = documented.get(name, ("", ""))
        if not (kind and description):
            faults.append(f"{name} is not documented")
        elif any(default != parameter.default for default in stated_defaults(kind)):
            faults.append(f"{name} has another default")
    return faults


@each(CLASSES + FUNCTIONS)
def test_parameters_are_documented_as_they_are(item):
    assert item.__doc__
    assert faults_in_parameters(item) == []


def test_each_kind_of_fault_is_found():
    def sample(right, missing, bare, size=2, kind="b"):
        """Do nothing.

        Parameters
        ----------
        right : int
            Described.
        bare : int
        gone : int
            Described.
        size : int, default=3
            Described.
        kind : {"a", "b"}, default="b"
            Described.
        """

    assert faults_in_parameters(sample) == [
        "gone does not exist",
        "missing is not documented",
        "bare is not documented",
        "size has another default",
        "kind has another default",
    ]


@each(FUNCTIONS)
def test_results_are_documented(item):
    returns_something = inspect.signature(item).return_annotation is not None
    assert bool(entries(item, "Returns")) == returns_something


@each(CLASSES)
def test_classes_document_their_attributes_and_have_an_example(item):
    properties = inspect.getmembers(item, lambda member: isinstance(member, property))
    fitted = {name for name, _ in properties if name[0] != "_" and name.endswith("_")}
    assert set(entries(item, "Attributes")) == fitted | SET_BY_FIT
    assert entries(item, "Examples")


@each(RECORDS)
def test_records_document_their_fields(item):
    fields = {field.name for field in dataclasses.fields(item) if field.name[0] != "_"}
    assert set(entries(item, "Attributes")) == fields


@each(CLASSES + RECORDS)
def test_the_site_lists_every_class(item):
    """It finds the functions by itself."""
    pages = "".join(page.read_text(encoding="utf-8") for page in REFERENCE.glob("*.md"))
    assert re.search(rf"(?m)^::: pliant\S*\.{item.__name__}$", pages)


@each([item for item in CLASSES + RECORDS + FUNCTIONS if ">>>" in (item.__doc__ or "")])
def test_examples_print_what_they_show(item, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(item.__doc__, {}, item.__qualname__, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


def test_shared_text_is_skipped_when_python_drops_docstrings():
    code = (
        "from pliant._estimators.shared_docs import with_shared_docs\n"
        "@with_shared_docs\n"
        "def fit(): '$X'\n"
        "print(fit.__doc__)"
    )
    assert subprocess.check_output([sys.executable, "-OO", "-c", code], text=True) == "None\n"
