PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# One process for each core, with one thread each. A file's tests stay together, as they share costly fixtures.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n logical --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow lint wheel bench

# A tour on synthetic fingers or, with DATA=FOLDER, the error rates on that dataset. Needs no PyTorch.
demo: .venv/base-installed
ifdef DATA
	$(BIN)/openveinnet evaluate "$(DATA:~/%=$(HOME)/%)" --out out/demo
else
	$(BIN)/openveinnet demo
endif

test: .venv/all-installed
	$(PYTEST) -m "not slow"

test-slow: .venv/all-installed
	$(PYTEST) -m slow

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Builds dist/*.whl, installs it outside the checkout, and runs it there.
wheel:
	$(PYTHON) tools/check_wheel.py

bench: .venv/all-installed
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/all-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[train,serve,cards,mqtt,osdp,postgres,cluster,dev]"
	touch $@ .venv/base-installed
