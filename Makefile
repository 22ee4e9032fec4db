# Ray, which the tests need, has no build for a later Python than the one in .python-version.
PYTHON ?= $(shell command -v python$(shell cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(wildcard csrc/*/*) setup.py pyproject.toml

.PHONY: demo test lint format sanitize bench docs clean

demo: $(VENV)/.built
	@mkdir -p build/demo
	$(BIN)/starspy train -trainFile data/posts.train.txt -model build/demo/tags -label '#' -preset strong \
		2> build/demo/train.log || { cat build/demo/train.log >&2; exit 1; }
	@tail -n 1 build/demo/train.log
	$(BIN)/starspy test -testFile data/posts.test.txt -model build/demo/tags
	echo 'my sourdough is finally rising' | $(BIN)/starspy predict build/demo/tags -K 2

# Tests start hundreds of commands, and under PYTHONDONTWRITEBYTECODE each would compile the package anew.
test: $(VENV)/.tools
	$(BIN)/python -m compileall -q starspy
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint csrc/*/*.pyx csrc/*/*.pxd
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

format: $(VENV)/.tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(VENV)/.built
	$(BIN)/python docs/write_flags.py > docs/flags.md

# DATA is a folder of the public data sets, WORKLOADS their table; without them the input is generated.
bench: $(VENV)/.tools
	$(BIN)/python -m compileall -q starspy
	$(BIN)/python -m benchmarks $(if $(DATA),--data $(DATA)) $(ARGS)

# The suite, on a build of its own with AddressSanitizer, UBSan and Cython's bounds checks. RUN replaces the suite.
RUN ?= -m pytest --capture=sys --import-mode=append -m 'not unsanitized' -p no:cacheprovider \
	--ignore tests/neural --ignore tests/seq2seq
sanitize: $(VENV)/.tools
	STARSPY_SANITIZE=1 $(BIN)/python setup.py -q build --build-base build/checked --build-lib build/checked/lib
	$(BIN)/python -m compileall -q build/checked/lib
	PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/build/checked/lib:$(CURDIR) PYTHONMALLOC=malloc \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" $(BIN)/python $(RUN)

clean:
	rm -rf $(VENV) build dist *.egg-info starspy/_native/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.tools: $(VENV)/.built requirements-dev.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@touch $@
