PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup compiled demo test test-all lint bench bench-quick

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,dev,onnx,optuna,problems]'
	touch $@

demo: setup
	$(BIN)/seatune data simulate --out examples/data/simulated --force
	$(BIN)/seatune search examples/demo.yaml

# The tests start hundreds of processes, which would each compile seatune anew where Python writes no bytecode.
compiled: setup
	$(BIN)/python -m compileall -q src/seatune searchers trainables clusters dashboards platform

test: compiled
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-all: compiled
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

# Each writes Markdown tables. Those on the measured data need SEATUNE_DATA.
SPEED := training_step dispatch utilisation width gpu
MORE := suggestions mlssvr_fit large_fits online_speed reading
COMPARISONS := cec2017 tuning_tables continuous
SEARCHES := kvlcc2 kvlcc2_models virginia_beach_paper
MEASURED := equal_accuracy race free_run tracks waves online_accuracy

bench: setup .venv/mealpy/.installed
	set -e; for name in $(SPEED) $(MORE) $(MEASURED); do $(BIN)/python -m benchmarks.$$name; done
	$(BIN)/python -m benchmarks.swarm_cost .venv/mealpy/bin/python
	set -e; for name in $(COMPARISONS); do $(BIN)/seatune compare examples/$$name.yaml; done
	set -e; for name in $(SEARCHES); do $(BIN)/seatune search examples/$$name.yaml; done

bench-quick: setup
	set -e; for name in $(SPEED); do QUICK=1 $(BIN)/python -m benchmarks.$$name; done
