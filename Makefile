# `make` builds the agent's libraries and build/xagent. Each folder's rules are in its own build.mk.
VERSION := 0.1.0
BUILD ?= build
PYTHON ?= /usr/bin/python3

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DXAGENT_VERSION='"$(VERSION)"' -I.
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

include $(wildcard agent/build.mk tools/build.mk) tests/build.mk .ci/build.mk
include .ci/packaging/build.mk .ci/packaging/ports.mk

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
