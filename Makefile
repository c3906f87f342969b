# Each target sets up what it needs in .venv. Pass options on like this: make app ARGS="--port 9000"

VENV := .venv
# The first Python that is new enough. Choose another with PYTHON=..., before .venv exists.
PYTHON ?= $(shell for python in python3 python python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
# With .venv on the PATH, a terminal in JupyterLab finds pytest and vemlib too.
RUN := PATH="$(CURDIR)/$(VENV)/bin:$$PATH" $(VENV)/bin/python -m

.PHONY: help app lab site book test-unit test test-slow test-all torch lint clean

help:
	@echo "make app     open the dashboard"
	@echo "make lab     open the lessons in JupyterLab"
	@echo "make site    build the course as a static site, in site/; it needs Node.js"
	@echo "make book    the same, with all the lessons in site/vemlib.pdf"
	@echo "make test    run the unit tests, every lesson and solution under nbval, and one browser test"
	@echo "             test-unit runs only the unit tests, test-all runs every test, and test-slow those that test omits"
	@echo "make torch   add PyTorch, a large download, without which one lesson's optional cell is not tested"
	@echo "make lint    check style and types; the JavaScript needs Node.js"
	@echo "make clean   remove all that these have installed or built"

app: $(VENV)/has-vemlib
	@$(RUN) vemlib app $(ARGS)

# In a container, root is often the only user.
lab: $(VENV)/has-vemlib
	@$(RUN) vemlib lab $(ARGS) --allow-root

site: $(VENV)/has-site node_modules/has-all
	@$(RUN) vemlib.course.authoring.site

book: $(VENV)/has-site node_modules/has-all
	@$(RUN) vemlib.course.authoring.site --book

# The test processes already fill the cores, so BLAS threads would only compete.
PYTEST := OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses=auto --maxprocesses=4
# The markers are defined in pyproject.toml.
SLOW := (statistical or integration or browser or site)

test-unit: $(VENV)/has-test
	@$(PYTEST) --dist=worksteal -m "not ($(SLOW) or notebook)" $(ARGS)

test: $(VENV)/has-test
	@$(PYTEST) --dist=worksteal -m "smoke or not $(SLOW)" $(ARGS)

# The tests of one file share a browser or a server, so they go to one process.
test-slow: $(VENV)/has-test book
	@$(PYTEST) --dist=loadfile -m "$(SLOW) and not smoke" $(ARGS)

test-all: test test-slow

torch: $(VENV)/has-torch

lint: $(VENV)/has-lint node_modules/has-all
	@$(RUN) ruff check .
	@$(RUN) ruff format --check .
	@$(RUN) mypy
	@$(VENV)/bin/lint-imports
	@node_modules/.bin/biome check

clean:
	rm -rf $(VENV) node_modules build site

# A has-... file is written only once its step has finished, so a step that was interrupted runs again.
$(VENV)/has-pip:
	@test -n "$(PYTHON)" || { echo "vemlib needs Python 3.11 or newer. Name one with PYTHON=..." >&2; exit 1; }
	"$(PYTHON)" -m venv $(VENV)
	@touch $@

# An interrupted pip can leave half a package that looks whole, so the next run writes over everything.
define install
@again=$$(test -e $@.unfinished && echo --ignore-installed); touch $@.unfinished; \
	$(RUN) pip install $$again $(1)
@rm $@.unfinished; touch $@
endef

$(VENV)/has-vemlib: pyproject.toml $(VENV)/has-pip
	$(call install,--editable ".")

$(VENV)/has-test $(VENV)/has-lint $(VENV)/has-site: $(VENV)/has-%: $(VENV)/has-vemlib
	$(call install,--editable ".[$*]")

# PyTorch is no dependency of vemlib. It is only here to test the optional cell of lesson 13.
$(VENV)/has-torch: $(VENV)/has-pip
	$(call install,torch==2.13.0)

node_modules/has-all: package.json package-lock.json
	@command -v npm > /dev/null || { echo "This needs Node.js 20 or newer, with npm." >&2; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@
