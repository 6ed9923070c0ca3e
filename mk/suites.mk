# The suites of programs that Plica was not tuned for, each beside its peers.

SUITES = $(BUILD)/bench/suites
# Runs a command, and keeps the table that it prints.
run_suite = bash -o pipefail -c '$2 $(ONLY) | tee $(SUITES)/$1.md'

# ---- The suites in Python, which need the package in the same environment as its peers ----

$(PEER_VENV)/has-plica: $(OWN_WHEEL)/ready $(PEER_VENV)/openblas.so
	@$(PEER_VENV)/bin/pip --quiet --disable-pip-version-check install --force-reinstall --no-deps $(OWN_WHEEL)/*.whl && touch $@

PYTHON_SUITES = bench-numerical bench-textbook bench-algorithms bench-spectral
$(foreach goal,$(PYTHON_SUITES),$(eval GROUPS_$(goal) = bench python))
SUITE_PYTHON = NUMBA_CACHE_DIR=$(SUITES)/numba ALGORITHM_PEERS=$(ALGORITHM_PEERS) SPECTRAL_PEERS=$(SPECTRAL_PEERS) \
               $(PEER_VENV)/bin/python

.PHONY: $(PYTHON_SUITES)
$(PYTHON_SUITES): bench-%: $(PEER_VENV)/has-plica
	@mkdir -p $(SUITES)
	@$(call run_suite,$*,$(SUITE_PYTHON) -m bench.suites.$*)

ALGORITHM_PEERS = $(SUITES)/algorithms/peers.so
ALGORITHM_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/suites/algorithms/peers/*.c))
ALGORITHM_FLAGS = -O3 -march=native $(if $(filter x86_64,$(shell uname -m)),-mprefer-vector-width=512) -ffast-math -fopenmp

$(ALGORITHM_OBJECTS): $(BUILD)/%.o: %.c bench/suites/algorithms/peers/peers.h mk/suites.mk | $(BUILD)/needs/build
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CC) $(ALGORITHM_FLAGS) -fPIC -I. -c $< -o $@

VQSORT_PEER = $(SUITES)/algorithms/peers/vqsort.o

$(VQSORT_PEER): bench/suites/algorithms/peers/vqsort.cpp mk/suites.mk | $(BUILD)/needs/build
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CXX) $(ALGORITHM_FLAGS) -fPIC -c $< -o $@

# Linking with -ffast-math would flush subnormals in the whole process.
$(ALGORITHM_PEERS): $(ALGORITHM_OBJECTS) $(VQSORT_PEER)
	$(call say,link,$@) $(CXX) -shared -fopenmp $^ -lhwy_contrib -lhwy -lm -o $@

bench-algorithms: $(ALGORITHM_PEERS)

SPECTRAL_PEERS = $(SUITES)/spectral/peers.so

$(SPECTRAL_PEERS): $(wildcard bench/suites/spectral/peers/*.c) mk/suites.mk | $(BUILD)/needs/build
	@mkdir -p $(@D)
	$(call say,compile,$@) $(CC) $(filter-out -ffast-math,$(ALGORITHM_FLAGS)) -fcx-limited-range -fno-math-errno -fPIC -shared \
	    $(filter %.c,$^) -lfftw3_omp -lfftw3f_omp -lfftw3 -lfftw3f -lm -o $@

bench-spectral: $(SPECTRAL_PEERS)

# Only Python calls these peers, so they have no header.
lint/bench/suites/spectral/%: CPPFLAGS += -Wno-missing-prototypes

# ---- The mini-apps ----

APP_SOURCES = $(filter-out %/main.c,$(wildcard bench/suites/apps/*.c))
APP_OBJECTS = $(APP_SOURCES:%.c=$(BUILD)/%.o)

# The peers are built as their users would build them, which is not with the project's strict arithmetic.
$(APP_OBJECTS): $(BUILD)/%.o: %.c mk/suites.mk | $(BUILD)/needs/build
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CC) -O3 -march=native -fno-math-errno -fopenmp -I. -Iinclude -MMD -MP -c $< -o $@

$(SUITES)/apps/apps: $(APP_OBJECTS) $(BUILD)/libplica.so \
                     $(patsubst %,$(BUILD)/bench/%.o,suites/apps/main clock columns memory problem process workloads/random)
	$(call say,link,$@) $(LINK_CLIENT) -fopenmp

.PHONY: bench-apps
bench-apps: $(SUITES)/apps/apps
	@$(call run_suite,apps,OMP_PROC_BIND=true $<)

# Clang borrows GCC's omp.h, less one attribute that it cannot parse.
lint/bench/suites/%: TIDY_FLAGS = -idirafter $(shell gcc -print-file-name=include) '-D__malloc__(free)='
lint/bench/suites/algorithms/peers/vqsort.cpp: LINT_FLAGS = -std=c++17 -Wall -Wextra -fopenmp $(CPPFLAGS)
