# What the build needs from the machine. Nothing here is looked up until a recipe uses it, because in
# `make deps test` the packages arrive after make has read its files.

# $(call once,NAME,COMMAND) runs COMMAND when NAME is first used, and keeps its output.
once = $(eval $1 := $$(shell $2))$($1)

LLVM_CONFIG ?= $(call once,LLVM_CONFIG,mk/packages llvm-config)
LLVM_FLAGS = $(call once,LLVM_FLAGS,echo -isystem `$(LLVM_CONFIG) --includedir`)
LLVM_PARTS = orcjit native nvptx passes irreader linker
LLVM_shared = $(call once,LLVM_shared,$(LLVM_CONFIG) --link-shared --ldflags --libs $(LLVM_PARTS))
# `llvm-config --system-libs` would add Z3 and libxml2, which these parts never call.
LLVM_static = $(call once,LLVM_static,$(LLVM_CONFIG) --link-static --ldflags --libs $(LLVM_PARTS)) $(LLVM_NEEDS)
LLVM_NEEDS ?= -lstdc++ -lz -lzstd
SYSTEM_LIBRARIES = -lffi -lsleef -lm -ldl
CHECK_LIBRARIES = $(call once,CHECK_LIBRARIES,pkg-config --libs check)
FAST_LINKER ?= $(call once,FAST_LINKER,mk/packages linker)

PACKAGES = CC='$(CC)' CXX='$(CXX)' FC='$(FC)' PYTHON='$(PYTHON)' CPPFLAGS='$(CPPFLAGS)' LDFLAGS='$(subst ','\'',$(LDFLAGS))' \
           MPI_PACKAGE='$(MPI_PACKAGE)' LLVM_CONFIG='$(LLVM_CONFIG_GIVEN)' mk/packages
LLVM_CONFIG_GIVEN := $(if $(filter file,$(origin LLVM_CONFIG)),,$(LLVM_CONFIG))

.PHONY: deps
deps:
	@$(PACKAGES) install build test $(foreach goal,$(MAKECMDGOALS),$(GROUPS_$(goal)))

# The groups of packages that a goal needs besides those.
GROUPS_lint = lint
GROUPS_format = format
GROUPS_bench = bench $(GROUPS_bench-calls)

# A rule that needs a group of packages waits for this file. Only `deps` ever installs.
.PRECIOUS: $(BUILD)/needs/%
$(BUILD)/needs/%: mk/packages | $(filter deps,$(MAKECMDGOALS))
	@$(PACKAGES) check $*
	@mkdir -p $(@D) && touch $@
