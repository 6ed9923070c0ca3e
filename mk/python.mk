# The Python package, built and tested in a virtual environment of the build's own.

PYTHON ?= python3
VENV = $(BUILD)/venv
OWN_WHEEL = $(BUILD)/own-wheel
PIP = $(VENV)/bin/pip --quiet --disable-pip-version-check
PYTHON_SOURCES = pyproject.toml setup.py lib/scalar/types.h $(wildcard bindings/python/*.[ch] bindings/python/plica/*.py*)

$(VENV)/ready: mk/requirements.txt | $(BUILD)/needs/python
	$(call say,create,$(VENV)) $(PYTHON) -m venv $(VENV) && $(PIP) install -r $< && touch $@

# The tests install a wheel of this build's own libraries.
$(OWN_WHEEL)/ready: $(PYTHON_SOURCES) $(BUILD)/libplica.so $(BUILD)/libplica_runtime.so $(BUILD)/plica $(VENV)/ready
	@rm -rf $(@D) $(BUILD)/setuptools/lib.*
	+$(call say,package,$(@D)) PLICA_BUILD=$(BUILD) $(PIP) wheel --no-build-isolation --no-deps -w $(@D) . && touch $@

$(VENV)/has-plica: $(OWN_WHEEL)/ready
	@$(PIP) install --force-reinstall --no-deps $(OWN_WHEEL)/*.whl && touch $@

GROUPS_test-python = python
.PHONY: wheel wheel-in-conda test-python lint-python

# ---- The wheel for other machines ----

# A binary needs the glibc that it was compiled for, so this is a second build, with the compilers of mk/conda.
WHEELS = $(BUILD)/wheels
WHEEL_PYTHON = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
MANYLINUX = $(BUILD)/manylinux-$(WHEEL_PYTHON)

wheel:
	@env -u MAKEFLAGS -u MAKELEVEL CONDA_PYTHON=$(WHEEL_PYTHON) mk/conda $(MANYLINUX)/conda wheel-in-conda \
		BUILD=$(MANYLINUX) WHEELS=$(WHEELS) LLVM_LINK=static

# auditwheel copies in the libraries that a bare system lacks, and fails if anything needs a later glibc.
wheel-in-conda: all
	@rm -rf $(OWN_WHEEL) $(BUILD)/setuptools/lib.*
	@python3 -m pip --quiet install --root-user-action ignore -c mk/requirements.txt auditwheel patchelf numpy setuptools
	+$(call say,package,$(WHEELS)) PLICA_BUILD=$(BUILD) python3 -m pip --quiet wheel --no-build-isolation --no-deps -w $(OWN_WHEEL) .
	@python3 -m auditwheel repair --plat manylinux_2_28_$$(uname -m) --only-plat -w $(WHEELS) $(OWN_WHEEL)/*.whl \
		2>$(BUILD)/audit.log || { cat $(BUILD)/audit.log; exit 1; }

# ---- Tests and lint ----

test-python: $(VENV)/has-plica
	@$(VENV)/bin/pytest --quiet $(ONLY)

test-install: $(VENV)/ready

PYTHON_HEADERS = import numpy, sysconfig; print("-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include())
lint/bindings/python/%: LINT_FLAGS += $(shell $(VENV)/bin/python -c '$(PYTHON_HEADERS)')
$(addprefix lint/,$(wildcard bindings/python/*.c)): $(VENV)/ready

lint: lint-python
lint-python: $(VENV)/ready
	@$(VENV)/bin/ruff check --quiet && $(VENV)/bin/ruff format --quiet --diff && $(VENV)/bin/mypy --no-error-summary
