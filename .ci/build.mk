# Packages, format and lint.
.PHONY: deps lint lint-c lint-python lint-shell lint-web format

deps:
	.ci/install-packages .ci/packages/build.txt \
	    $(if $(filter-out deps all demo install deb dist,$(MAKECMDGOALS)),.ci/packages/test.txt) \
	    $(foreach goal,$(filter lint soak bench,$(MAKECMDGOALS)),.ci/packages/$(goal).txt)
	$(if $(filter test lint lint-web,$(MAKECMDGOALS)),.ci/install-node-packages tools/web)
	$(if $(filter test soak,$(MAKECMDGOALS)),.ci/install-otlp-definitions $(abspath $(BUILD))/otlp)

# `make lint FILES='a.c b.h'` checks only those C files.
FILES ?= $(shell find agent unwind writer tools tests -name node_modules -prune -o \
    \( -name '*.c' -o -name '*.h' -o -name '*.cc' \) -print)
TIDY = xargs -r -P $(shell nproc) -I FILE clang-tidy --quiet FILE --

lint: lint-c lint-python lint-shell lint-web

lint-c:
	clang-format --dry-run --Werror $(FILES)
	printf '%s\n' $(filter %.c,$(FILES)) | grep . | $(TIDY) $(PROJECT_FLAGS) $(LINT_FLAGS) \
	    -Wno-macro-redefined -Wno-unknown-attributes -fno-caret-diagnostics
	printf '%s\n' $(filter %.cc,$(FILES)) | grep . | $(TIDY) -I. -std=gnu++17 -fsized-deallocation \
	    -Wno-unknown-attributes -fno-caret-diagnostics

lint-python:
	$(PYTHON) -m flake8 .
	$(if $(wildcard tests/bench/*.py),$(PYTHON) -m mypy --cache-dir=$(BUILD)/mypy tests/bench)

lint-shell:
	shellcheck .ci/run .ci/install-* $(filter-out %.mk,$(wildcard .ci/packaging/*)) \
	    $(shell find agent tools tests -name node_modules \
	    -prune -o \( -name '*.sh' -o -name '*.bash' \) -print)

NODE_PROGRAMS := tools/web/node_modules/.bin
lint-web:
	@test -x $(NODE_PROGRAMS)/eslint || { echo 'eslint is missing: run make deps lint' >&2; exit 1; }
	$(NODE_PROGRAMS)/eslint --max-warnings 0 --config tools/web/eslint.config.js tools/web tests
	$(NODE_PROGRAMS)/tsc --project tools/web

format:
	clang-format -i $(FILES)
