# A driver for tools/symbols and its unit tests, under the sanitizers.
SYMBOLS_SOURCES := $(wildcard tools/symbols/*.c) agent/shared/go_table.c agent/shared/dynamic_table.c \
    $(addprefix tools/base/,arena.c intern.c map.c memory.c text.c)
SYMBOLS_PROGRAMS := $(addprefix $(BUILD)/tests/,symbols/symbolize unit/range_index_test \
    unit/source_path_test)
TEST_PRODUCTS += $(SYMBOLS_PROGRAMS)

$(SYMBOLS_PROGRAMS): $(BUILD)/%: $(BUILD)/objects/sanitized/%.o \
    $(SYMBOLS_SOURCES:%.c=$(BUILD)/objects/sanitized/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(TOOLS_LIBRARIES)
