# Each target sets up what it needs in .venv. It takes Python 3.10 or later, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
C_SOURCES := $(shell find kernels_c -name '*.[ch]')
TEST_C_SOURCES := $(shell find tests -name '*.[ch]')
BUILD_INPUTS := pyproject.toml setup.py $(wildcard lite/toolchain/*.py) $(C_SOURCES)

.PHONY: demo test sanitize lint format clean

demo: $(VENV)/built
	$(BIN)/python examples/digits/demo.py

test: $(VENV)/built-for-development
	$(BIN)/python -m pytest -q $(PYTEST_FLAGS)

sanitize: $(VENV)/built-for-development
	$(BIN)/python tools/sanitize.py $(SANITIZE_SCRIPT)

lint: $(VENV)/built-for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict lite ops
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES) $(TEST_C_SOURCES)

format: $(VENV)/built-for-development
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_SOURCES) $(TEST_C_SOURCES)

clean:
	rm -rf $(VENV) build dist *.egg-info lite/runtime/_ffi.py lite/runtime/liblite.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/built-for-development: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/built
