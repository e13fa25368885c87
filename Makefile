PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run test perf

run: .venv/.run
	$(BIN)/hiddenrule benchmark

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/pytest --numprocesses 2

perf: .venv/.test
	$(BIN)/python -m perf

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[cluster,dev]"
	touch $@ .venv/.run
