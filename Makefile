PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# Tests start many processes, and each would compile CrewAI and LangChain again.
unexport PYTHONDONTWRITEBYTECODE
# More workers than cores, since many tests wait on a lease or a poll. tests/conftest.py groups and orders them.
PARALLEL := -q -n 3 --dist loadgroup --no-loadscope-reorder

.PHONY: chaos demo phase5 test test-thorough test-install test-oldest test-providers test-crewai-versions bench simulate-guard simulate-promotion smoke-model judge-check lint format lock

demo: $(INSTALLED) ## Convert and move one crew, then play a whole migration, on a scripted model
	$(BIN)/python -m scripts.short_path
	$(BIN)/debt-assistant demo

phase5: $(INSTALLED) ## Remove legacy and crewai from a temporary copy, and use it; needs a package index
	$(BIN)/python scripts/phase5.py

chaos: $(INSTALLED) ## Run the fault campaign on loopback; needs Postgres's programs
	$(BIN)/python -m scripts.chaos

test: $(INSTALLED) ## Run the tests, one of which plays the golden suite
	$(BIN)/pytest $(PARALLEL)

test-thorough: $(INSTALLED) ## Convert each shape of crew through every scenario, which `make test` does for one
	$(BIN)/pytest -q -m thorough tests/convert

test-install: $(INSTALLED) ## Install the built distribution elsewhere and use it; needs a package index
	$(BIN)/pytest -q -n 2 -m install

# deepeval and crewai lift the library's floors, so the first virtualenv goes without them.
OLDEST := $(VENV)/oldest
TEST_TOOLS = $(shell grep -E '^(hypothesis|pytest|pytest-mock|pytest-xdist)==' requirements.txt)
INSTALL_LOWEST = $(BIN)/uv pip install -q --resolution lowest-direct $(TEST_TOOLS) -r pyproject.toml -e .
test-oldest: $(INSTALLED) ## Run the library's tests on the lowest declared versions; needs a package index
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(OLDEST)/base
	$(INSTALL_LOWEST) --python $(OLDEST)/base --extra postgres --extra openfeature --group oldest
	$(OLDEST)/base/bin/pytest $(PARALLEL) -m 'not extras' tests/library tests/store
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(OLDEST)/all
	$(INSTALL_LOWEST) --python $(OLDEST)/all --extra all
	$(OLDEST)/all/bin/pytest -q -m extras tests/library tests/store
	$(OLDEST)/all/bin/pytest $(PARALLEL) tests/release tests/cli tests/console/test_access.py \
		tests/debt/test_journey.py tests/gateway/test_template.py

test-providers: $(INSTALLED) ## Run real OpenFeature providers against local mocks; needs a package index
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(VENV)/providers
	$(BIN)/uv pip install -q --python $(VENV)/providers $(TEST_TOOLS) -e '.[openfeature,postgres]' --group providers
	$(VENV)/providers/bin/pytest -q tests/providers/real_providers.py

# Only the files that use the marker are collected, since the others import what these virtualenvs lack.
MARKED = $(shell grep -rl --include='test_*.py' mark.crewai_versions tests)
test-crewai-versions: $(INSTALLED) ## Run the tests marked crewai_versions on CrewAI 1.14.4 and 0.203; needs a package index
	for group in crewai-1-14 crewai-0-203; do \
		$(BIN)/uv venv -q --clear --python $(BIN)/python $(VENV)/$$group && \
		$(BIN)/uv pip install -q --python $(VENV)/$$group $(TEST_TOOLS) -e '.[convert,postgres]' --group $$group || exit; \
	done
	$(VENV)/crewai-0-203/bin/pytest -q tests/intercept/test_crewai.py & oldest=$$!; \
	$(VENV)/crewai-1-14/bin/pytest -q -m crewai_versions $(MARKED); newer=$$?; \
	wait $$oldest && exit $$newer

bench: $(INSTALLED) ## Measure beside the peers, which only this installs. BENCH="flag_off shadow" picks rows
	$(BIN)/uv pip install -q --python $(BIN)/python -c requirements.txt --group bench
	$(BIN)/python -m scripts.bench $(BENCH)

simulate-guard: $(INSTALLED) ## False alarms and speed of automatic rollback, on simulated traffic
	$(BIN)/python -m scripts.simulate_guard

simulate-promotion: $(INSTALLED) ## How often a correct and a wrong graph leave shadow, on simulated noise
	$(BIN)/python -m scripts.simulate_promotion

MODEL_VENV ?= $(VENV)/model
smoke-model: $(INSTALLED) ## NEGOTIATION against a real local model; downloads PyTorch and the model
	test -x $(MODEL_VENV)/bin/python || $(PYTHON) -m venv $(MODEL_VENV)
	$(MODEL_VENV)/bin/python -m pip install -q torch==2.13.0 'transformers[serving]' requests
	$(BIN)/python -m scripts.smoke_model $(MODEL_VENV)/bin/transformers

JUDGE_VENV ?= $(VENV)/judge
judge-check: ## Both error rates of the local judge; downloads PyTorch and two models
	test -x $(JUDGE_VENV)/bin/python || $(PYTHON) -m venv $(JUDGE_VENV)
	$(JUDGE_VENV)/bin/python -m pip install -q torch==2.13.0 -e '.[judge]'
	OMP_NUM_THREADS=1 $(JUDGE_VENV)/bin/python -m scripts.judge_check $(JUDGE)

lint: $(INSTALLED) ## Check format, lint, types and import rules
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

lock: $(INSTALLED) ## Pin requirements.txt again after a change to pyproject.toml
	$(BIN)/uv pip compile -q pyproject.toml --extra all --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.txt

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else "Python 3.11 to 3.13 is needed. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	test -x $(BIN)/uv || $(BIN)/python -m pip install -q -c requirements.txt uv
	$(BIN)/uv pip install -q --python $(BIN)/python -r requirements.txt -e .
	@touch $@
