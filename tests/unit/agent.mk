# Unit tests of the agent's and the writer's pure parts, each linked with just what it tests.
AGENT_UNIT_TESTS := $(addprefix $(BUILD)/tests/unit/,perf_plan_test perf_ring_test \
    seccomp_filter_test writer_driver poisson_test thinning_test live_table_test \
    tick_fairness_test)
TEST_PRODUCTS += $(AGENT_UNIT_TESTS)

sanitized_objects = $(addprefix $(BUILD)/objects/sanitized/,$(addsuffix .o,$(basename $(1))))

$(BUILD)/tests/unit/perf_plan_test: $(call sanitized_objects,$(wildcard agent/shared/*.c))
$(BUILD)/tests/unit/perf_ring_test: $(call sanitized_objects,agent/sources/perf_ring.c)
$(BUILD)/tests/unit/seccomp_filter_test: $(call sanitized_objects,agent/host/seccomp_filter.c)
$(BUILD)/tests/unit/poisson_test: $(call sanitized_objects,agent/sources/heap/poisson.c)
$(BUILD)/tests/unit/thinning_test: $(call sanitized_objects,agent/sources/lock/thinning.c)
$(BUILD)/tests/unit/tick_fairness_test: $(call sanitized_objects,agent/sources/cpu/tick_fairness.c)
$(BUILD)/tests/unit/live_table_test: $(call sanitized_objects,agent/recorder/live_table.c \
    agent/base/sys.c $(wildcard agent/base/arch_*.c) unwind/x86_64_decode.c)
$(BUILD)/tests/unit/writer_driver: $(call sanitized_objects,$(wildcard writer/*.c))

$(AGENT_UNIT_TESTS): $(BUILD)/tests/unit/%: $(BUILD)/objects/sanitized/tests/unit/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $^ -o $@ -llz4 -lm -pthread
