# make demo     set up .venv, build, run the demo and write out/demo/report.html
# make install  set up .venv and build
# make test     the C++ tests, under AddressSanitizer and UBSan, and the Python tests
# make lint     the linters and the type checker
# make clean    remove .venv and build
WERROR ?= OFF
JOBS ?= $(shell nproc)

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES := CMakeLists.txt $(shell find backends benches cmake compiler models python reports roofline \
	-type f -not -name '*.pyc')
# Runs a command with the environment's cmake and ninja.
ACTIVATED := PATH="$$PWD/$(BIN):$$PATH"
# The requirements that pyproject.toml lists at the keys $(1), one a line.
requirements = $(BIN)/python -c 'import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")'

.PHONY: demo install test lint clean lint-tools configure-tests always
.NOTPARALLEL:  # Each step uses every core, and two pips must not share an environment.

demo: install
	$(BIN)/ridgebench demo --out out/demo

install: $(BIN)/ridgebench

test: configure-tests install .venv/test.txt
	$(BIN)/cmake --build build/tests --target tests --parallel $(JOBS)
	$(BIN)/ctest --test-dir build/tests --output-on-failure --parallel $(JOBS)
	$(ACTIVATED) pytest --quiet

lint: lint-tools
	scripts/lint

lint-tools: configure-tests install .venv/test.txt .venv/lint.txt

clean:
	rm -rf .venv build

# It changes only when the compilers or the checkout's place do.
.venv/tools.txt: always
	@scripts/environment

.venv/build.txt: .venv/tools.txt pyproject.toml
	@$(call requirements,["build-system"]["requires"]) > $@.new
	$(PIP) --requirement $@.new cmake ninja
	@mv $@.new $@

.venv/test.txt .venv/lint.txt: .venv/%.txt: .venv/build.txt
	@$(call requirements,["project"]["optional-dependencies"]["$*"]) > $@.new
	$(PIP) --requirement $@.new
	@mv $@.new $@

$(BIN)/ridgebench: .venv/build.txt $(SOURCES)
	@echo "Building ridgebench; the first time takes a few minutes."
	$(ACTIVATED) CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(PIP) --no-build-isolation . \
		--config-settings=build-dir=build/package \
		--config-settings=cmake.define.RIDGEBENCH_WERROR=$(WERROR)

# Compiling each target as one source repays the time that the sanitizers take. The extension is
# configured for clang-tidy's sake, and not built.
configure-tests: .venv/build.txt
	@scripts/system-packages test
	$(ACTIVATED) cmake -S . -B build/tests -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=ON \
		-DRIDGEBENCH_TESTS=ON -DRIDGEBENCH_SANITIZE=ON -DRIDGEBENCH_WERROR=$(WERROR) \
		-DRIDGEBENCH_PYTHON=ON -DPython_EXECUTABLE="$$PWD/$(BIN)/python" \
		-Dpybind11_DIR="$$($(BIN)/python -c 'import pybind11; print(pybind11.get_cmake_dir())')"
