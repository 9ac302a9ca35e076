PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The tests that start Ray are skipped where this does not work.
NO_ROUTE = $(shell .ci/no-route true 2> /dev/null && echo .ci/no-route)

.PHONY: train test test-kernels gpu lint wheel-test bench

train: $(READY)
	$(BIN)/playout train minirts $(FLAGS)

test: $(READY)
	$(NO_ROUTE) $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(FLAGS)

test-kernels: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m kernels tests/gpu $(FLAGS)

gpu: $(READY)
	$(BIN)/playout gpu $(FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: $(READY)
	PYTHON=$(PYTHON) bash .ci/wheel-test

bench: $(READY)
	$(BIN)/python benchmarks/minirts.py
	$(BIN)/python benchmarks/rts_games.py
	$(BIN)/python benchmarks/cartpole.py
	$(BIN)/python benchmarks/mmo.py
	$(BIN)/python benchmarks/python_games.py
	$(BIN)/python benchmarks/replays.py

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
