VENV ?= .venv
PYTHON ?= python3
LOWEST ?= $(VENV)/lowest
TORCH ?= 2.13.0
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

# The install leaves out bytecode, so the first import must be free to write it.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo test test-slurm test-lowest bench reproduce torch

demo: $(VENV)/.base
	$(BIN)/python run.py algo=trpo env=atari_pong launcher.num_cpu=16 steps=40960

test: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy & types=$$!; $(BIN)/pytest -n 2 --dist worksteal; tests=$$?; wait $$types && exit $$tests

test-slurm: $(VENV)/.dev
	tests/slurm/slurm.sh run $(BIN)/pytest tests/slurm

# Installs each lower bound of pyproject.toml, and uses it once. torch comes with CUDA: 5 GB.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) tests/lowest/pins.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --no-compile --constraint $(LOWEST)/pins.txt \
		--editable '.[all]' filelock pytest setuptools
	$(LOWEST)/bin/pytest tests/lowest tests/offline/test_reading.py

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/first_run.py
	$(BIN)/python benchmarks/speed.py

reproduce: $(VENV)/.dev
	$(BIN)/python benchmarks/learning.py $(ROWS)

# On Linux the default build of torch brings gigabytes of CUDA libraries, so it is taken only
# where there is a GPU. The CPU build is looked for in pip's own sources first.
torch: | $(BIN)/python
	@if [ "$$(uname)" != Linux ] || nvidia-smi -L 2>/dev/null | grep -q GPU; then \
		$(PIP) torch==$(TORCH); \
	else \
		$(PIP) torch==$(TORCH)+cpu 2>/dev/null || $(PIP) torch==$(TORCH)+cpu --index-url $(TORCH_CPU_INDEX); \
	fi

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | torch
	$(PIP) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | torch
	$(PIP) --no-compile --editable '.[dev]'
	touch $@ $(VENV)/.base
