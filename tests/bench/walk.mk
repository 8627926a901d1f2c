# `make bench-walk` times the walk alone.
$(BUILD)/tests/bench/walk: tests/bench/walk.c \
    $(patsubst %.c,$(BUILD)/tests/unwind/%.o,$(wildcard unwind/*.c) tests/unit/unwind_space.c)
	@mkdir -p $(@D)
	$(UNWIND_LINK) -fno-omit-frame-pointer

.PHONY: bench-walk
bench-walk: $(BUILD)/tests/bench/walk
	$<
