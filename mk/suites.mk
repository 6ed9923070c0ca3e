# The suites of programs that Plica was not tuned for, each beside its peers.

SUITES = $(BUILD)/bench/suites
# Runs a command, and keeps the table that it prints.
run_suite = bash -o pipefail -c '$2 $(ONLY) | tee $(SUITES)/$1.md'

# ---- The suites in Python, which need the package in the same environment as its peers ----

$(PEER_VENV)/has-plica: $(WHEELS)/ready $(PEER_VENV)/openblas.so
	@$(PEER_VENV)/bin/pip --quiet --disable-pip-version-check install --force-reinstall --no-deps $(WHEELS)/*.whl && touch $@

GROUPS_bench-numerical = bench python
.PHONY: bench-numerical
bench-numerical: $(PEER_VENV)/has-plica
	@mkdir -p $(SUITES)
	@$(call run_suite,numerical,NUMBA_CACHE_DIR=$(SUITES)/numba $(PEER_VENV)/bin/python -m bench.suites.numerical)
