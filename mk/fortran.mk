# The Fortran module. Its files suit one compiler only, so they are kept apart from libplica.so.

ifeq ($(origin FC),default)
FC = gfortran
endif
FFLAGS ?= -O2 -g
FORTRAN = $(BUILD)/bindings/fortran

# The descriptors' layout is the Fortran compiler's. Its headers are searched last, so C takes no other from there.
FORTRAN_BRIDGE_FLAGS = -idirafter $(shell $(FC) -print-file-name=include) -Wno-missing-prototypes
$(FORTRAN)/bridge.o $(FORTRAN)/call.o: PROJECT_FLAGS += $(FORTRAN_BRIDGE_FLAGS)
$(FORTRAN)/bridge.o $(FORTRAN)/call.o: | $(BUILD)/needs/fortran
lint/bindings/fortran/%: LINT_FLAGS += $(FORTRAN_BRIDGE_FLAGS)

$(BUILD)/%.o: %.f90 | $(BUILD)/needs/fortran
	@$(PACKAGES) gfortran && mkdir -p $(@D) $(FORTRAN)
	$(call say,compile,$<) $(FC) -std=f2018 -Wall -Wextra -fPIC $(MODULE_FLAGS) $(FFLAGS) -J$(FORTRAN) -c $< -o $@

$(FORTRAN)/plica.o: MODULE_FLAGS = -cpp -ffree-line-length-none
$(FORTRAN)/openmp.o: MODULE_FLAGS = -fopenmp -Wno-unused-dummy-argument
$(FORTRAN)/libplica_fortran.a: $(addprefix $(FORTRAN)/,plica.o openmp.o bridge.o call.o)

GROUPS_fortran = fortran
GROUPS_install-fortran = fortran
.PHONY: fortran install-fortran
fortran: $(FORTRAN)/libplica_fortran.a

install-fortran: install fortran
	$(INSTALL) -m 644 -t '$(DESTDIR)$(LIBDIR)' $(FORTRAN)/libplica_fortran.a
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(LIBDIR)/plica' $(FORTRAN)/plica.mod
	@$(call install_template,mk/templates/plica-fortran.pc.in,$(LIBDIR)/pkgconfig)
