# The tests, and the programs that they profile. A folder adds its own products to TEST_PRODUCTS
# in a file tests/FOLDER/NAME.mk.
SAMPLE_FLAGS := -O2 -g -fomit-frame-pointer -Wall -Wextra -pthread
# Builds in parallel without a -j from the user, unless they gave one.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
PYTEST = XAGENT_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -rs -n $(shell nproc)

SAMPLE_SOURCES := $(filter-out %/templates.cc %/floor.c, \
    $(wildcard $(foreach folder,workloads hosts programs,tests/$(folder)/*.c tests/$(folder)/*.cc)))
SAMPLE_HEADERS := $(wildcard tests/hosts/*.h tests/programs/*.h)
PLUGIN_SOURCES := $(shell grep -l 'ifdef PLUGIN' $(SAMPLE_SOURCES))
TEST_PRODUCTS := $(addprefix $(BUILD)/,$(basename $(SAMPLE_SOURCES)) \
    $(addsuffix .plugin.so,$(basename $(PLUGIN_SOURCES))) \
    tests/hosts/plugin_same_address.plugin2.so tests/workloads/floor.so)

$(BUILD)/tests/%: tests/%.c $(SAMPLE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(SAMPLE_FLAGS) -I. $< -o $@ -ldl -lm -lrt

$(BUILD)/tests/%: tests/%.cc $(SAMPLE_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(SAMPLE_FLAGS) -I. $< -o $@

$(BUILD)/tests/%.plugin.so: tests/%.c $(SAMPLE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(SAMPLE_FLAGS) -I. -DPLUGIN=1 -shared -fPIC $< -o $@

$(BUILD)/tests/%.plugin2.so: tests/%.c tests/hosts/host.h
	@mkdir -p $(@D)
	$(CC) $(SAMPLE_FLAGS) -I. -DPLUGIN=2 -shared -fPIC $< -o $@

$(BUILD)/tests/workloads/floor.so: tests/workloads/floor.c
	@mkdir -p $(@D)
	$(CC) $(SAMPLE_FLAGS) -shared -fPIC $< -o $@

# Linked, not loaded later, so that its constructor runs before that of a preloaded library.
$(BUILD)/tests/hosts/early_threads: tests/hosts/early_threads.c \
    $(BUILD)/tests/hosts/early_threads.plugin.so
	$(CC) $(SAMPLE_FLAGS) $< -o $@ -L$(@D) -l:early_threads.plugin.so -Wl,-rpath,'$$ORIGIN'

include $(wildcard tests/*/*.mk)

.PHONY: test-products test soak
test-products: all $(TEST_PRODUCTS)

# `make test ONLY=pattern` runs the tests whose names match.
test:
	@$(MAKE) -s $(PARALLEL) test-products
	$(PYTEST) -m 'not soak' $(if $(ONLY),-k '$(ONLY)')

soak:
	@$(MAKE) -s $(PARALLEL) test-products
	$(PYTEST) -m soak $(if $(ONLY),-k '$(ONLY)')

# Profiles a sample program, prints its report, and writes the page.
.PHONY: demo
demo:
	@$(MAKE) -s $(PARALLEL) all $(BUILD)/tests/workloads/shares
	$(BUILD)/xagent record -o $(BUILD)/demo.xag -- $(BUILD)/tests/workloads/shares
	$(BUILD)/xagent report $(BUILD)/demo.xag
	$(BUILD)/xagent convert -o $(BUILD)/demo.html $(BUILD)/demo.xag
	@echo 'Open $(BUILD)/demo.html in a browser for the flame graph.'
