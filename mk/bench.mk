# The benchmark: a driver that is linked to Plica, and libraries that it loads to make each peer.

PROBLEM_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,bench/problem.c bench/memory.c $(wildcard bench/workloads/*.c))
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

$(BUILD)/bench/contestants.o: PROJECT_FLAGS += $(BENCH_FLAGS)
$(BUILD)/bench/contestants.o: mk/bench.mk

# The peers take their scratch memory from the driver.
$(BUILD)/bench/memory.o: PROJECT_FLAGS += -fvisibility=default
$(BUILD)/bench/bench: $(DRIVER_OBJECTS) $(BUILD)/libplica.so | $(PEER_LIBRARIES)
	$(call say,link,$@) $(LINK_CLIENT) -rdynamic -ldl

.PHONY: bench
bench: $(BUILD)/bench/bench
	@$< $(ONLY)
