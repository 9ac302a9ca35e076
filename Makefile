PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: train test cluster-test slow-test gpu lint wheel-test bench endurance

train: $(READY)
	$(BIN)/playout train minirts $(FLAGS)

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --ignore tests/cluster $(FLAGS)

cluster-test: $(READY)
	.ci/no-route $(BIN)/pytest tests/cluster $(FLAGS)

slow-test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m slow --ignore tests/cluster $(FLAGS)

gpu: $(READY)
	$(BIN)/playout gpu $(FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: $(READY)
	bash .ci/wheel-test

bench: $(READY)
	$(BIN)/python benchmarks/wide.py
	$(BIN)/python benchmarks/minirts.py
	$(BIN)/python benchmarks/rts_games.py
	$(BIN)/python benchmarks/cartpole.py
	$(BIN)/python benchmarks/mmo.py
	$(BIN)/python benchmarks/python_games.py
	$(BIN)/python benchmarks/replays.py

endurance: $(READY)
	$(BIN)/python benchmarks/endurance/games.py
	$(BIN)/python benchmarks/endurance/kills.py
	unshare --map-root-user --mount $(BIN)/python benchmarks/endurance/full_disk.py
	$(BIN)/python benchmarks/endurance/memory.py

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
