PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: run test lint speed board

run: $(INSTALLED)
	$(BIN)/bench run --models all --dataset sp500

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=extensions/chronos $(BIN)/mypy extensions/chronos/bench_chronos
	$(BIN)/lint-imports
	$(BIN)/bench publish --check

speed: $(INSTALLED)
	$(BIN)/pytest tests/speed --benchmark-only --benchmark-columns=mean

board: $(INSTALLED)
	$(BIN)/bench run --models all --dataset sp500 --out results/runs/sp500
	$(BIN)/bench publish results/runs/sp500 --replace

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
