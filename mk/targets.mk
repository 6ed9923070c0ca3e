# Tests of what this machine does not run every day: another architecture, and arrays of many gigabytes.

# ---- AArch64, cross-compiled and run under qemu ----

AARCH64_ROOT = $(abspath $(BUILD))/aarch64/root
AARCH64_PACKAGES = llvm-19-dev,libsleef-dev,libzstd-dev,zlib1g-dev,check
AARCH64_TESTS = cases scalars maths edges fences permute sort tally
GROUPS_test-aarch64 = aarch64

# Debian's packages, only unpacked, so that this machine's own stay as they are.
$(AARCH64_ROOT): | $(BUILD)/needs/aarch64
	$(call say,fetch,$@) mkdir -p $@.part && \
		mmdebstrap --quiet --variant=extract --architectures=arm64 --include=$(AARCH64_PACKAGES) bookworm | \
		tar -x -C $@.part ./lib ./usr && mv $@.part $@

# A forked test would have qemu translate LLVM afresh, so these are programs that can run theirs in one process.
.PHONY: test-aarch64
test-aarch64: | $(AARCH64_ROOT) $(BUILD)/needs/test
	@QEMU_LD_PREFIX=$(AARCH64_ROOT) CK_FORK=no $(MAKE) all test BUILD=$(BUILD)/aarch64 EMULATOR=qemu-aarch64 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT)' FAST_LINKER= LLVM_CONFIG=tests/targets/llvm-config \
		TEST_SOURCES='$(wildcard $(foreach name,$(AARCH64_TESTS),tests/test_$(name).c tests/unit/test_$(name).c))'

# ---- Arrays of more than 2^31 and 2^32 elements ----

.PHONY: test-large
test-large: $(BUILD)/plica
	@$(MAKE) test TEST_SOURCES=tests/targets/test_large.c
