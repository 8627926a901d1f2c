# `make fuzz` runs each libFuzzer target for FUZZ_SECONDS. A target NAME adds itself to
# FUZZ_TARGETS, and lists its sources as prerequisites of $(BUILD)/fuzz/NAME; FUZZ_LIBRARIES may be
# set for it. Corpora and failing inputs are kept in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

FUZZ_TARGETS += unwind
$(BUILD)/fuzz/unwind: tests/fuzz/unwind_fuzz.c $(wildcard unwind/*.[ch])

FUZZ_TARGETS += tables
$(BUILD)/fuzz/tables: tests/fuzz/tables_fuzz.c $(wildcard unwind/*.[ch] agent/code/frame_sections.[ch])

FUZZ_TARGETS += go_table
$(BUILD)/fuzz/go_table: tests/fuzz/go_table_fuzz.c $(wildcard agent/shared/go_table.[ch])

FUZZ_TARGETS += line_program
$(BUILD)/fuzz/line_program: tests/fuzz/line_program_fuzz.c tools/base/memory.c \
    $(wildcard tools/symbols/line_program.[ch] tools/symbols/range_index.[ch])

FUZZ_TARGETS += dynamic_table
$(BUILD)/fuzz/dynamic_table: tests/fuzz/dynamic_table_fuzz.c $(wildcard agent/shared/dynamic_table.[ch])

FUZZ_TARGETS += split_package
$(BUILD)/fuzz/split_package: tests/fuzz/split_package_fuzz.c tools/base/memory.c \
    $(wildcard tools/symbols/split_package.[ch] tools/symbols/elf_builder.[ch])

$(BUILD)/fuzz/%:
	@mkdir -p $(@D)
	$(FUZZ_CC) $(PROJECT_FLAGS) $(FUZZ_FLAGS) $(filter %.c,$^) -o $@ $(FUZZ_LIBRARIES)

fuzz-%: $(BUILD)/fuzz/%
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -len_control=0 -artifact_prefix=$<. $<.corpus

# Expanded late, as targets may be added by files that are read after this one.
.PHONY: fuzz
fuzz:
	@$(MAKE) $(FUZZ_TARGETS:%=fuzz-%)
