# How quickly the language's limits refuse a program, and how compiling grows below them. ONLY picks rows.

LIMITS = $(BUILD)/bench/limits

$(LIMITS)/main: $(LIMITS)/main.o $(LIMITS)/programs.o $(BUILD)/bench/process.o $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK_CLIENT)

$(BUILD)/tests/test_limits: $(LIMITS)/programs.o

.PHONY: bench-limits
bench-limits: $(LIMITS)/main
	@$< $(ONLY)
