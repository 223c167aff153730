# Each target sets up what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs

demo: $(VENV)/base.stamp
	$(BIN)/cugraph-renumber demo

test: $(VENV)/test.stamp
	$(BIN)/pytest -q $(PYTEST_OPTIONS)
	NUMBA_ENABLE_CUDASIM=1 $(BIN)/pytest -q $(PYTEST_OPTIONS) -m engine

lint: $(VENV)/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/test.stamp
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e .
	touch $@

$(VENV)/test.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e '.[test]'
	touch $@
