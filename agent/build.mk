# libxagent.so, and libxagent-hooks.so, which is the same with the hooks. LZ4_LIBRARY is a static,
# position-independent liblz4.
LZ4_LIBRARY ?= -l:liblz4.a
HOOKS_SOURCES := $(wildcard agent/hooks/*.c)
HOOKS_OBJECTS := $(HOOKS_SOURCES:%.c=$(BUILD)/objects/agent/%.o)
AGENT_SOURCES := $(filter-out $(HOOKS_SOURCES), \
    $(wildcard agent/*.c agent/*/*.c agent/*/*/*.c unwind/*.c writer/*.c))
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/objects/agent/%.o)

# The agent is always optimised, as its wrappers rely on tail calls. Fortified calls would go to
# libc's functions, which the handler must not use.
AGENT_FLAGS := -O2 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE -DNDEBUG
AGENT_LINK_FLAGS = -shared -pthread -Wl,-soname,$(@F) \
    -Wl,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL,-Bsymbolic-functions,--build-id
VERSION_SCRIPT := $(BUILD)/objects/agent/versions.map
# Before glibc 2.34, librt has aio_suspend. It must be there at start-up, not only after a dlopen.
WRAPPED_LIBRARIES := -Wl,--push-state,--no-as-needed -lrt -Wl,--pop-state
LINK_AGENT = $(CC) $(CFLAGS) $(LDFLAGS) $(AGENT_LINK_FLAGS) -Wl,--version-script=$(VERSION_SCRIPT) \
    $(filter %.o,$^) -o $@ $(LZ4_LIBRARY) -ldl $(WRAPPED_LIBRARIES)

.PHONY: agent
all: agent
agent: $(BUILD)/libxagent.so $(BUILD)/libxagent-hooks.so

$(BUILD)/libxagent.so $(BUILD)/libxagent-hooks.so: $(AGENT_OBJECTS) $(VERSION_SCRIPT)
	$(LINK_AGENT)

# agent/hooks/next_operators.c edits the symbol table, and relies on these flags.
$(BUILD)/libxagent-hooks.so: $(HOOKS_OBJECTS)
$(BUILD)/libxagent-hooks.so: AGENT_LINK_FLAGS += -Wl,--hash-style=both,-z,separate-code

# The compiler must not reason about malloc where it is defined.
$(HOOKS_OBJECTS): AGENT_FLAGS += -fno-builtin

$(VERSION_SCRIPT): agent/base/versions.map
	@mkdir -p $(@D)
	$(CC) -E -P -imacros features.h -x c $< -o $@

# The wrappers of sigsetjmp and dlopen are wrong without tail calls, whatever CFLAGS says.
$(BUILD)/objects/agent/agent/wrappers/jumps.o \
    $(BUILD)/objects/agent/agent/wrappers/isolated_libraries.o: AGENT_FLAGS += -foptimize-sibling-calls

# Else the compiler turns these loops into calls of the functions that they define.
$(BUILD)/objects/agent/agent/base/bytes.o: AGENT_FLAGS += -ffreestanding

$(BUILD)/objects/agent/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(AGENT_FLAGS) -MMD -MP -c $< -o $@
