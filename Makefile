PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo test lint bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,dev,onnx,optuna,problems]'
	touch $@

demo: setup
	$(BIN)/seatune data simulate --out examples/data/simulated --force
	$(BIN)/seatune search examples/demo.yaml

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# mealpy pins an old NumPy, so it gets an environment of its own.
.venv/mealpy/.installed: | setup
	$(PYTHON) -m venv .venv/mealpy
	.venv/mealpy/bin/python -m pip install --quiet mealpy
	touch $@

bench: setup .venv/mealpy/.installed
	$(BIN)/python -m benchmarks.suggestions
	$(BIN)/python -m benchmarks.swarm_cost .venv/mealpy/bin/python
	$(BIN)/python -m benchmarks.training_step
	$(BIN)/python -m benchmarks.mlssvr_fit
	$(BIN)/python -m benchmarks.large_fits
	$(BIN)/python -m benchmarks.online_speed
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.dispatch
	$(BIN)/python -m benchmarks.equal_accuracy
