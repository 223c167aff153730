"""The examples in the docs and the docstrings give what they show."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [p for p in sorted(ROOT.glob("docs/*.md")) if ">>>" in p.read_text()]
SOURCES = [p for p in sorted(ROOT.glob("cugraph_renumber/**/*.py")) if ">>>" in p.read_text()]


@pytest.mark.filterwarnings("ignore")  # of the frameworks that the examples import
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    code = "".join(e.source for e in doctest.DocTestParser().get_examples(page.read_text()))
    if "to_pyg(" in code or "cugraph_renumber.pyg" in code:
        pytest.importorskip("torch_geometric")
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert tried and not failed


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_docstrings(path):
    if path.parent.name == "pyg":
        pytest.importorskip("torch_geometric")
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    module, runner = importlib.import_module(name), doctest.DocTestRunner()
    # testmod would pass over the public classes, which give the package as their module.
    nodes = ast.walk(ast.parse(path.read_text()))
    for node in nodes:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            text, line = ast.get_docstring(node) or "", getattr(node, "lineno", 0)
            test = doctest.DocTestParser().get_doctest(text, vars(module), name, str(path), line)
            runner.run(test)
    assert runner.tries and not runner.failures
