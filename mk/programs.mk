# Clients of libplica.so: the tool and the examples. Each finds the library beside itself or one folder up.

LINK_CLIENT = $(LINK) $(filter %.o,$^) -L$(BUILD) -lplica -lm -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' -o $@
EXAMPLES = $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

$(BUILD)/plica: $(patsubst %.c,$(BUILD)/%.o,$(wildcard cli/*.c)) $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT)

$(EXAMPLES): %: %.o $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT)

.PHONY: examples demo
examples: $(EXAMPLES)

demo: $(BUILD)/examples/demo
	@$<
