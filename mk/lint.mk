# Format, clang-tidy and both compilers' warnings, all as errors. `make lint/cli/main.c` checks one file.

CODE_FOLDERS = $(wildcard include lib jit runtime cli bindings examples bench tests)
CODE := $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.[ch]pp')
LINTS = $(addprefix lint/,$(filter %.c %.cpp,$(CODE)))
LINT_FLAGS = $(PROJECT_FLAGS) $(TEST_FLAGS) $(CPPFLAGS)

lint/bench/%: LINT_FLAGS = $(PROJECT_FLAGS) $(BENCH_FLAGS) $(CPPFLAGS) -fopenmp
lint/bench/runtimes/tbb.cpp: LINT_FLAGS = -std=c++17 -I. -Iinclude -Wall -Wextra $(CPPFLAGS)
lint/bench/sweep/%: LINT_FLAGS = $(SWEEP_FLAGS) $(CPPFLAGS)
# The loops are built by GCC and use its pragmas, and its stable sorts call a function that it has deprecated.
lint/bench/sweep/%: TIDY_FLAGS = -Wno-unknown-pragmas -Wno-deprecated-declarations
# Clang borrows GCC's omp.h, less one attribute that it cannot parse.
lint/bench/runtimes/openmp.c: TIDY_FLAGS = -idirafter $(shell gcc -print-file-name=include) '-D__malloc__(free)='

.PHONY: lint lint-format lint-structure format $(LINTS)
lint: lint-format lint-structure $(LINTS)

lint-structure: $(LIBRARY_OBJECTS)
	@$(PYTHON) mk/check_structure.py $(BUILD)

lint-format: | $(BUILD)/needs/format
	@clang-format-19 --dry-run --Werror $(CODE)

format: | $(BUILD)/needs/format
	@clang-format-19 -i $(CODE)

$(LINTS): lint/%: % | $(BUILD)/needs/build $(BUILD)/needs/test $(BUILD)/needs/lint
	$(call say,lint,$<) $(CC) $(LINT_FLAGS) -Werror -fsyntax-only $<
	@clang-tidy-19 --quiet $< -- $(LINT_FLAGS) $(TIDY_FLAGS) -fno-caret-diagnostics
