PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-slow test-samples test-postgres test-spark lint contracts grammar fhir-server

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/vtharness demo

test: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal -m "not slow and not samples" $(TESTS)

test-slow: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal -m "slow and not samples" $(TESTS)

test-samples: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal -m samples $(TESTS)

test-postgres: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal --engine postgres tests/spec tests/engines/test_acceptance.py

test-spark: setup
	$(BIN)/pytest --numprocesses auto --dist worksteal --engine spark tests/spec tests/engines/test_acceptance.py

fhir-server:
	cd tests/fhir_server && npm ci --ignore-scripts --no-audit --no-fund

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

grammar: setup
	$(BIN)/python -m vtharness.reasoners.builtin.productions

contracts: setup
	$(BIN)/python tests/contracts/generated.py
