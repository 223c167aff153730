"""The examples in the docs and the docstrings give what they show."""

import ast
import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [p for p in sorted(ROOT.glob("docs/*.md")) if ">>>" in p.read_text()]
SOURCES = [p for p in sorted(ROOT.glob("cugraph_renumber/**/*.py")) if ">>>" in p.read_text()]


def skip_without_the_libraries_of(text):
    code = "".join(example.source for example in doctest.DocTestParser().get_examples(text))
    for name in re.findall(r"^(?:import|from) ([\w.]+)", code, re.MULTILINE):
        pytest.importorskip(name)
    for call, library in {"to_pyg(": "torch_geometric", "to_dgl(": "dgl"}.items():
        if call in code:
            pytest.importorskip(library)


@pytest.mark.filterwarnings("ignore")  # of the frameworks that the examples import
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    skip_without_the_libraries_of(page.read_text())
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert tried and not failed


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_docstrings(path, tmp_path, monkeypatch):
    if path.parent.name == "pyg":
        pytest.importorskip("torch_geometric")
    monkeypatch.chdir(tmp_path)
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    module, runner = importlib.import_module(name), doctest.DocTestRunner()
    # testmod would pass over the public classes, which give the package as their module.
    nodes = ast.walk(ast.parse(path.read_text()))
    for node in nodes:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            text, line = ast.get_docstring(node) or "", getattr(node, "lineno", 0)
            skip_without_the_libraries_of(text)
            test = doctest.DocTestParser().get_doctest(text, vars(module), name, str(path), line)
            runner.run(test)
    assert runner.tries and not runner.failures
