PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench generated

demo: .venv/base
	$(BIN)/dla-store demo

test: .venv/with-test
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-test
	$(BIN)/python -m benchmarks $(ONLY)

generated: .venv/base
	$(BIN)/python -m docs.generate

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

.venv/with-%: .venv/base
	$(INSTALL) -e '.[$*]'
	touch $@
