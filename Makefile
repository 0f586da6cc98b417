# Each target makes the virtual environment that it needs. `make help` lists them.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CPP_FILES = $(shell git ls-files '*.hpp' '*.cpp' '*.h' '*.c' '*.cu' ':!tests/golden')

.PHONY: verify test test-full test-gpu gpu-report test-faults golden lint format help

verify: $(VENV)/has-base ## generate, build and check instances.yaml, on the GPU if there is one
	$(BIN)/python -m codegen verify

test: $(VENV)/has-test ## the test suite, without its exhaustive sets, most planted faults and the GPU tests
	$(BIN)/python -m pytest -n auto --dist loadfile

test-full: $(VENV)/has-test ## the test suite with its exhaustive sets
	$(BIN)/python -m pytest -n auto --dist loadfile --full

test-gpu: $(VENV)/has-test ## the tests that need a GPU: make test-gpu TARGET=gfx942
	TILEWRIGHT_TEST_GPU=$(or $(TARGET),$(error name the GPU, as in TARGET=gfx942)) \
	  $(BIN)/python -m pytest -m gpu --full

gpu-report: $(VENV)/has-bench verify test-gpu ## verify, test and time: make gpu-report TARGET=gfx942
	$(BIN)/python -m benchmarks.speed

test-faults: $(VENV)/has-test ## plant each fault in the kernels, and see the verifier find it
	$(BIN)/python -m pytest -n auto --dist loadfile --faults tests/tools/test_faults.py \
	  tests/fixed/test_fixed_faults.py tests/amd/test_emulated_kernels.py::test_the_verifier_finds

golden: $(VENV)/has-base ## bring tests/golden up to date
	$(BIN)/python -m tests.golden.update

lint: $(VENV)/has-lint ## ruff, mypy and clang-format
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

format: $(VENV)/has-lint ## reformat the Python and the C++
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CPP_FILES)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

$(VENV)/has-base: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/has-test $(VENV)/has-lint $(VENV)/has-bench: $(VENV)/has-%: $(VENV)/has-base
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
