# The benchmark: a driver that is linked to Plica, and libraries that it loads to make each peer.

PROBLEM_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,bench/problem.c bench/memory.c examples/cg/matrix.c $(wildcard bench/workloads/*.c))
DRIVER_OBJECTS = $(sort $(PROBLEM_OBJECTS) $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/*.c)))
PEER_HEADERS = bench/peers/peers.h bench/runtimes/parallel.h bench/problem.h bench/memory.h include/plica.h
PEER_FLAGS = -O3 -g -march=native -ffast-math -I. -Iinclude -fPIC -fno-semantic-interposition -fno-plt -shared

# No one set of flags suits every loop, and a compiler that is older than the processor guesses its vector width and
# tuning badly. So the peers are built in all these ways, and each workload gets the best.
PEER_BUILDS := gcc gcc-scalar $(if $(filter x86_64,$(shell uname -m)),gcc-256 gcc-512 clang)
PEER_gcc = gcc
PEER_gcc-scalar = gcc -funroll-loops -fno-tree-loop-vectorize
PEER_gcc-256 = gcc $(GCC_UNROLLING) -mprefer-vector-width=256
PEER_gcc-512 = gcc $(GCC_UNROLLING) -mprefer-vector-width=512 -mtune=icelake-server
PEER_clang = clang-19 -fveclib=libmvec -Wno-pass-failed
# Gives reductions several accumulators.
GCC_UNROLLING = -funroll-loops -fvariable-expansion-in-unroller --param max-variable-expansions-in-unroller=3

PEER_LIBRARIES = $(PEER_BUILDS:%=$(BUILD)/bench/builds/%.so) $(patsubst %,$(BUILD)/bench/runtimes/%.so,serial openmp tbb)
BENCH_FLAGS = -DBUILD_FOLDER='"$(BUILD)"' -DPEER_BUILDS='$(PEER_BUILDS:%="%",)'

$(BUILD)/bench/builds/%.so: $(wildcard bench/peers/*.c) $(PEER_HEADERS) mk/bench.mk | $(BUILD)/needs/bench
	@mkdir -p $(@D)
	$(call say,compile,$@) $(PEER_$*) $(PEER_FLAGS) -fopenmp-simd $(filter %.c,$^) -lm -o $@

$(BUILD)/bench/runtimes/%.so: bench/runtimes/%.c $(PEER_HEADERS) | $(BUILD)/needs/bench
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CC) $(PEER_FLAGS) $(if $(filter openmp,$*),-fopenmp) $< -o $@

$(BUILD)/bench/runtimes/tbb.so: bench/runtimes/tbb.cpp $(PEER_HEADERS) | $(BUILD)/needs/bench
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CXX) $(PEER_FLAGS) $< -ltbb -o $@

$(BUILD)/bench/bandwidth.o: CFLAGS += -O3 -march=native
$(BUILD)/bench/contestants.o $(BUILD)/bench/python.o: PROJECT_FLAGS += $(BENCH_FLAGS)
$(BUILD)/bench/contestants.o: mk/bench.mk

# The peers take their scratch memory from the driver.
$(BUILD)/bench/memory.o: PROJECT_FLAGS += -fvisibility=default
$(BUILD)/bench/bench: $(DRIVER_OBJECTS) $(BUILD)/libplica.so | $(PEER_LIBRARIES)
	$(call say,link,$@) $(LINK_CLIENT) -rdynamic -ldl

# ---- Peers from PyPI. Only `deps` installs them; a run without them says that they are skipped. ----

PEER_VENV = $(BUILD)/bench/venv
PYPI_PEERS = $(if $(filter deps,$(MAKECMDGOALS)),$(PEER_VENV)/openblas.so)

$(PEER_VENV)/openblas.so: bench/python/requirements.txt | $(BUILD)/needs/bench
	$(call say,install,$<) python3 -m venv $(PEER_VENV) && $(PEER_VENV)/bin/pip install --quiet --requirement $<
	@ln -sfr $(PEER_VENV)/lib/python*/site-packages/scipy_openblas32/lib/libscipy_openblas.so $@ && touch $@

.PHONY: bench
bench: $(BUILD)/bench/bench $(BUILD)/bench/embedding/main $(PYPI_PEERS)
	@bash -o pipefail -c '$< --chart $(BUILD)/bench/results.svg $(ONLY) | tee $(BUILD)/bench/results.md'
	@$(if $(ONLY),,$(MAKE) bench-calls)
	@$(if $(ONLY),,$(MAKE) bench-limits)
	$(if $(ONLY),,@$(EMBEDDING_BENCH))

# ---- The scheduler's own costs ----

$(BUILD)/bench/scheduler/costs: $(BUILD)/bench/scheduler/costs.o $(BUILD)/bench/clock.o $(BUILD)/libplica_internal.a
	$(call say,link,$@) $(LINK) $^ -lm -o $@

.PHONY: bench-scheduler
bench-scheduler: $(BUILD)/bench/scheduler/costs
	@$<

# ---- The breadth sweep ----

# Integers wrap and floats round as Plica's do, so that results can be compared.
SWEEP_FLAGS = -std=c++20 -I. -Iinclude -Wall -Wextra -Wno-missing-field-initializers -fwrapv -ffp-contract=off \
              -fno-math-errno -DOPENBLAS='"$(PEER_VENV)/openblas.so"'
SWEEP_OBJECTS = $(patsubst %.cpp,$(BUILD)/%.o,$(wildcard bench/sweep/*.cpp)) \
                $(patsubst %,$(BUILD)/bench/%.o,clock process memory problem workloads/random)

$(BUILD)/bench/sweep/complex.o: SWEEP_FLAGS += -fcx-limited-range

$(BUILD)/bench/sweep/%.o: bench/sweep/%.cpp | $(BUILD)/needs/build
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CXX) $(SWEEP_FLAGS) $(if $(filter main report inputs,$*),-O1,-O3) -march=native -MMD -MP -c $< -o $@

$(BUILD)/bench/sweep/sweep: $(SWEEP_OBJECTS) $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT) -lstdc++ -ldl

.PHONY: sweep
sweep: $(BUILD)/bench/sweep/sweep $(PYPI_PEERS)
	@set -f; $< $(ONLY)
