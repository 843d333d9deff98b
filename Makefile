# Each target installs what it needs into .venv, at the versions in requirements.txt.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: train test lint bench samples install

train: install
	$(BIN)/python -m train.ppo $(ARGS)

test: install
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable '.[bench]'
	$(BIN)/python -m eval.bench $(ARGS)

samples: install
	$(BIN)/python tests/formats/write_samples.py

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable '.[dev]'
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --no-deps dm-control
	touch $@
