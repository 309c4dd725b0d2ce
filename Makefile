# Every target sets up what it needs in $(VENV). ARGS goes to pytest, the benchmarks or the soak
# run, as in: make test ARGS='-k futex'
PYTHON ?= python3
VENV ?= .venv
ARGS ?=

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
C_FILES = find tracer fuzz tests benchmarks examples -name '*.[ch]'
# cmake and ninja come from the environment, so that a C compiler is all that must be installed.
WITH_TOOLS := PATH="$$(cd $(BIN) && pwd):$$PATH"

.PHONY: demo test lint format bench soak fuzz lock clean
.NOTPARALLEL:

demo: $(VENV)/package.stamp
	@mkdir -p build
	$(BIN)/pinball record -o build/dice.pinball -- $(BIN)/python examples/dice.py
	$(BIN)/pinball replay build/dice.pinball
	@echo "Run without pinball, the same program gives something else:"
	$(BIN)/python examples/dice.py

test: $(VENV)/dev.stamp $(VENV)/package.stamp
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy benchmarks/*.py benchmarks/plugins/*.py
	$(C_FILES) | xargs $(BIN)/clang-format --dry-run --Werror
	$(WITH_TOOLS) cmake -S . -B build/lint -G Ninja -DCMAKE_BUILD_TYPE=Release -DPINBALL_WERROR=ON
	$(WITH_TOOLS) cmake --build build/lint
	find tracer -name '*.c' | xargs -n 4 -P "$$(nproc)" $(BIN)/clang-tidy --quiet -p build/lint

format: $(VENV)/dev.stamp
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	$(C_FILES) | xargs $(BIN)/clang-format -i

bench: $(VENV)/package.stamp
	@$(BIN)/python benchmarks/bench.py $(ARGS)

# Any other file in benchmarks/, as in bench-hooks.
bench-%: $(VENV)/package.stamp
	@$(BIN)/python benchmarks/$*.py $(ARGS)

soak: $(VENV)/package.stamp
	@$(BIN)/python benchmarks/soak.py $(ARGS)

# atheris has wheels for few Pythons, so it is no part of the dev extra.
fuzz: $(VENV)/package.stamp
	$(PIP) install 'atheris>=3,<4'
	$(BIN)/python fuzz/run.py $(ARGS)

# Keeps the present pins where it can. ARGS=--upgrade moves them all.
lock: | $(BIN)/pip
	$(PIP) install uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' -o requirements.lock $(ARGS)

clean:
	rm -rf build dist $(VENV)/package.stamp

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/build-tools.stamp: requirements.lock | $(BIN)/pip
	$(PIP) install -c requirements.lock scikit-build-core cmake ninja
	@touch $@

$(VENV)/dev.stamp: requirements.lock | $(BIN)/pip
	$(PIP) install -r requirements.lock
	@touch $@

# Folders are prerequisites too: removing a source file changes nothing else.
$(VENV)/package.stamp: $(VENV)/build-tools.stamp pyproject.toml CMakeLists.txt \
		$(shell find tracer) $(wildcard pintools_compat/include/pinball/*.h)
	$(WITH_TOOLS) $(PIP) install -c requirements.lock --no-build-isolation --editable .
	@touch $@
