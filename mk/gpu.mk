# The GPU's tests and benchmark. Each reports a skip on a machine that lacks what it needs.

CUDA_HOME ?= /usr/local/cuda
GPU_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/gpu/test_*.c))

$(GPU_TESTS:=.o): | $(BUILD)/needs/test
$(GPU_TESTS): %: %.o $(BUILD)/tests/libsupport.a $(BUILD)/libplica_internal.a
	$(call say,link,$@) $(LINK) $^ $(CHECK_LIBRARIES) $(LLVM_shared) $(SYSTEM_LIBRARIES) -o $@

.PHONY: test-ptx test-gpu bench-gpu
test-ptx: $(BUILD)/tests/gpu/test_ptx
	@CUDA_HOME=$(CUDA_HOME) tests/gpu/run ptx $(<D)

test-gpu: $(GPU_TESTS)
	@CUDA_HOME=$(CUDA_HOME) tests/gpu/run device $(<D)

NVCC = $(CUDA_HOME)/bin/nvcc
NVCC_FLAGS ?= -O3 -arch=native

$(BUILD)/bench/gpu/beside_cub: bench/gpu/beside_cub.cu $(BUILD)/libplica.so
	@mkdir -p $(@D)
	$(call say,compile,$<) $(NVCC) $(NVCC_FLAGS) -std=c++17 --extended-lambda -Iinclude $< -L$(BUILD) -lplica \
		-Xlinker -rpath,'$$ORIGIN/../..' -o $@

# PYTHON needs JAX for CUDA and this project's wheel.
bench-gpu: $(if $(wildcard $(NVCC)),$(BUILD)/bench/gpu/beside_cub)
	@$(if $^,$^ $(ONLY) && $(PYTHON) bench/gpu/beside_jax.py $(ONLY),echo "SKIPPED: there is no $(NVCC)")
