# libplica_runtime, which runs what `plica build` has made, with its example and its tests.

RUNTIME_SONAME = $(SONAME:libplica%=libplica_runtime%)
RUNTIME_LIBRARY = $(BUILD)/libplica_runtime.so.$(VERSION)

# The linker takes from the archive only what the entry points reach, and `-z defs` fails if that needs LLVM. The
# archive has no front end.
RUNTIME_ENTRIES = $(patsubst %,$(BUILD)/lib/api/%.o,context function load names program split stream) $(BUILD)/jit/target/symbols.o
COMPILER_OBJECTS = $(foreach folder,api syntax prelude elaborate blocks,$(BUILD)/lib/$(folder)/%)
$(BUILD)/libplica_runtime.a: $(filter-out $(COMPILER_OBJECTS),$(LIBRARY_OBJECTS))

$(RUNTIME_LIBRARY): $(RUNTIME_ENTRIES) $(BUILD)/bindings/runtime/no_compiler.o $(BUILD)/libplica_runtime.a mk/exports.map
	$(call say,link,$@) $(LINK) $(call shared_flags,$(RUNTIME_SONAME)) $(filter %.o %.a,$^) $(SYSTEM_LIBRARIES) -o $@

$(BUILD)/libplica_runtime.so: $(RUNTIME_LIBRARY)
	@ln -sf $(<F) $(BUILD)/$(RUNTIME_SONAME) && ln -sf $(RUNTIME_SONAME) $@

all: $(BUILD)/libplica_runtime.so

# ---- libplica_mpi again, for programs that are linked with the runtime ----

RUNTIME_MPI_SONAME = $(SONAME:libplica%=libplica_runtime_mpi%)
RUNTIME_MPI_LIBRARY = $(BUILD)/libplica_runtime_mpi.so.$(VERSION)

$(RUNTIME_MPI_LIBRARY): $(MPI_OBJECTS) mk/exports.map $(BUILD)/libplica_runtime.so
	$(call say,link,$@) $(LINK) $(call shared_flags,$(RUNTIME_MPI_SONAME)) -Wl,-rpath,'$$ORIGIN' $(MPI_OBJECTS) \
		-L$(BUILD) -lplica_runtime $(MPI_LIBRARIES) -o $@

$(BUILD)/libplica_runtime_mpi.so: $(RUNTIME_MPI_LIBRARY)
	@ln -sf $(<F) $(BUILD)/$(RUNTIME_MPI_SONAME) && ln -sf $(RUNTIME_MPI_SONAME) $@

.PHONY: install-runtime-mpi
mpi: $(BUILD)/libplica_runtime_mpi.so
install-mpi-files: install-runtime-mpi
install-runtime-mpi: $(BUILD)/libplica_runtime_mpi.so
	$(INSTALL) -D -m 755 -t '$(DESTDIR)$(LIBDIR)' $(RUNTIME_MPI_LIBRARY)
	cp -Pf $(BUILD)/$(RUNTIME_MPI_SONAME) $< '$(DESTDIR)$(LIBDIR)'

# ---- The example, alone and across ranks, and the benchmark ----

HEAT = $(BUILD)/examples/heat
KERNELS = $(BUILD)/bench/ahead

$(HEAT)/heat.h $(KERNELS)/kernels.h: %.h: %.o
$(HEAT)/heat.o: private BUILD_OPTIONS = --ranks 'diffuse(block, whole)' --ranks 'measure(block) -> whole, whole'
$(HEAT)/heat.o $(KERNELS)/kernels.o: $(BUILD)/%.o: %.plica $(BUILD)/plica
	@mkdir -p $(@D)
	$(call say,build,$<) $(BUILD)/plica build $< -o $(BUILD)/$* $(BUILD_OPTIONS)

$(KERNELS)/main.o lint/bench/ahead/main.c: $(KERNELS)/kernels.h
$(KERNELS)/main.o lint/bench/ahead/main.c: private PROJECT_FLAGS += -I$(KERNELS)
$(KERNELS)/main: $(KERNELS)/main.o $(KERNELS)/kernels.o $(BUILD)/bench/clock.o $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT)

.PHONY: bench-ahead
bench-ahead: $(KERNELS)/main
	@$<

HEAT_HOSTS = $(foreach host,plate ranks,$(HEAT)/$(host).o lint/examples/heat/$(host).c)
$(HEAT_HOSTS): $(HEAT)/heat.h
$(HEAT_HOSTS): private PROJECT_FLAGS += -I$(HEAT)
$(HEAT)/ranks.o lint/examples/heat/ranks.c: private PROJECT_FLAGS += $(MPI_FLAGS)
$(HEAT)/ranks.o: | $(BUILD)/needs/mpi

$(HEAT)/plate: $(HEAT)/plate.o $(HEAT)/heat.o $(BUILD)/libplica_runtime.so
	$(call say,link,$@) $(LINK) $^ $(BUILD_RPATH) -o $@

$(HEAT)/ranks: $(HEAT)/ranks.o $(HEAT)/heat.o $(BUILD)/libplica_runtime_mpi.so $(BUILD)/libplica_runtime.so
	$(call say,link,$@) $(LINK) $^ $(MPI_LIBRARIES) $(BUILD_RPATH) -o $@

examples: $(HEAT)/plate
test-blocks: $(HEAT)/ranks

# ---- Every case, built into an object and run by a program that has no compiler ----

AHEAD = $(BUILD)/tests/ahead

$(AHEAD)/build_cases.o $(AHEAD)/run_cases.o: | $(BUILD)/needs/test
$(AHEAD)/build_cases: %: %.o $(BUILD)/tests/libsupport.a $(BUILD)/libplica_internal.a
	$(call say,link,$@) $(LINK) $^ $(TEST_LIBRARIES) -o $@

SUPPORT_NEEDS = $(filter $(patsubst %,$(BUILD)/lib/%,base/% scalar/% plan/target.o),$(LIBRARY_OBJECTS))

# Each core builds its share in one process.
.PHONY: test-ahead
test-ahead: $(AHEAD)/build_cases $(AHEAD)/run_cases.o $(BUILD)/libplica_runtime.so
	@rm -rf $(AHEAD)/objects && mkdir $(AHEAD)/objects
	@seq 0 $$(($$(nproc) - 1)) | CK_FORK=no PLICA_SHARDS=$(if $(PLICA_TEST),1,$$(nproc)) \
		xargs -P 0 -I {} sh -c '[ {} -ge $$PLICA_SHARDS ] || PLICA_SHARD={} $< $(AHEAD)/objects'
	$(call say,link,$(AHEAD)/run_cases) $(LINK) -rdynamic -Wl,--wrap=error_message,-rpath,'$$ORIGIN/../..' \
		$(AHEAD)/run_cases.o $(AHEAD)/objects/*.o $(BUILD)/tests/libsupport.a -L$(BUILD) -lplica_runtime \
		$(SUPPORT_NEEDS) $(CHECK_LIBRARIES) -lm -ldl -o $(AHEAD)/run_cases
	@$(AHEAD)/run_cases

$(BUILD)/tests/test_ahead $(BUILD)/tests/gpu/test_ptx_built $(BUILD)/tests/gpu/test_device: private LINK += -rdynamic
test-ptx: $(BUILD)/tests/gpu/test_ptx_built
