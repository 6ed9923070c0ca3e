BUILD ?= build
CFLAGS ?= -O2 -g
LLVM_CONFIG ?= llvm-config-19

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
PROJECT_FLAGS = -std=c11 -D_GNU_SOURCE -I. -Iinclude -fPIC -fvisibility=hidden -ffp-contract=off -pthread $(WARNINGS)
SOURCES = $(wildcard lib/*/*.c jit/*.c jit/*/*.c runtime/*.c runtime/*/*.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/libplica_internal.a: $(OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/jit/%.o: PROJECT_FLAGS += -isystem $(shell $(LLVM_CONFIG) --includedir)
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) -MMD -c $< -o $@

-include $(OBJECTS:.o=.d)
