FUZZ_TARGETS += reader
$(BUILD)/fuzz/reader: FUZZ_LIBRARIES = $(TOOLS_LIBRARIES)
$(BUILD)/fuzz/reader: tests/fuzz/reader_fuzz.c agent/shared/piece_name.c agent/shared/events.c \
    agent/shared/go_table.c agent/shared/dynamic_table.c \
    $(wildcard $(addsuffix /*.[ch],tools/base tools/profile tools/reader tools/symbols tools/analysis))

fuzz-reader: $(BUILD)/fuzz/reader.seeded
$(BUILD)/fuzz/reader.seeded: tests/fuzz/reader_seeds.py tests/xag.py
	$(PYTHON) $< $(BUILD)/fuzz/reader.corpus
	@touch $@
