"""The documentation's code runs, its links resolve, and every public name is documented."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import pathboost
from tests.api_reference import (
    API_PAGE,
    build_api_page,
    collect_public_objects,
    get_signature,
    list_parameters,
    parse_docstring,
)

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {
    name: blocks
    for name, page in PAGES.items()
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))
}
PUBLIC_OBJECTS = collect_public_objects()


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_run_from_top_to_bottom(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in EXAMPLES[name]:
        exec(compile(block, name, "exec"), namespace)
    assert namespace.keys() - {"__builtins__"}


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve_to_files(name):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[name].read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_ci_calls_the_readmes_test_command():
    command = re.search(r"^.*bin/pytest$", PAGES["README.md"].read_text(encoding="utf-8"), re.M)[0]
    assert command in (ROOT / ".ci/run").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_public_names_have_numpydoc_sections(name):
    public_object = PUBLIC_OBJECTS[name]
    sections = parse_docstring(public_object)
    assert sections[""].strip()
    assert ">>>" in sections.get("Examples", "")
    parameter_text = sections.get("Parameters", "")
    if inspect.isclass(public_object):
        parameter_text += sections.get("Attributes", "")  # a record's fields are its parameters
        assert "Attributes" in sections or not hasattr(public_object, "fit")
    elif get_signature(public_object).return_annotation != "None":
        assert sections.keys() & {"Returns", "Yields"}
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"^[^\s:][^:\n]*", parameter_text, flags=re.M))))
    expected = {parameter.name for parameter in list_parameters(public_object)}
    if name == "PathBoostClassifier":  # it refers to the regressor for the shared parameters
        expected -= pathboost.PathBoostRegressor().get_params().keys()
    assert expected - documented == set()


def test_the_api_reference_is_up_to_date():
    assert API_PAGE.read_text(encoding="utf-8") == build_api_page(), "Run: python -m tests.api_reference"


def test_type_checkers_see_every_lazily_imported_name():
    source = Path(pathboost.__file__)
    block = next(
        node for node in ast.parse(source.read_text(encoding="utf-8")).body if isinstance(node, ast.If)
    )
    assert {alias.name for statement in block.body for alias in statement.names} == set(pathboost.__all__)
    assert source.with_name("py.typed").exists()
