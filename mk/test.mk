# Each test_*.c is a Check program of its own, run from the repository's root.

TEST_SOURCES = $(wildcard tests/test_*.c tests/unit/test_*.c)
TESTS = $(TEST_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TEST_FLAGS = $(LLVM_FLAGS) -DBUILD_FOLDER='"$(BUILD)"'

# Check's own limit of 4 seconds is there to catch hangs, but a busy machine or a sanitizer trips it.
export CK_DEFAULT_TIMEOUT ?= 300

# Nothing that make runs reads or fills the user's kernel cache.
export PLICA_CACHE = off

$(BUILD)/tests/%.o: PROJECT_FLAGS += $(TEST_FLAGS)
$(TESTS:=.o) $(SUPPORT_OBJECTS): | $(BUILD)/needs/test
$(BUILD)/tests/libsupport.a: $(SUPPORT_OBJECTS)

# The shared LLVM makes these links quick.
TEST_LIBRARIES = $(CHECK_LIBRARIES) $(LLVM_shared) $(SYSTEM_LIBRARIES)
$(TESTS): %: %.o $(BUILD)/tests/libsupport.a $(BUILD)/libplica_internal.a
	$(call say,link,$@) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(TEST_LIBRARIES) -o $@

$(BUILD)/tests/test_cli: | $(BUILD)/plica
$(BUILD)/tests/test_examples: $(PROBLEM_OBJECTS)
$(BUILD)/tests/test_simulations: | $(patsubst %,$(BUILD)/examples/%/main,cg ft sod lattice plasma)

# The last line's functions have no wrappers, so a library that starts to use one no longer links here.
WRAPPED = malloc calloc realloc aligned_alloc strdup strndup free mmap munmap fopen open_memstream fclose fdopendir \
          closedir tsearch pthread_attr_setaffinity_np pthread_create pthread_join arena_allocate \
          posix_memalign reallocarray asprintf vasprintf mremap opendir scandir
$(BUILD)/tests/test_shortage: $(BUILD)/tests/shortage/shortage.o
$(BUILD)/tests/test_shortage: private LINK += $(WRAPPED:%=-Wl,--wrap=%)
# gold would ask for wrappers for the calls in shared libraries too.
$(BUILD)/tests/test_shortage: private FAST_LINKER =
$(BUILD)/tests/test_strips: private LINK += -Wl,--wrap=reserve_slot,--wrap=pool_free,--wrap=find_pipelines

# These start first, so that no core is left idle at the end. SHARES=7 runs every seventh test of each.
LONGEST = $(filter $(TESTS:=.run),$(patsubst %,$(BUILD)/tests/test_%.run,cases random edges fusion))
ifdef SHARES
$(LONGEST): export PLICA_SHARDS = $(SHARES)
endif

.PHONY: test asan tsan $(TESTS:=.run)
test: $(LONGEST) $(TESTS:=.run)
	@echo "All $(words $(TESTS)) test programs passed."

# Holding the output back keeps programs that run side by side from mixing their lines. mk/targets.mk sets EMULATOR.
$(TESTS:=.run): %.run: %
	@$(EMULATOR) $< >$<.log 2>&1; status=$$?; cat $<.log; exit $$status

.PHONY: test-switches
test-switches: export PLICA_EACH_SWITCH = 1
test-switches: $(BUILD)/tests/test_cases.run $(BUILD)/tests/test_random.run

SANITIZED = CFLAGS='-O1 -g -fno-omit-frame-pointer' LLVM_LINK=shared

asan: | $(BUILD)/needs/build $(BUILD)/needs/test
	@$(MAKE) test BUILD=$(BUILD)/asan $(SANITIZED) SANITIZER='-fsanitize=address,undefined -fno-sanitize-recover=all'

tsan: | $(BUILD)/needs/build $(BUILD)/needs/test
	@TSAN_OPTIONS="halt_on_error=1 $$TSAN_OPTIONS" $(MAKE) test BUILD=$(BUILD)/tsan $(SANITIZED) \
		SANITIZER=-fsanitize=thread TEST_SOURCES='tests/unit/test_scheduler.c tests/test_soak.c'
