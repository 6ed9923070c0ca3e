# Plica inside other programs: small hosts for tests/hosts/run, and the benchmark of embedding.

HOSTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/hosts/*.c))
EMBEDDING_BENCH = $(BUILD)/bench/embedding/main
WITH_OPENMP = examples/openmp tests/hosts/region bench/embedding/main

$(WITH_OPENMP:%=$(BUILD)/%.o): private PROJECT_FLAGS += -fopenmp
$(WITH_OPENMP:%=$(BUILD)/%): private LINK += -fopenmp
$(WITH_OPENMP:%=lint/%.c): PROJECT_FLAGS += -fopenmp

$(BUILD)/examples/blas.o lint/examples/blas.c: | $(BUILD)/needs/blas
$(BUILD)/examples/blas: private LINK_CLIENT += -lblas

$(EMBEDDING_BENCH): $(patsubst %,$(BUILD)/bench/%.o,clock memory process)

# A host that calls nothing in the library directly is not linked to it.
$(HOSTS) $(EMBEDDING_BENCH): %: %.o $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT) -ldl

.PHONY: test-hosts bench-embedding
GROUPS_test-hosts = blas hosts
test-hosts: all $(HOSTS) $(BUILD)/examples/openmp $(BUILD)/examples/blas | $(BUILD)/needs/hosts
	@BUILD='$(BUILD)' tests/hosts/run $(ONLY)

bench-embedding: $(EMBEDDING_BENCH)
	@$< $(ONLY)
