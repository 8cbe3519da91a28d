PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel bench catalogue

demo: .venv/installed
	$(BIN)/sansregret compare nyse-o

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The built wheel, in a new environment outside the checkout.
wheel: .venv/installed-dev
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(BIN)/python -m build --wheel --outdir "$$work" >/dev/null; \
	$(PYTHON) -m venv "$$work/env"; cd "$$work"; env/bin/pip install -q ./*.whl; \
	env/bin/sansregret compare nyse-o -s gbh -s eg; \
	env/bin/sansregret audit example nyse-o --report audit.html

# `make bench ONLY="headline startup"` runs some sections. BLAS gets one thread and its own kernels.
bench: .venv/installed-dev .venv-peer/installed
	env -u PYTHONDONTWRITEBYTECODE -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
	$(BIN)/python -m benchmarks $(ONLY)

catalogue: .venv/installed
	$(BIN)/python scripts/build_catalogue.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/installed

# The peer needs an older pandas, so it has an environment of its own.
.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install -q universal-portfolios==0.4.17 six "pandas<3"
	touch $@
