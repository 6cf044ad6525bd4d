PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# In the order collected: sorted by their number of tests, the longest files would start last and run alone.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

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
	$(PYTEST) -m 'not slow'

test-all: compiled
	$(PYTEST)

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
SPEED := training_step models dispatch utilisation width gpu
MORE := suggestions mlssvr_fit large_fits online_speed reading
COMPARISONS := cec2017 tuning_tables continuous
SEARCHES := kvlcc2 kvlcc2_models virginia_beach_paper sea_paper
MEASURED := equal_accuracy race free_run tracks waves online_accuracy

bench: compiled .venv/mealpy/.installed
	set -e; for name in $(SPEED) $(MORE) $(MEASURED); do $(BIN)/python -m benchmarks.$$name; done
	$(BIN)/python -m benchmarks.swarm_cost .venv/mealpy/bin/python
	set -e; for name in $(COMPARISONS); do $(BIN)/seatune compare examples/$$name.yaml; done
	$(BIN)/seatune compare examples/tuning_tables.yaml --set compare.in_flight=8
	$(BIN)/python -m benchmarks.free_run model.name=bitca search.folds=null search.prune=true search.trials=24
	$(BIN)/seatune data simulate sea --seconds 1200 --seed 100 --out examples/data/simulated --force
	set -e; out=runs/bench-$$(date +%Y%m%d-%H%M%S); \
	for name in $(SEARCHES); do $(BIN)/seatune search examples/$$name.yaml --out $$out/$$name; done; \
	for label in lstm bp bitcn tcn_am bitca; do \
		$(BIN)/seatune evaluate $$out/kvlcc2_models "$$SEATUNE_DATA"/kvlcc2_hsva/*_10_10_*.dat --model $$label; \
	done

bench-quick: compiled
	set -e; for name in $(SPEED) $${SEATUNE_DATA:+race}; do QUICK=1 $(BIN)/python -m benchmarks.$$name; done
