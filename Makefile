# make                  build/libplica.so, build/libplica_runtime.so and the tool build/plica
# make deps GOAL...     first install the Debian packages that those goals lack
# make demo             a fold and a scan beside a plain loop
# make examples         the C programs in examples/
# make fortran          the Fortran module
# make mpi              libplica_mpi
# make wheel            the Python package, with all that it needs, for glibc 2.28; takes its compilers from conda-forge
# make install          into PREFIX (/usr/local), below DESTDIR; `make uninstall` undoes it
# make install-fortran  the same with the Fortran module; `make install-mpi` and `make install-mpi-fortran` likewise
# make dist             a source archive of the latest commit
# make clean
#
# What .ci/run requires:
#
# make test             the main suite; `make build/tests/test_cli` builds one program
# make test-ptx         assemble the GPU's code for every case, if there is a CUDA toolkit
# make test-ahead       build every case into an object, and run those on libplica_runtime
# make test-fuzzers     a dry run of `fuzz`
# make test-models      check the scheduler's protocols with spin
# make test-hosts       run beside OpenMP, BLAS, Numba, another LLVM and gdb
# make test-blocks      run MPI jobs on this host, and stream a file under a memory cap
# make test-python      the Python package, against NumPy
# make test-install     install to a scratch prefix, and build and run programs against that
# make lint             format, layers, clang-tidy, warnings, ruff and mypy; `make format` mends the format of C and C++
# make asan tsan        the suite under ASan with UBSan; the scheduler's tests and a soak under TSan
#                       CI adds SHARES=7, which takes every seventh test of the four longest programs
#
# Tests that take longer, or need more:
#
# make test-switches    the cases and random programs with each optimisation off by itself, and with all off
# make test-gpu         the cases and random programs on an NVIDIA GPU
# make test-aarch64     cross-compile, and run the cases and the tests of operators and edges under qemu
# make test-large       arrays of more than 2^32 elements, in 10 GiB of memory
# make test-models-long a larger model of the scheduler
# make fuzz             libFuzzer on the compiler and the .npy reader, for FUZZ_SECONDS each
#
# Benchmarks, which bench/README.md describes:
#
# make bench            Plica beside its peers, and then the next three; ONLY="dot mss 16 20" picks workloads and sizes
# make bench-calls      what a call costs through C, Fortran, Python and the tool
# make bench-limits     how soon each limit refuses a program, and how compiling grows below them
# make bench-embedding  what it costs to run beside OpenMP, as a future, with foreign calls or from the cache
# make bench-ahead      programs that are built ahead of time, beside the JIT
# make bench-scheduler  what a tile, a steal and a carry cost
# make bench-spellings  the spellings of one program whose times differ
# make bench-numerical  programs that Plica was not tuned for; also bench-apps, bench-algorithms and bench-textbook
# make bench-spectral   complex arithmetic and Fourier transforms, beside OpenMP, FFTW and SciPy
# make bench-mpi        two ranks, beside the same work in C and MPI; `make bench-mpi-codes` for whole programs
# make bench-gpu        Plica beside CUB, JAX and CuPy on an NVIDIA GPU
# make sweep            every operation beside a plain loop; ONLY=quick for a few
#
# V=1 shows the commands. docs/install.md has the other settings, such as BUILD, CC, CFLAGS and LLVM_CONFIG.

# Only the command line moves this. Environments hold a BUILD for other reasons: conda's compilers export one.
BUILD = build
CFLAGS ?= -O2 -g
LLVM_LINK ?= static

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
PROJECT_FLAGS = -std=c11 -D_GNU_SOURCE -I. -Iinclude -fPIC -fvisibility=hidden -ffp-contract=off -pthread $(WARNINGS)
LINK = $(CC) $(CFLAGS) $(SANITIZER) $(FAST_LINKER) -pthread -Wl,--as-needed,--build-id $(LDFLAGS)

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc) --no-print-directory
endif
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:

.PHONY: all clean
all: $(BUILD)/libplica.so $(BUILD)/plica

# Another project's make hands its own BUILD down too, so a folder that no build of ours has used is left alone.
clean:
	@[ '$(BUILD)' = build ] || [ ! -e '$(BUILD)' ] || [ -f '$(BUILD)/needs/build' ] || \
		{ echo 'Plica was not built in $(BUILD), so it is not removed.' >&2; exit 1; }
	rm -rf '$(BUILD)'

# `make clean all` must not build while it removes.
ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# This comes before Fortran's rule, so that it is chosen where a source exists in both languages.
$(BUILD)/%.o: %.c | $(BUILD)/needs/build
	@mkdir -p $(@D)
	$(call say,compile,$<) $(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZER) -MMD -MP -c $< -o $@

include mk/dependencies.mk mk/library.mk mk/programs.mk mk/bench.mk mk/test.mk mk/install.mk
include mk/hosts.mk mk/fortran.mk mk/python.mk mk/calls.mk mk/mpi.mk mk/ahead.mk mk/gpu.mk mk/targets.mk
include mk/fuzz.mk mk/limits.mk mk/suites.mk mk/models.mk mk/lint.mk

# Prints a short line in place of the command that follows it, unless V=1.
say = $(if $(V),,@printf '%-8s %s\n' $1 $2;)

# $(call path_from,FOLDER,TO)
path_from = $(shell realpath -ms --relative-to='$1' '$2')

-include $(foreach folder,lib jit runtime cli bindings examples bench tests,$(wildcard $(BUILD)/$(folder)/*.d $(BUILD)/$(folder)/*/*.d $(BUILD)/$(folder)/*/*/*.d))
