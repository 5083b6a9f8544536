PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# pip leaves an editable package without bytecode, and PYTHONDONTWRITEBYTECODE would keep it so.
COMPILE := $(BIN)/python -m compileall -q tether_tui

.PHONY: run test lint format snapshots fuzz bench termbench conformance schema docs

run: .venv/.app
	@$(BIN)/tether $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -q -n 3 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

snapshots: .venv/.dev
	$(BIN)/pytest -q tests/ui/test_snapshots.py --snapshot-update

fuzz: .venv/.dev
	FUZZ=long KILLS=200 WALKS=40 TURNS=1000 $(BIN)/pytest -q -n 3 --timeout 3600 $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

termbench: .venv/.dev
	$(BIN)/python -m benchmarks.termbench $(ARGS)

conformance: .venv/.dev
	$(BIN)/python -m scripts.conformance $(ARGS)

schema: .venv/.app
	$(BIN)/python -m tether_tui.remote.schema > docs/protocol.schema.json

docs: schema .venv/.dev
	$(BIN)/python -m scripts.keys_page
	$(BIN)/python -m scripts.flags_page
	$(BIN)/python -m scripts.pictures

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Tether needs Python 3.15 or later. Name one: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[mcp,serve]'
	$(COMPILE)
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	$(COMPILE)
	@touch .venv/.app $@
