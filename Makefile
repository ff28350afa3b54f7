PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: run test quick

run: .venv/requirements.installed
	$(BIN)/eventlens app

test: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST)

quick: .venv/requirements-dev.installed
	$(PYTEST) -m "not slow"

.venv/%.installed: %.txt requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --requirement $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
