# `make install`, `uninstall`, `deb` and `dist`. docs/install.md describes them.
PREFIX ?= /usr/local
PACKAGING := .ci/packaging
PACKAGING_VARIABLES = BUILD='$(BUILD)' VERSION='$(VERSION)'

.PHONY: install uninstall deb dist
install: all
	$(PACKAGING_VARIABLES) $(PACKAGING)/install "$(DESTDIR)" "$(PREFIX)"

uninstall:
	$(PACKAGING)/uninstall "$(DESTDIR)" "$(PREFIX)"

deb: all
	$(PACKAGING_VARIABLES) $(PACKAGING)/deb

dist: all $(BUILD)/relocatable/xagent
	$(PACKAGING_VARIABLES) $(PACKAGING)/dist

# An RPATH, unlike a RUNPATH, also serves the libraries that those libraries need.
$(BUILD)/relocatable/xagent: $(TOOLS_SOURCES:%.c=$(BUILD)/objects/tools/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(TOOLS_LIBRARIES) \
	    -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'

test-products: $(BUILD)/relocatable/xagent
