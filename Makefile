# Needs only make and Python 3.11 or later. Everything is installed into .venv on first use.

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$p && break; done)
PORT ?= 8000
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
GENERATORS := $(VENV)/generators

.PHONY: help run demo test lint constraints

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

run: $(VENV)/.product ## Serve on 127.0.0.1; PORT=8000 by default
	@$(BIN)/briareus serve --port $(PORT)

demo: $(VENV)/.product ## Send examples/orders.csv through a temporary service
	@$(BIN)/python examples/demo.py

test: $(VENV)/.test $(GENERATORS)/.ready ## Run the tests; ARGS go to pytest
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.lint ## Check style, formatting, types and import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

constraints: ## Pin what pyproject.toml asks for; needs uv, and ARGS=--upgrade moves the pins
	uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --extra test --extra lint \
		--no-annotate --custom-compile-command "make constraints" --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Briareus needs Python 3.11 or later. Install it, or set PYTHON=/path/to/python."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Briareus into $(VENV)"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Briareus and its $* tools into $(VENV)"
	@$(INSTALL) --editable '.[$*]'
	@touch $@ $(VENV)/.product

# The client generators are kept apart, since openapi-python-client needs an older typer than Briareus does.
$(GENERATORS)/.ready: tests/clients/generators.txt tests/clients/package.json | $(BIN)/pip
	@echo "Installing the client generators into $(GENERATORS)"
	@$(BIN)/python -m venv $(GENERATORS)
	@$(GENERATORS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@cp tests/clients/package.json $(GENERATORS)
	@if command -v npm >/dev/null; then \
		npm install --prefix $(GENERATORS) --loglevel error --no-audit --no-fund --ignore-scripts && touch $@; \
	fi
