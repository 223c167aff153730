# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/base.stamp
	$(BIN)/cugraph-renumber demo

test: .venv/test.stamp
	$(BIN)/pytest -q
	NUMBA_ENABLE_CUDASIM=1 $(BIN)/pytest -q -m engine

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/test.stamp
	PATH="$(CURDIR)/$(BIN):$$PATH" mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/test.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[test]'
	touch $@
