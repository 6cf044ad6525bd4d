PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo test lint bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/seatune data simulate --out examples/data/simulated --force
	$(BIN)/seatune search examples/demo.yaml

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: setup
	$(BIN)/python -m benchmarks.training_step
	$(BIN)/python -m benchmarks.mlssvr_fit
	$(BIN)/python -m benchmarks.dispatch
	$(BIN)/python -m benchmarks.equal_accuracy
