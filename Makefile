# Each target sets up what it needs in .venv. Python 3.11 or newer is all that it asks for.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RUNNER := $(BIN)/runner --home .

.PHONY: run test lint docs clean

run: $(VENV)/.run
	$(RUNNER) tick --wait >/dev/null
	$(RUNNER) history --limit 8
	@echo; echo "Delivered to state/inbox.log:"; tail -n 8 state/inbox.log

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.test
	$(BIN)/python -P tests/support/command_reference.py > docs/commands.md

clean:
	rm -rf $(VENV) dist .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[test]'
	touch $@

$(VENV)/.lint: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[test,lint]'
	touch $@
