# The GPU's tests and benchmark. Each reports a skip on a machine that lacks what it needs.

CUDA_HOME ?= /usr/local/cuda
GPU_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/gpu/test_*.c))

$(GPU_TESTS:=.o): | $(BUILD)/needs/test
$(GPU_TESTS): %: %.o $(BUILD)/tests/libsupport.a $(BUILD)/libplica_internal.a
	$(call say,link,$@) $(LINK) $^ $(TEST_LIBRARIES) -o $@

$(BUILD)/tests/gpu/mock/libcuda.so.1: tests/gpu/mock_driver.c
	@mkdir -p $(@D)
	$(call say,link,$@) $(LINK) $(PROJECT_FLAGS) -shared -fPIC $< -o $@ && ln -sf $(@F) $(@D)/libcublas.so.13

.PHONY: test-ptx test-gpu bench-gpu
test-ptx: $(addprefix $(BUILD)/tests/gpu/,test_ptx test_ptx_launches mock/libcuda.so.1)
	@CUDA_HOME=$(CUDA_HOME) tests/gpu/run ptx $(<D)

test-gpu: $(addprefix $(BUILD)/tests/gpu/test_,device sums) \
          $(addprefix $(BUILD)/tests/test_,scalars edges results examples simulations)
	@CUDA_HOME=$(CUDA_HOME) tests/gpu/run device $(<D)

NVCC = $(CUDA_HOME)/bin/nvcc
NVCC_FLAGS ?= -O3 -arch=native

$(BUILD)/bench/gpu/beside_cub: bench/gpu/beside_cub.cu $(BUILD)/libplica.so
	@mkdir -p $(@D)
	$(call say,compile,$<) $(NVCC) $(NVCC_FLAGS) -std=c++17 --extended-lambda -Iinclude $< -L$(BUILD) -lplica \
		-Xlinker -rpath,'$$ORIGIN/../..' -o $@

bench-gpu: $(if $(wildcard $(NVCC)),$(BUILD)/bench/gpu/beside_cub)
	@PYTHON='$(PYTHON)' bench/gpu/run $(BUILD)/bench/gpu/beside_cub $(ONLY)
