PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run test test-oldest lint bench growth shapes picture fuzz

run: $(VENV)/installed
	$(BIN)/tripcount analyze ll_samples/bounds_check.ll

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto

# `make test` has the newest Numba that is supported. This puts the oldest in front of it.
test-oldest: $(VENV)/installed-dev $(VENV)/oldest/installed
	PYTHONPATH=$(abspath $(VENV))/oldest $(BIN)/pytest -q -n auto tests/kernels tests/gradients/test_kernels.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Runs until it is interrupted, or as in: make fuzz FUZZ="--seed 5000 --seconds 600"
# The other targets are c-counts, c-plans and c-rewrite, which need clang, rewrite and sympy: make fuzz FUZZ="--target sympy"
fuzz: $(VENV)/installed
	$(BIN)/python -m fuzz $(FUZZ)

# These need clang-22 and opt-22. The first also needs libstb-dev, and the picture needs Graphviz.
# For other code: make bench BENCH=folder/of/ll/files
bench: $(VENV)/installed
	$(BIN)/python -m benchmarks.real $(BENCH)

growth: $(VENV)/installed
	$(BIN)/python -m benchmarks.growth

shapes: $(VENV)/installed
	$(BIN)/python -m benchmarks.shapes

picture: $(VENV)/installed
	$(BIN)/tripcount graph ll_samples/triangle.ll --assume 'n > 0' -o docs/graph.svg

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	$(BIN)/python -m compileall -q tripcount
	touch $@

$(VENV)/oldest/installed: $(VENV)/installed
	$(BIN)/pip install -q --upgrade --target $(@D) 'numba==0.66.*' 'llvmlite==0.48.*'
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
