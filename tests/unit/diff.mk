# The comparison's statistics, and the reader. Not under the sanitizers: they run thousands of
# times.
DIFF_TEST_SOURCES := $(wildcard $(addsuffix /*.c,tools/analysis tools/base tools/profile \
    tools/reader tools/symbols agent/shared))
DIFF_TESTS := $(addprefix $(BUILD)/tests/unit/,diff_test reader_poll_test statistics_test)
TEST_PRODUCTS += $(DIFF_TESTS)

$(DIFF_TESTS): $(BUILD)/%: $(BUILD)/objects/tools/%.o \
    $(DIFF_TEST_SOURCES:%.c=$(BUILD)/objects/tools/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(TOOLS_LIBRARIES)
