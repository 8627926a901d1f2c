# libxagent.so. LZ4_LIBRARY is a static, position-independent liblz4.
LZ4_LIBRARY ?= -l:liblz4.a
AGENT_SOURCES := $(wildcard agent/*.c agent/*/*.c agent/*/*/*.c unwind/*.c writer/*.c)
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/objects/agent/%.o)

# The agent is always optimised, as its wrappers rely on tail calls. Fortified calls would go to
# libc's functions, which the handler must not use.
AGENT_FLAGS := -O2 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE -DNDEBUG
AGENT_LINK_FLAGS := -shared -pthread -Wl,-soname,libxagent.so \
    -Wl,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL,-Bsymbolic-functions,--build-id
# Asked when it links: `make deps` may only just have installed the compiler.
VERSION_SCRIPT = $(shell printf '\043if __x86_64__ && __GLIBC__\n%s\n\043endif\n' \
    -Wl,--version-script=agent/versions_x86_64.map | $(CC) -include limits.h -E -P - | grep -e -Wl)

.PHONY: agent
all: agent
agent: $(BUILD)/libxagent.so

$(BUILD)/libxagent.so: $(AGENT_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $(AGENT_LINK_FLAGS) $(VERSION_SCRIPT) $^ -o $@ $(LZ4_LIBRARY) -ldl

# Else the compiler turns these loops into calls of the functions that they define.
$(BUILD)/objects/agent/agent/base/bytes.o: AGENT_FLAGS += -ffreestanding

$(BUILD)/objects/agent/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(AGENT_FLAGS) -MMD -MP -c $< -o $@
