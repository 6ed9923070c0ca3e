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

$(BUILD)/tests/test_ahead: private LINK += -rdynamic
