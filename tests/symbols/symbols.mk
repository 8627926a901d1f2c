# A driver for tools/symbols, under the sanitizers.
SYMBOLS_SOURCES := $(wildcard tools/symbols/*.c) $(addprefix tools/base/,arena.c intern.c map.c memory.c)
SYMBOLS_OBJECTS := $(SYMBOLS_SOURCES:%.c=$(BUILD)/objects/sanitized/%.o)
TEST_PRODUCTS += $(BUILD)/tests/symbols/symbolize

$(BUILD)/tests/symbols/symbolize: $(BUILD)/objects/sanitized/tests/symbols/symbolize.o \
    $(SYMBOLS_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(TOOLS_LIBRARIES)
