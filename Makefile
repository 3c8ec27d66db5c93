# Every target sets up what it needs, in .venv and build/.
PYTHON ?= python3
export GRAMIAN_ISAS ?= native
export GRAMIAN_WERROR ?= OFF

BIN := .venv/bin
WHEEL_TOOLS := build/wheel-tools
CXX_FILES := $(shell find cpp tests -name '*.cpp' -o -name '*.hpp')
SOURCES := $(filter cpp/%,$(CXX_FILES)) CMakeLists.txt cpp/simd/levels.cmake $(shell find python -type f -not -name '*.pyc')
INSTALLED := .venv/installed-$(GRAMIAN_ISAS)-$(GRAMIAN_WERROR)
LEVELS = $(BIN)/python -c 'import gramian; print(*gramian.show_config("dicts")["available_instruction_sets"])'

.PHONY: install demo test check-all bench lint format wheel check-wheel clean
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

$(WHEEL_TOOLS)/ready:
	$(PYTHON) -m venv $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/pip install --quiet build auditwheel patchelf
	touch $@

# Linux only. The wheel is built from the sdist, which shows that the sdist is complete.
wheel: dist/.built
dist/.built: $(WHEEL_TOOLS)/ready $(SOURCES) pyproject.toml README.md LICENSE $(wildcard licenses/*)
	rm -rf dist build/unrepaired
	GRAMIAN_ISAS=all $(WHEEL_TOOLS)/bin/python -m build --outdir build/unrepaired
	PATH="$(CURDIR)/$(WHEEL_TOOLS)/bin:$$PATH" auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	mv build/unrepaired/*.tar.gz dist
	touch $@

check-wheel: wheel
	$(WHEEL_TOOLS)/bin/python tools/check_wheel.py dist/*.whl
	$(WHEEL_TOOLS)/bin/python tools/check_wheel.py --oldest dist/*.whl

clean:
	rm -rf .venv build dist

include $(wildcard tools/*.mk)
