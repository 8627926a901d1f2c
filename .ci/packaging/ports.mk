# The agent for other targets: `make agent-musl` builds build/musl/libxagent.so, and
# `make agent-aarch64` build/aarch64/libxagent.so. Debian has no lz4 for them, so it is built from
# LZ4_SOURCE, which is fetched if it is not there.
LZ4_SOURCE ?= $(BUILD)/lz4
# Debian's libunwind for aarch64 is fetched too: its headers for the build, its libraries for tests.
LIBUNWIND_AARCH64 ?= $(BUILD)/libunwind-aarch64
PORTS := musl aarch64
PORT_CC_musl := musl-gcc
PORT_CC_aarch64 := aarch64-linux-gnu-gcc
PORT_LDFLAGS_musl := -Wl,--eh-frame-hdr

# These compilers must not see the rest of /usr/include.
PORT_HEADERS_aarch64 = /usr/include/xxhash.h $(abspath $(LZ4_SOURCE))/lib/lz4.h
PORT_HEADERS_musl = $(PORT_HEADERS_aarch64) /usr/include/linux /usr/include/asm-generic \
    /usr/include/$(shell $(CC) -print-multiarch)/asm

$(LZ4_SOURCE)/lib/lz4.c:
	.ci/packaging/fetch-lz4 $(LZ4_SOURCE)

$(LIBUNWIND_AARCH64)/include/libunwind.h:
	.ci/packaging/fetch-libunwind-aarch64 $(LIBUNWIND_AARCH64)

.PHONY: libunwind-aarch64
libunwind-aarch64: $(LIBUNWIND_AARCH64)/include/libunwind.h
agent-aarch64: libunwind-aarch64
PORT_CPPFLAGS_aarch64 = -idirafter $(LIBUNWIND_AARCH64)/include

$(PORTS:%=$(BUILD)/%/liblz4.a): $(BUILD)/%/liblz4.a: $(LZ4_SOURCE)/lib/lz4.c
	@mkdir -p $(@D)
	$(PORT_CC_$*) -O2 -fPIC -ffunction-sections -U_FORTIFY_SOURCE -c $< -o $(@D)/lz4.o
	$(AR) rcs $@ $(@D)/lz4.o

.PHONY: $(PORTS:%=agent-%)
$(PORTS:%=agent-%): agent-%: $(BUILD)/%/liblz4.a
	@mkdir -p $(BUILD)/$*/include
	ln -sf $(PORT_HEADERS_$*) $(BUILD)/$*/include
	$(MAKE) agent BUILD=$(BUILD)/$* CC=$(PORT_CC_$*) LZ4_LIBRARY=$< \
	    CPPFLAGS='-idirafter $(BUILD)/$*/include $(PORT_CPPFLAGS_$*)' LDFLAGS=$(PORT_LDFLAGS_$*)
