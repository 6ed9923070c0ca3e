# The Python package, built and tested in a virtual environment of the build's own.

PYTHON ?= python3
VENV = $(BUILD)/venv
WHEELS = $(BUILD)/wheels
PIP = $(VENV)/bin/pip --quiet --disable-pip-version-check
PYTHON_SOURCES = pyproject.toml setup.py lib/scalar/types.h $(wildcard bindings/python/*.[ch] bindings/python/plica/*.py*)

$(VENV)/ready: mk/requirements.txt | $(BUILD)/needs/python
	$(call say,create,$(VENV)) $(PYTHON) -m venv $(VENV) && $(PIP) install -r $< && touch $@

# auditwheel copies in the libraries that a bare system lacks, and tags the wheel with the oldest glibc that it runs on.
# That follows the compiler's own glibc; mk/conda has an old one.
$(WHEELS)/ready: $(PYTHON_SOURCES) $(BUILD)/libplica.so $(BUILD)/libplica_runtime.so $(BUILD)/plica $(VENV)/ready
	@rm -rf $(WHEELS) $(BUILD)/setuptools/lib.*
	+$(call say,package,$(WHEELS)) PLICA_BUILD=$(BUILD) $(PIP) wheel --no-build-isolation --no-deps -w $(WHEELS)/bare .
	@PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair -w $(WHEELS) $(WHEELS)/bare/*.whl 2>$(WHEELS)/audit.log || \
		{ cat $(WHEELS)/audit.log; exit 1; }
	@rm -r $(WHEELS)/bare && touch $@

$(VENV)/has-plica: $(WHEELS)/ready
	@$(PIP) install --force-reinstall --no-deps $(WHEELS)/*.whl && touch $@

GROUPS_wheel = python
GROUPS_test-python = python
.PHONY: wheel test-python lint-python
wheel: $(WHEELS)/ready

test-python: $(VENV)/has-plica
	@$(VENV)/bin/pytest --quiet $(ONLY)

test-install: wheel

PYTHON_HEADERS = import numpy, sysconfig; print("-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include())
lint/bindings/python/%: LINT_FLAGS += $(shell $(VENV)/bin/python -c '$(PYTHON_HEADERS)')
$(addprefix lint/,$(wildcard bindings/python/*.c)): $(VENV)/ready

lint: lint-python
lint-python: $(VENV)/ready
	@$(VENV)/bin/ruff check --quiet && $(VENV)/bin/ruff format --quiet --diff && $(VENV)/bin/mypy --no-error-summary
