# The shared library, and the same objects as an archive so that tests can reach what it hides.

VERSION := $(shell sed -n 's/.*define PLICA_VERSION "\(.*\)"/\1/p' include/plica.h)
SONAME = libplica.so.$(firstword $(subst ., ,$(VERSION)))

LIBRARY_SOURCES = $(wildcard lib/*/*.c jit/*.c jit/*/*.c jit/*/*/*.c runtime/*.c runtime/*/*.c)
LIBRARY_OBJECTS = $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/jit/%.o: PROJECT_FLAGS += $(LLVM_FLAGS)
$(BUILD)/lib/prelude/prelude.o: $(wildcard lib/prelude/*.plica)

# A built object holds the library's structs as bytes, and code that relies on its choices. So any change to the
# sources makes another version.
STAMPED = $(sort $(LIBRARY_SOURCES) $(wildcard include/*.h $(addsuffix *.h,$(sort $(dir $(LIBRARY_SOURCES))))))
$(BUILD)/lib/image/stamp.o: $(STAMPED)
$(BUILD)/lib/image/stamp.o lint/lib/image/stamp.c: PROJECT_FLAGS += -DSOURCE_HASH='"$(shell cat $(STAMPED) | sha256sum | cut -c -16)"'

# Hiding LLVM's symbols keeps them from clashing with a host's own copy.
# `nodelete` keeps the code mapped after dlclose(), since the default context's workers still run in it.
# $(call shared_flags,SONAME)
shared_flags = -shared -Wl,-soname,$1,--version-script,mk/exports.map,--exclude-libs,ALL,--gc-sections,-z,nodelete $(NO_UNDEFINED)
# A sanitizer's own functions are left to the program.
NO_UNDEFINED = $(if $(SANITIZER),,-z defs)

# jit/lasting.c has the wrapper.
$(BUILD)/libplica.so.$(VERSION): $(LIBRARY_OBJECTS) mk/exports.map $(BUILD)/llvm-link.$(LLVM_LINK)
	$(call say,link,$@) $(LINK) $(call shared_flags,$(SONAME)) -Wl,--wrap=__cxa_atexit $(LIBRARY_OBJECTS) \
		$(LLVM_$(LLVM_LINK)) $(SYSTEM_LIBRARIES) -o $@

$(BUILD)/libplica.so: $(BUILD)/libplica.so.$(VERSION)
	@ln -sf $(<F) $(BUILD)/$(SONAME) && ln -sf $(SONAME) $@

# Lets a program anywhere below the build folder find the library.
BUILD_RPATH = -Wl,-rpath,'$$ORIGIN/$(call path_from,$(@D),$(BUILD))'

# Changing LLVM_LINK makes a newer file, and so a new link.
$(BUILD)/llvm-link.$(LLVM_LINK): | $(BUILD)/needs/build
	@$(PACKAGES) links $(LLVM_LINK) $(LLVM_PARTS)
	@mkdir -p $(@D) && rm -f $(BUILD)/llvm-link.* && touch $@

$(BUILD)/libplica_internal.a: $(LIBRARY_OBJECTS)

# `q` keeps members of one name from different folders.
$(BUILD)/%.a:
	@mkdir -p $(@D)
	$(call say,archive,$@) rm -f $@ && $(AR) qcs $@ $^
