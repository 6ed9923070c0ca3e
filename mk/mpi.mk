# libplica_mpi, a client of libplica.so, with its tests and its benchmark. MPI_PACKAGE=mpich chooses another MPI.

MPIRUN ?= mpirun
MPIFC ?= mpifort
# A compiler that finds MPI by itself, as mpicc does, needs no flags.
MPI_FLAGS = $(call once,MPI_FLAGS,$(PACKAGES) mpi --cflags | sed 's/\(^\| \)-I/ -isystem /g')
MPI_LIBRARIES = $(call once,MPI_LIBRARIES,$(PACKAGES) mpi --libs)
MPI_SONAME = $(SONAME:libplica%=libplica_mpi%)
MPI_LIBRARY = $(BUILD)/libplica_mpi.so.$(VERSION)

MPI_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard bindings/mpi/*.c))
MPI_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard examples/mpi/*.c tests/mpi/*.c bench/mpi/*.c))

$(MPI_OBJECTS) $(MPI_PROGRAMS:=.o): PROJECT_FLAGS += $(MPI_FLAGS)
$(MPI_OBJECTS) $(MPI_PROGRAMS:=.o): | $(BUILD)/needs/mpi
$(foreach folder,bindings examples tests bench,lint/$(folder)/mpi/%): PROJECT_FLAGS += $(MPI_FLAGS)

$(MPI_LIBRARY): $(MPI_OBJECTS) mk/exports.map $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK) -shared -Wl,-soname,$(MPI_SONAME),--version-script,mk/exports.map,-rpath,'$$ORIGIN' \
		$(MPI_OBJECTS) -L$(BUILD) -lplica $(MPI_LIBRARIES) -ldl -o $@

$(BUILD)/libplica_mpi.so: $(MPI_LIBRARY)
	@ln -sf $(<F) $(BUILD)/$(MPI_SONAME) && ln -sf $(MPI_SONAME) $@

$(MPI_PROGRAMS) $(BUILD)/bench/mpi/codes/main: %: %.o $(BUILD)/libplica_mpi.so
	$(call say,link,$@) $(LINK) $(filter %.o,$^) -L$(BUILD) -lplica_mpi -lplica $(filter %.a,$^) $(EXTRA_LIBRARIES) \
		$(MPI_LIBRARIES) -lm $(BUILD_RPATH) -o $@

$(BUILD)/tests/mpi/gpus: private EXTRA_LIBRARIES = -ldl
$(BUILD)/tests/mpi/ranks.o: | $(BUILD)/needs/test
$(BUILD)/tests/mpi/ranks: $(BUILD)/tests/libsupport.a $(BUILD)/libplica_internal.a
$(BUILD)/tests/mpi/ranks: private EXTRA_LIBRARIES = $(TEST_LIBRARIES)

# The Fortran module. It suits one compiler and one MPI, so it is kept apart from both libraries.
MPI_FORTRAN = $(FORTRAN)/libplica_mpi_fortran.a
$(FORTRAN)/mpi.o: PROJECT_FLAGS += $(MPI_FLAGS) $(FORTRAN_BRIDGE_FLAGS)
$(FORTRAN)/mpi.o: | $(BUILD)/needs/mpi $(BUILD)/needs/fortran
lint/bindings/fortran/mpi.c: PROJECT_FLAGS += $(MPI_FLAGS)
$(FORTRAN)/plica_mpi.o $(BUILD)/tests/mpi/from_fortran.o: private override FC = $(MPIFC)
$(FORTRAN)/plica_mpi.o: private MODULE_FLAGS = -cpp
$(FORTRAN)/plica_mpi.o: $(FORTRAN)/plica.o | $(BUILD)/needs/mpi
$(FORTRAN)/plica_mpi.o $(FORTRAN)/plica.o: bindings/fortran/names.inc
$(MPI_FORTRAN): $(FORTRAN)/plica_mpi.o $(FORTRAN)/mpi.o

$(BUILD)/tests/mpi/from_fortran.o: $(FORTRAN)/plica_mpi.o
$(BUILD)/tests/mpi/from_fortran: %: %.o $(MPI_FORTRAN) $(FORTRAN)/libplica_fortran.a $(BUILD)/libplica_mpi.so
	$(call say,link,$@) $(MPIFC) $(filter %.o %.a,$^) -L$(BUILD) -lplica_mpi -lplica $(BUILD_RPATH) -o $@

# The peers are built as one would build them for a cluster's own nodes.
$(BUILD)/bench/mpi/main.o: private override CFLAGS += -O3 -march=native -ffp-contract=fast -fopenmp-simd
$(BUILD)/bench/mpi/main: $(BUILD)/bench/clock.o

CODES_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard bench/mpi/codes/*.c))
$(CODES_OBJECTS): private override CFLAGS += -O3 -march=native -ffp-contract=fast -fopenmp-simd
$(BUILD)/bench/mpi/codes/main: $(CODES_OBJECTS) $(BUILD)/bench/clock.o $(BUILD)/examples/cg/matrix.o
$(BUILD)/bench/mpi/codes/main: private EXTRA_LIBRARIES = -lfftw3
$(CODES_OBJECTS): PROJECT_FLAGS += $(MPI_FLAGS)
$(CODES_OBJECTS): | $(BUILD)/needs/mpi $(BUILD)/needs/bench

GROUPS_mpi = mpi
GROUPS_install-mpi = mpi
GROUPS_mpi-fortran = mpi fortran
GROUPS_install-mpi-fortran = mpi fortran
GROUPS_test-blocks = mpi fortran python
GROUPS_bench-mpi = mpi
GROUPS_bench-mpi-codes = mpi bench
.PHONY: mpi mpi-fortran install-mpi-fortran install-mpi install-mpi-files test-blocks bench-mpi bench-mpi-codes
mpi: $(BUILD)/libplica_mpi.so

install-mpi: install install-mpi-files
install: $(if $(wildcard $(MPI_LIBRARY))$(filter mpi,$(MAKECMDGOALS)),install-mpi-files)

install-mpi-files: mpi
	$(INSTALL) -D -m 755 -t '$(DESTDIR)$(LIBDIR)' $(MPI_LIBRARY)
	cp -Pf $(BUILD)/$(MPI_SONAME) $(BUILD)/libplica_mpi.so '$(DESTDIR)$(LIBDIR)'
	@$(call install_template,mk/templates/plica-mpi.pc.in,$(LIBDIR)/pkgconfig)

mpi-fortran: mpi fortran $(MPI_FORTRAN)

install-mpi-fortran: install-mpi install-fortran mpi-fortran
	$(INSTALL) -m 644 -t '$(DESTDIR)$(LIBDIR)' $(MPI_FORTRAN)
	$(INSTALL) -m 644 -t '$(DESTDIR)$(LIBDIR)/plica' $(FORTRAN)/plica_mpi.mod
	@$(call install_template,mk/templates/plica-mpi-fortran.pc.in,$(LIBDIR)/pkgconfig)

$(VENV)/has-mpi4py: $(VENV)/ready
	@$(PIP) install mpi4py==4.1.2 && touch $@

test-blocks: $(BUILD)/tests/mpi/from_fortran $(VENV)/has-plica $(VENV)/has-mpi4py
test-blocks: $(BUILD)/tests/mpi/gpus $(BUILD)/tests/gpu/mock/libcuda.so.1
test-blocks: all $(BUILD)/tests/mpi/ranks $(BUILD)/examples/mpi/relax $(BUILD)/examples/stream
	@BUILD='$(BUILD)' MPIRUN='$(MPIRUN)' tests/blocks/run $(ONLY)

bench-mpi: $(BUILD)/bench/mpi/main
bench-mpi-codes: $(BUILD)/bench/mpi/codes/main
bench-mpi bench-mpi-codes:
	@. tests/blocks/this_host && $(MPIRUN) -n 2 --bind-to core $^ $(ONLY)
