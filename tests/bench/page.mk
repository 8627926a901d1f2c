# `make bench-page` times the HTML report of a recording with over 100,000 distinct stacks.
.PHONY: bench-page
bench-page: all $(BUILD)/tests/bench/many_stacks
	LD_PRELOAD=$(BUILD)/libxagent.so XAGENT_HZ=10000 XAGENT_OUTPUT=$(BUILD)/page.xag \
	    $(BUILD)/tests/bench/many_stacks
	@echo "distinct stacks: $$($(BUILD)/xagent convert --format folded $(BUILD)/page.xag | wc -l)"
	$(BUILD)/xagent convert -o $(BUILD)/page.html $(BUILD)/page.xag
	CHROMIUM=$${CHROMIUM:-$$(command -v chromium)} node tests/bench/page.mjs $(BUILD)/page.html
