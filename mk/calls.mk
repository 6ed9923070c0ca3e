# What a call costs through C, Fortran, Python and the tool, and what the spelling of a program costs.

CALLS = $(BUILD)/bench/calls
LINK_CALLER = $^ -lm $(BUILD_RPATH) -o $@

$(CALLS)/from_c: $(CALLS)/from_c.o $(BUILD)/bench/clock.o $(BUILD)/libplica.so
	$(call say,link,$@) $(LINK) $(LINK_CALLER)

$(CALLS)/from_fortran.o: $(FORTRAN)/plica.o
$(CALLS)/from_fortran: $(CALLS)/from_fortran.o $(FORTRAN)/libplica_fortran.a $(BUILD)/libplica.so
	$(call say,link,$@) $(FC) $(LDFLAGS) $(LINK_CALLER)

GROUPS_bench-calls = fortran python
.PHONY: bench-calls
bench-calls: $(CALLS)/from_c $(CALLS)/from_fortran $(BUILD)/plica $(VENV)/has-plica
	@PLICA_CACHE=$(CALLS)/cache $(VENV)/bin/python bench/calls/compare.py $(BUILD)

GROUPS_bench-spellings = python
.PHONY: bench-spellings
bench-spellings: $(VENV)/has-plica $(BUILD)/libplica.so
	@for cpu in "" $(if $(filter x86_64,$(shell uname -m)),x86-64-v3); do for library in "" $(BUILD)/libplica.so; do \
		printf '\n## Through %s, for %s\n\n' "$${library:-Python}" "$${cpu:-this processor}"; \
		PLICA_CPU=$$cpu PLICA_LIBRARY=$$library $(VENV)/bin/python -B bench/respell/uneven_pairs.py $(ONLY) || exit; \
	done; done
