# `make bench [ONLY=section,section] [QUICK=1]`; docs/performance.md has the method.
BENCH_PRODUCTS := $(addprefix $(BUILD)/tests/, \
    $(addprefix bench/programs/,measure pause_total chains chains.o handler_meter.so \
        libxagent-native.so brief_threads allocating_threads contending_threads \
        fixed_work request_threads) bench/walk \
    $(addprefix workloads/,floor.so shares phases inlined calls) \
    $(addprefix programs/,idle_threads hundred heap_service))

$(BUILD)/tests/bench/programs/pause_total: tests/workloads/pause.c

$(BUILD)/tests/bench/programs/chains.o: tests/bench/programs/chains.c tests/hosts/host.h
	@mkdir -p $(@D)
	$(CC) $(SAMPLE_FLAGS) -I. -c $< -o $@

$(BUILD)/tests/bench/programs/handler_meter.so: tests/bench/programs/handler_meter.c
	@mkdir -p $(@D)
	$(CC) $(SAMPLE_FLAGS) -I. -shared -fPIC $< -o $@ -ldl

$(BUILD)/tests/bench/programs/libxagent-native.so: \
    $(BUILD)/objects/agent/tests/bench/programs/no_python.o \
    $(filter-out %/runtimes/python/python.o,$(AGENT_OBJECTS)) $(VERSION_SCRIPT)
	@mkdir -p $(@D)
	$(LINK_AGENT)

.PHONY: bench bench-products
bench-products: all $(BENCH_PRODUCTS)

bench:
	@$(MAKE) -s $(PARALLEL) bench-products >&2
	@XAGENT_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -B tests/bench/main.py \
	    $(if $(ONLY),--only '$(ONLY)') $(if $(filter-out 0,$(QUICK)),--quick)
