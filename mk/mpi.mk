# libplica_mpi, a client of libplica.so, with its tests and its benchmark. MPI_PACKAGE=mpich chooses another MPI.

MPI_PACKAGE ?= mpi-c
MPIRUN ?= mpirun
MPI_FLAGS = $(call once,MPI_FLAGS,pkg-config --cflags $(MPI_PACKAGE) | sed 's/\(^\| \)-I/ -isystem /g')
MPI_LIBRARIES = $(call once,MPI_LIBRARIES,pkg-config --libs $(MPI_PACKAGE))
MPI_SONAME = $(SONAME:libplica%=libplica_mpi%)
MPI_LIBRARY = $(BUILD)/libplica_mpi.so.$(VERSION)

MPI_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard bindings/mpi/*.c))
MPI_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard examples/mpi/*.c tests/mpi/*.c bench/mpi/*.c))

$(MPI_OBJECTS) $(MPI_PROGRAMS:=.o): PROJECT_FLAGS += $(MPI_FLAGS)
$(MPI_OBJECTS) $(MPI_PROGRAMS:=.o): | $(BUILD)/needs/mpi
$(foreach folder,bindings examples tests bench,lint/$(folder)/mpi/%): CPPFLAGS += $(MPI_FLAGS)

$(MPI_LIBRARY): $(MPI_OBJECTS) mk/exports.map $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK) -shared -Wl,-soname,$(MPI_SONAME),--version-script,mk/exports.map,-rpath,'$$ORIGIN' \
		$(MPI_OBJECTS) -L$(BUILD) -lplica $(MPI_LIBRARIES) -o $@

$(BUILD)/libplica_mpi.so: $(MPI_LIBRARY)
	@ln -sf $(<F) $(BUILD)/$(MPI_SONAME) && ln -sf $(MPI_SONAME) $@

$(MPI_PROGRAMS): %: %.o $(BUILD)/libplica_mpi.so
	$(call say,link,$@) $(LINK) $(filter %.o,$^) -L$(BUILD) -lplica_mpi -lplica $(filter %.a,$^) $(EXTRA_LIBRARIES) \
		$(MPI_LIBRARIES) -lm $(BUILD_RPATH) -o $@

$(BUILD)/tests/mpi/ranks.o: | $(BUILD)/needs/test
$(BUILD)/tests/mpi/ranks: $(BUILD)/tests/libsupport.a $(BUILD)/libplica_internal.a
$(BUILD)/tests/mpi/ranks: private EXTRA_LIBRARIES = $(TEST_LIBRARIES)

# The peers are built as one would build them for a cluster's own nodes.
$(BUILD)/bench/mpi/main.o: private override CFLAGS += -O3 -march=native -ffp-contract=fast -fopenmp-simd
$(BUILD)/bench/mpi/main: $(BUILD)/bench/clock.o

GROUPS_mpi = mpi
GROUPS_install-mpi = mpi
GROUPS_test-blocks = mpi
GROUPS_bench-mpi = mpi
.PHONY: mpi install-mpi install-mpi-files test-blocks bench-mpi
mpi: $(BUILD)/libplica_mpi.so

install-mpi: install install-mpi-files
install: $(if $(wildcard $(MPI_LIBRARY))$(filter mpi,$(MAKECMDGOALS)),install-mpi-files)

install-mpi-files: mpi
	$(INSTALL) -D -m 755 -t '$(DESTDIR)$(LIBDIR)' $(MPI_LIBRARY)
	cp -Pf $(BUILD)/$(MPI_SONAME) $(BUILD)/libplica_mpi.so '$(DESTDIR)$(LIBDIR)'
	@$(call install_template,mk/templates/plica-mpi.pc.in,$(LIBDIR)/pkgconfig)

test-blocks: all $(BUILD)/tests/mpi/ranks $(BUILD)/examples/mpi/relax $(BUILD)/examples/stream
	@BUILD='$(BUILD)' MPIRUN='$(MPIRUN)' tests/blocks/run $(ONLY)

bench-mpi: $(BUILD)/bench/mpi/main
	@. tests/blocks/this_host && $(MPIRUN) -n 2 --bind-to core $< $(ONLY)
