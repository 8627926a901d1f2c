FUZZ_TARGETS += reader
$(BUILD)/fuzz/reader: FUZZ_LIBRARIES = $(TOOLS_LIBRARIES)
$(BUILD)/fuzz/reader: tests/fuzz/reader_fuzz.c agent/shared/piece_name.c agent/shared/events.c \
    agent/shared/go_table.c agent/shared/dynamic_table.c \
    $(wildcard $(addsuffix /*.[ch],tools/base tools/profile tools/reader tools/symbols tools/analysis))

fuzz-reader: $(BUILD)/fuzz/reader.seeded
$(BUILD)/fuzz/reader.seeded: tests/fuzz/reader_seeds.py tests/xag.py
	$(PYTHON) $< $(BUILD)/fuzz/reader.corpus
	@touch $@

# The same program, with a corpus of pprof files and perf script text.
FUZZ_TARGETS += imports
$(BUILD)/fuzz/imports: $(BUILD)/fuzz/reader tests/fuzz/import_seeds.py tests/pprof_files.py
	$(PYTHON) tests/fuzz/import_seeds.py $@.corpus
	cp $< $@
