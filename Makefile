# Every target sets up what it needs, in .venv and build/.
PYTHON ?= python3
export GRAMIAN_ISAS ?= native
export GRAMIAN_WERROR ?= OFF

BIN := .venv/bin
CXX_FILES := $(shell find cpp tests -name '*.cpp' -o -name '*.hpp')
SOURCES := $(filter cpp/%,$(CXX_FILES)) CMakeLists.txt cpp/simd/levels.cmake $(shell find python -type f -not -name '*.pyc')
INSTALLED := .venv/installed-$(GRAMIAN_ISAS)-$(GRAMIAN_WERROR)
LEVELS = $(BIN)/python -c 'import gramian; print(*gramian.show_config("dicts")["available_instruction_sets"])'

.PHONY: install demo test check-all bench lint format clean
install: $(INSTALLED)

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], "cmake", "ninja", sep="\n")' > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

$(INSTALLED): .venv/tools $(SOURCES)
	rm -f .venv/installed-*
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --quiet --no-build-isolation \
		--config-settings=build-dir=build/native '.[test,lint]'
	touch $@

demo: install
	$(BIN)/python examples/demo.py

# Once for each instruction set that is built and that this machine runs. Then NumPy's and
# SciPy's own tests, under the patch.
test: install
	levels=$$($(LEVELS)) && test -n "$$levels" && for level in $$levels; do \
		echo "== $$level" && GRAMIAN_ISA=$$level $(BIN)/python -m pytest -q -m "not upstream" || exit 1; \
	done
	$(BIN)/python -m pytest -q -m upstream

check-all:
	$(MAKE) test lint GRAMIAN_ISAS=all GRAMIAN_WERROR=ON

bench: install
	$(BIN)/python -m bench $(CASES)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

format: install
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

clean:
	rm -rf .venv build dist

include $(wildcard tools/*.mk)
