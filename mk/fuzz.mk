# libFuzzer on the source compiler and the .npy reader, under ASan and UBSan. `make fuzz-source` runs one of them.
# Each keeps its corpus in $(FUZZ)/NAME-corpus, and saves an input that fails as $(FUZZ)/NAME-crash-* or the like.
# To run that input again, give it to $(FUZZ)/tests/fuzz/NAME.

FUZZ = $(BUILD)/fuzz
FUZZERS = source npy
FUZZ_SECONDS ?= 1200

# Clang does not announce ASan as GCC does.
FUZZ_SANITIZER = -fsanitize=address,undefined,fuzzer-no-link -D__SANITIZE_ADDRESS__
FUZZ_OPTIONS_source = -max_len=2048 -len_control=0 -timeout=60
# The reader reports each refusal on standard error.
FUZZ_OPTIONS_npy = -max_len=1024 -timeout=10 -close_fd_mask=2

$(BUILD)/tests/fuzz/source: $(BUILD)/tests/fuzz/mutate.o $(BUILD)/libplica_internal.a
$(BUILD)/tests/fuzz/source: FUZZ_LIBRARIES = $(LLVM_shared) $(SYSTEM_LIBRARIES)
$(BUILD)/tests/fuzz/npy: $(patsubst %,$(BUILD)/%.o,cli/dtype cli/load cli/npy_header cli/report lib/api/names lib/base/error)

$(FUZZERS:%=$(BUILD)/tests/fuzz/%): %: %.o | $(BUILD)/needs/fuzz
	$(call say,link,$@) clang-19 -fsanitize=fuzzer $(SANITIZER) $(FAST_LINKER) $(LDFLAGS) $^ $(FUZZ_LIBRARIES) -o $@

$(foreach goal,fuzz test-fuzzers $(FUZZERS:%=fuzz-%),$(eval GROUPS_$(goal) = fuzz))
.PHONY: fuzz test-fuzzers sanitized-fuzzers $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

sanitized-fuzzers: | $(BUILD)/needs/build $(BUILD)/needs/fuzz
	@$(MAKE) $(FUZZERS:%=$(FUZZ)/tests/fuzz/%) BUILD=$(FUZZ) CC=clang-19 $(SANITIZED) SANITIZER='$(FUZZ_SANITIZER)'

$(FUZZERS:%=fuzz-%): fuzz-%: sanitized-fuzzers
	@tests/fuzz/seed $* $(FUZZ)/$*-corpus
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 $(FUZZ)/tests/fuzz/$* $(FUZZ)/$*-corpus -dict=$(FUZZ)/$*-corpus.dict \
		-artifact_prefix=$(FUZZ)/$*- -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 $(FUZZ_OPTIONS_$*)

# Keeps the fuzzers in working order without a second build: the ordinary objects, on some of the first inputs.
test-fuzzers: $(FUZZERS:%=$(BUILD)/tests/fuzz/%)
	@for fuzzer in $^; do \
		tests/fuzz/seed $${fuzzer##*/} $$fuzzer-seeds && $$fuzzer $$(ls -d $$fuzzer-seeds/* | head -n 50) 2>$$fuzzer.log || \
		{ cat $$fuzzer.log; exit 1; }; done
	@echo "Both fuzzers took their first inputs."
