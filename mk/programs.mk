# Clients of libplica.so: the tool and the examples.

LINK_CLIENT = $(LINK) $(filter %.o,$^) -L$(BUILD) -lplica -lm $(BUILD_RPATH) -o $@
EXAMPLES = $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c examples/*/main.c))
TOOL_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard cli/*.c))

$(BUILD)/plica: $(TOOL_OBJECTS) $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT)

$(EXAMPLES): %: %.o $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT)

$(BUILD)/examples/cg/main: $(BUILD)/examples/cg/matrix.o
$(BUILD)/examples/sod/main: $(BUILD)/examples/sod/exact.o

.PHONY: examples demo
GROUPS_examples = blas
examples: $(EXAMPLES)

demo: $(BUILD)/examples/demo
	@$<
