PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo phase5 test test-install lint format lock

demo: $(INSTALLED) ## Play the migration, on a scripted model
	$(BIN)/debt-assistant demo

phase5: $(INSTALLED) ## Remove legacy and crewai from a temporary copy, and use it; needs a package index
	$(BIN)/python scripts/phase5.py

test: $(INSTALLED) ## Run the tests and the golden suite
	$(BIN)/pytest -n 2 --dist loadfile -q
	$(BIN)/turnout golden

test-install: $(INSTALLED) ## Install the built distribution elsewhere and use it; needs a package index
	$(BIN)/pytest -q -m install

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
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	@touch $@
