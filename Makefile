# make demo   set up .venv, build, run the demo and write out/demo/report.html
# make test   the C++ and Python tests
# make lint   the linters and the type checker
export PYTHON ?= $(shell command -v python3)
PYTHON := $(PYTHON)
WERROR ?= OFF

BUILD := build/package
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
export PATH := $(BIN):$(PATH)
SOURCES := CMakeLists.txt $(shell find backends benches cmake models python reports roofline \
	-type f -not -name '*.pyc')
# The requirements that pyproject.toml lists at the keys $(1), one a line.
requirements = $(BIN)/python -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")'

.PHONY: demo test lint install configure-tests clean

demo: install
	$(BIN)/ridgebench demo --out out/demo

test: configure-tests .venv/test.txt
	cmake --build $(BUILD) --parallel $(shell nproc)
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(shell nproc)
	$(BIN)/pytest --quiet

lint: configure-tests .venv/test.txt .venv/lint.txt
	scripts/lint $(BUILD)

install: .venv/installed

# The tests share the package's build folder, so that nothing is compiled twice.
configure-tests: install
	scripts/system-packages test
	cmake -S . -B $(BUILD) -DRIDGEBENCH_TESTS=ON -DRIDGEBENCH_WERROR=$(WERROR) --log-level=WARNING

.venv/build.txt: pyproject.toml
	scripts/system-packages
	$(PYTHON) -m venv .venv
	$(call requirements,["build-system"]["requires"]) > $@.new
	$(PIP) --requirement $@.new cmake ninja
	mv $@.new $@

.venv/test.txt .venv/lint.txt: .venv/%.txt: .venv/build.txt
	$(call requirements,["project"]["optional-dependencies"]["$*"]) > $@.new
	$(PIP) --requirement $@.new
	mv $@.new $@

.venv/installed: .venv/build.txt $(SOURCES)
	@echo "Building ridgebench; the first time takes a few minutes."
	CMAKE_BUILD_PARALLEL_LEVEL=$(shell nproc) $(PIP) --no-build-isolation . \
		--config-settings=build-dir=$(BUILD) \
		--config-settings=cmake.define.RIDGEBENCH_TESTS=OFF \
		--config-settings=cmake.define.RIDGEBENCH_WERROR=$(WERROR)
	touch $@

clean:
	rm -rf .venv build
