# Each target sets up what it needs in .venv. Python 3.11 or newer is all that it asks for.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
RUNNER := $(BIN)/runner --home .
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
BENCH := $(VENV)/bench
AGENTS := $(abspath $(VENV))/agents
NPM := PATH="$(AGENTS)/node/bin:$$PATH" npm install --no-audit --no-fund --no-package-lock --prefix
# A network namespace that has only loopback, where the system allows one.
OFFLINE = $(shell unshare -rn ip link set lo up 2>/dev/null && \
	echo "unshare -rn sh -c 'ip link set lo up && exec \"\$$@\"' sh")
CHAOS := PYTHONPATH=tests $(BIN)/python -m proofs.chaos
# Some images set this, and then every run compiles all of the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-all test-agents lint docs pin store bench bench-day chaos fuzz clean

run: $(VENV)/.run
	$(RUNNER) tick --wait >/dev/null
	$(RUNNER) history --limit 8
	@echo; echo "Delivered to state/inbox.log:"; tail -n 8 state/inbox.log

# Options for pytest go in ARGS. With ARGS=--cold, every command starts a new interpreter.
test: $(VENV)/.test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.test
	$(PYTEST) -m slow $(ARGS)

test-all: test test-slow

# The real programs that `agent` may name. Installing them needs micromamba.
test-agents: $(VENV)/.test $(addprefix $(AGENTS)/,.claude .codex .hermes .openclaw)
	TICKRUNNER_TEST_AGENTS="$(AGENTS)" $(OFFLINE) $(PYTEST) tests/agents/test_real_programs.py $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.test
	$(BIN)/python -P tests/support/command_reference.py > docs/commands.md

pin: $(VENV)/.test
	PYTHONPATH=tests $(BIN)/python -P -m compatibility.offered

store: $(VENV)/.test
	PYTHONPATH=tests $(BIN)/python -P -m compatibility.store

# docs/performance.md describes these three. Options go in ARGS.
bench: $(VENV)/.test $(BENCH)/hermes/bin/hermes
	rm -rf $(BENCH)/ours $(BENCH)/cluster $(BENCH)/agent $(BENCH)/*.whl
	$(BIN)/pip wheel -q --no-deps -w $(BENCH) .
	$(PYTHON) -m venv $(BENCH)/ours
	$(BENCH)/ours/bin/pip install -q $(BENCH)/*.whl
	$(PYTHON) -m venv $(BENCH)/cluster
	$(BENCH)/cluster/bin/pip install -q "$$(echo $(BENCH)/*.whl)[cluster]"
	$(PYTHON) -m venv $(BENCH)/agent
	$(BENCH)/agent/bin/pip install -q "$$(echo $(BENCH)/*.whl)[agent]"
	$(BIN)/python benchmarks/views.py
	$(BIN)/python benchmarks/long_lines.py
	$(BIN)/python benchmarks/queues.py $(BENCH)
	$(if $(ARGS),,$(MAKE) bench-day)
	PYTHONPATH=tests $(BIN)/python benchmarks/graduation.py $(BENCH)/agent
	$(BIN)/pytest -q -s tests/graduation/test_benchmark.py
	PYTHONPATH=tests $(BIN)/python benchmarks/ticks.py $(BENCH) $(ARGS)

# A peer that fails to install is named in the table, and does not stop the others.
bench-day: $(VENV)/.test
	-$(MAKE) -k $(BENCH)/.gateway $(BENCH)/.yacron $(AGENTS)/.openclaw
	rm -rf $(BENCH)/wheel
	$(BIN)/pip wheel -q --no-deps -w $(BENCH)/wheel .
	$(PYTHON) -m venv $(BENCH)/agent
	$(BENCH)/agent/bin/pip uninstall -q -y tickrunner
	$(BENCH)/agent/bin/pip install -q "$$(echo $(BENCH)/wheel/*.whl)[agent]"
	PYTHONPATH=tests $(BIN)/python benchmarks/day $(VENV) $(ARGS)

chaos: $(VENV)/.test
	$(CHAOS) --seed 1 2 3 4 --kills 2500 $(ARGS)
	$(CHAOS) --sabotage

fuzz: $(VENV)/.test
	$(BIN)/python proofs/fuzz.py $(ARGS)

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

$(BENCH)/hermes/bin/hermes:
	$(PYTHON) -m venv $(BENCH)/hermes
	$(BENCH)/hermes/bin/pip install -q hermes-agent==0.19.0

# Hermes would install this library itself, when its gateway first connects to Telegram.
$(BENCH)/.gateway:
	$(PYTHON) -m venv $(BENCH)/gateway
	$(BENCH)/gateway/bin/pip install -q hermes-agent==0.19.0 'python-telegram-bot[webhooks]==22.6'
	touch $@

$(BENCH)/.yacron:
	$(PYTHON) -m venv $(BENCH)/yacron
	$(BENCH)/yacron/bin/pip install -q yacron==0.19.0
	touch $@

$(AGENTS)/node/bin/node:
	micromamba create -q -y -p $(AGENTS)/node -c conda-forge nodejs=24.16

$(AGENTS)/.claude: | $(AGENTS)/node/bin/node
	$(NPM) $(AGENTS)/claude @anthropic-ai/claude-code@2.1.358
	touch $@

$(AGENTS)/.codex: | $(AGENTS)/node/bin/node
	$(NPM) $(AGENTS)/codex @openai/codex@0.177.3
	touch $@

$(AGENTS)/.openclaw: | $(AGENTS)/node/bin/node
	$(NPM) $(AGENTS)/openclaw openclaw@2026.9.6
	touch $@

$(AGENTS)/.hermes:
	$(PYTHON) -m venv $(AGENTS)/hermes
	$(AGENTS)/hermes/bin/pip install -q hermes-agent==0.19.0
	touch $@
