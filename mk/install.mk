# Installing, and the source archive.

# As is the custom, PREFIX and DESTDIR may come from the environment; all that goes below them bears Plica's name.
# The single folders may not, since a DOCDIR that was meant for something else would lose its own install.md.
PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
LIBDIR = $(PREFIX)/lib
INCLUDEDIR = $(PREFIX)/include
MANDIR = $(PREFIX)/share/man
DOCDIR = $(PREFIX)/share/doc/plica
EDITORSDIR = $(PREFIX)/share/plica/editors
INSTALL = install

# The tool and the CMake package use relative paths, so they work wherever the prefix goes.
TOOL_RPATH ?= $$ORIGIN/$(call path_from,$(BINDIR),$(LIBDIR))

# $(call install_template,TEMPLATE,FOLDER) fills in each @NAME@. A space is escaped as pkg-config and CMake both want.
install_template = sed $(foreach name,$(TEMPLATE_NAMES),-e 's|@$(name)@|$(call sed_text,$($(name)))|g') $1 | \
	$(INSTALL) -D -m 644 /dev/stdin '$(DESTDIR)$2/$(basename $(notdir $1))'
sed_text = $(subst $() ,\\ ,$(subst |,\|,$(subst &,\&,$1)))
TEMPLATE_NAMES = VERSION SONAME RUNTIME_SONAME PREFIX LIBDIR INCLUDEDIR LIBDIR_TO_INCLUDEDIR LIBDIR_TO_BINDIR
LIBDIR_TO_BINDIR = $(call path_from,$(LIBDIR),$(BINDIR))
LIBDIR_TO_INCLUDEDIR = $(call path_from,$(LIBDIR),$(INCLUDEDIR))

HEADERS = $(wildcard include/*.h)
DOCS = $(wildcard docs/* licenses/*)

# The sources are not installed, so a link to one becomes its path there.
INSTALLED_PAGE = sed -E -e 's,\[(`[^]]*`)\]\(\.\./[^)]*\),\1,g' -e 's,\[([^][]*)\]\(\.\./([^)\#]*)[^)]*\),\1 (`\2` in the source),g'

.PHONY: install uninstall dist test-install
# The tool is linked again, to find the library where that now is.
install: all
	$(INSTALL) -D -m 755 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/libplica.so.$(VERSION) $(RUNTIME_LIBRARY)
	cp -Pf $(addprefix $(BUILD)/,$(SONAME) libplica.so $(RUNTIME_SONAME) libplica_runtime.so) '$(DESTDIR)$(LIBDIR)'
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' $(HEADERS)
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(DOCDIR)' $(wildcard docs/*)
	$(INSTALLED_PAGE) -i $(patsubst docs/%,'$(DESTDIR)$(DOCDIR)/%',$(wildcard docs/*.md))
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(DOCDIR)/licenses' $(wildcard licenses/*)
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(EDITORSDIR)' $(wildcard editors/*)
	$(INSTALL) -d '$(DESTDIR)$(BINDIR)'
	$(call say,link,'$(DESTDIR)$(BINDIR)/plica') $(LINK) $(TOOL_OBJECTS) -L$(BUILD) -lplica -lm \
		$(TOOL_RPATH:%=-Wl,-rpath,'%') -o '$(DESTDIR)$(BINDIR)/plica' && chmod 755 '$(DESTDIR)$(BINDIR)/plica'
	@$(call install_template,cli/plica.1.in,$(MANDIR)/man1)
	@$(call install_template,mk/templates/plica.pc.in,$(LIBDIR)/pkgconfig)
	@$(call install_template,mk/templates/plica-runtime.pc.in,$(LIBDIR)/pkgconfig)
	@$(call install_template,mk/templates/plica-config.cmake.in,$(LIBDIR)/cmake/plica)
	@$(call install_template,mk/templates/plica-config-version.cmake.in,$(LIBDIR)/cmake/plica)

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/plica' '$(DESTDIR)$(MANDIR)/man1/plica.1' $(HEADERS:include/%='$(DESTDIR)$(INCLUDEDIR)/%')
	rm -f $(foreach file,libplica.so $(SONAME) libplica.so.$(VERSION) pkgconfig/plica.pc,'$(DESTDIR)$(LIBDIR)/$(file)')
	rm -f '$(DESTDIR)$(LIBDIR)'/libplica_runtime*.so* '$(DESTDIR)$(LIBDIR)/pkgconfig/plica-runtime.pc'
	rm -f $(patsubst %,'$(DESTDIR)$(DOCDIR)/%',$(DOCS:docs/%=%))
	rm -f $(patsubst editors/%,'$(DESTDIR)$(EDITORSDIR)/%',$(wildcard editors/*))
	rm -f $(foreach file,libplica_fortran.a plica/plica.mod pkgconfig/plica-fortran.pc,'$(DESTDIR)$(LIBDIR)/$(file)')
	rm -f $(foreach file,libplica_mpi_fortran.a plica/plica_mpi.mod pkgconfig/plica-mpi-fortran.pc,'$(DESTDIR)$(LIBDIR)/$(file)')
	rm -f '$(DESTDIR)$(LIBDIR)'/libplica_mpi.so* '$(DESTDIR)$(LIBDIR)/pkgconfig/plica-mpi.pc'
	rm -rf '$(DESTDIR)$(LIBDIR)/cmake/plica'

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=plica-$(VERSION)/ -o $(BUILD)/plica-$(VERSION).tar.gz HEAD

GROUPS_test-install = consumers fortran python
test-install: all | $(BUILD)/needs/test $(BUILD)/needs/consumers
	+@BUILD='$(BUILD)' FC='$(FC)' PYTHON='$(PYTHON)' tests/install/run $(ONLY)
