# The Fortran module. Its files suit one compiler only, so they are kept apart from libplica.so.

ifeq ($(origin FC),default)
FC = gfortran
endif
FFLAGS ?= -O2 -g
FORTRAN = $(BUILD)/bindings/fortran

FORTRAN_FAMILY = $(call once,FORTRAN_FAMILY,$(PACKAGES) fortran-family)
gfortran_FLAGS = -std=f2018 -Wall -Wextra -ffree-line-length-none
flang_BRIDGE_FLAGS = -DFOR_FLANG

# The descriptors' layout is the Fortran compiler's.
FORTRAN_BRIDGE_FLAGS = -DISO_FORTRAN_BINDING='"$(shell $(PACKAGES) fortran-header)"' $($(FORTRAN_FAMILY)_BRIDGE_FLAGS) \
	-Wno-missing-prototypes
$(FORTRAN)/bridge.o $(FORTRAN)/call.o: PROJECT_FLAGS += $(FORTRAN_BRIDGE_FLAGS)
$(FORTRAN)/bridge.o $(FORTRAN)/call.o: | $(BUILD)/needs/fortran
lint/bindings/fortran/%: LINT_FLAGS += $(FORTRAN_BRIDGE_FLAGS)

$(BUILD)/%.o: %.f90 | $(BUILD)/needs/fortran
	@[ -n '$(FORTRAN_FAMILY)' ] && mkdir -p $(@D) $(FORTRAN)
	$(call say,compile,$<) $(FC) $($(FORTRAN_FAMILY)_FLAGS) -fPIC $(MODULE_FLAGS) $(FFLAGS) -J$(FORTRAN) -c $< -o $@

$(FORTRAN)/plica.o: MODULE_FLAGS = -cpp
$(FORTRAN)/openmp.o: MODULE_FLAGS = -fopenmp $(if $(filter gfortran,$(FORTRAN_FAMILY)),-Wno-unused-dummy-argument)
$(FORTRAN)/libplica_fortran.a: $(addprefix $(FORTRAN)/,plica.o openmp.o bridge.o call.o)

GROUPS_fortran = fortran
GROUPS_install-fortran = fortran
.PHONY: fortran install-fortran
fortran: $(FORTRAN)/libplica_fortran.a

install-fortran: install fortran
	$(INSTALL) -m 644 -t '$(DESTDIR)$(LIBDIR)' $(FORTRAN)/libplica_fortran.a
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(LIBDIR)/plica' $(FORTRAN)/plica.mod
	@$(call install_template,mk/templates/plica-fortran.pc.in,$(LIBDIR)/pkgconfig)
