# Tests of unwind/ alone, without the agent around it.
UNWIND_SOURCES := $(wildcard unwind/*.c)
UNWIND_HEADERS := $(wildcard unwind/*.h tests/unit/unwind*.h) tests/unit/check.h
UNWIND_OBJECTS := $(patsubst %.c,$(BUILD)/tests/unwind/%.o, \
    $(UNWIND_SOURCES) tests/unit/unwind_space.c)
WATCH_DECODER := -Wl,--wrap=eh_frame_find,--wrap=row_find
UNWIND_LINK = $(COMPILE) $(filter %.c %.o,$^) -o $@ -pthread -ldl -Wl,-z,now $(WATCH_DECODER)

$(BUILD)/tests/unwind/%.o: %.c $(UNWIND_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -fvisibility=hidden -c $< -o $@

UNWIND_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/unwind_*_test.c))
$(UNWIND_TESTS): $(BUILD)/%: %.c $(UNWIND_OBJECTS)
	@mkdir -p $(@D)
	$(UNWIND_LINK)

# The same functions from each compiler and linker, with and without tables.
NO_TABLES := -DWITHOUT_TABLES -fno-asynchronous-unwind-tables -fno-unwind-tables
SHAPES_gcc-O0 := gcc -O0
SHAPES_gcc-O2 := gcc -O2
SHAPES_gcc-O2-fp := gcc -O2 -fno-omit-frame-pointer -fcf-protection -Wl,-z,ibtplt
SHAPES_clang-O2-lld := clang -O2 -fuse-ld=lld
SHAPES_clang-O1-fp-mold := clang -O1 -fno-omit-frame-pointer -fuse-ld=mold
SHAPES_no-tables-gcc-O0 := gcc -O0 $(NO_TABLES)
SHAPES_no-tables-gcc-O2 := gcc -O2 -fno-ipa-stack-alignment $(NO_TABLES)
SHAPES_no-tables-clang-O2 := clang -O2 $(NO_TABLES)
SHAPES := $(patsubst SHAPES_%,%,$(filter SHAPES_%,$(.VARIABLES)))

$(BUILD)/tests/unit/unwind_shapes.%.so: tests/unit/unwind_shapes.c
	@mkdir -p $(@D)
	$(SHAPES_$*) -I. -shared -fPIC -Wl,-z,lazy $< -o $@

TEST_PRODUCTS += $(SHAPES:%=$(BUILD)/tests/unit/unwind_shapes.%.so) $(UNWIND_TESTS)

# Some distributions pack their libraries' relocations.
PRIVATE_COPY_TEST := $(BUILD)/tests/unit/unwind_private_copy_test
$(PRIVATE_COPY_TEST): $(PRIVATE_COPY_TEST).plain.so $(PRIVATE_COPY_TEST).packed.so
$(PRIVATE_COPY_TEST).%.so: tests/unit/unwind_private_copy_test.c
	@mkdir -p $(@D)
	$(COMPILE) -DLIBRARY -shared -fPIC $< -o $@ $(PRIVATE_COPY_FLAGS_$*)
PRIVATE_COPY_FLAGS_packed := -Wl,-z,pack-relative-relocs

$(BUILD)/tests/unit/unwind_branch_stack_test: agent/sources/branch_stack.c
$(BUILD)/tests/unit/unwind_system_call_test: agent/base/arch_x86_64_calls.c
$(BUILD)/tests/unit/unwind_corrupt_test: tests/fuzz/unwind_fuzz.c

$(BUILD)/tests/unit/unwind_differential.so: tests/unit/unwind_differential.c $(UNWIND_OBJECTS)
	@mkdir -p $(@D)
	$(UNWIND_LINK) -shared -fPIC -lunwind

$(BUILD)/tests/unit/unwind_shadow.so: tests/unit/unwind_shadow.c $(UNWIND_OBJECTS)
	@mkdir -p $(@D)
	$(UNWIND_LINK) -shared -fPIC

TEST_PRODUCTS += $(BUILD)/tests/unit/unwind_differential.so $(BUILD)/tests/unit/unwind_shadow.so

# Other targets, where their compilers are installed. The last is built only on request, as
# its libunwind has to be fetched.
CROSS_CC_musl := musl-gcc
CROSS_CC_aarch64 := aarch64-linux-gnu-gcc -mbranch-protection=standard
CROSS_CC_aarch64-libunwind = aarch64-linux-gnu-gcc -idirafter $(LIBUNWIND_AARCH64)/include
CROSS_TESTS_aarch64-libunwind := unwind_walk_test unwind_sample_test
CROSS_TESTS_musl := unwind_walk_test
CROSS_TESTS_aarch64 := aarch64_frames unwind_walk_test unwind_sample_test \
    unwind_shapes.so unwind_shapes.no-fp.so unwind_shapes.no-tables.so

define CROSS_RULES
$(BUILD)/tests/$1/unwind.o: $(UNWIND_SOURCES) tests/unit/unwind_space.c $(UNWIND_HEADERS)
	@mkdir -p $$(@D)
	$$(CROSS_CC_$1) $(PROJECT_FLAGS) $(WARNINGS) -O2 -g -r $$(filter %.c,$$^) -o $$@ \
	    $(WATCH_DECODER)

$(addprefix $(BUILD)/tests/$1/,$(filter %_test,$(CROSS_TESTS_$1))): $(BUILD)/tests/$1/%: \
    tests/unit/%.c $(BUILD)/tests/$1/unwind.o
	$$(CROSS_CC_$1) $(PROJECT_FLAGS) $(WARNINGS) -O2 -g $$^ -o $$@ -pthread \
	    -Wl,-z,now,--eh-frame-hdr

$(BUILD)/tests/$1/unwind_shapes%so: tests/unit/unwind_shapes.c
	@mkdir -p $$(@D)
	$$(CROSS_CC_$1) -O2 -I. -shared -fPIC $$(if $$(findstring no-,$$*),-fomit-frame-pointer) \
	    $$(if $$(findstring no-tables,$$*),$(NO_TABLES)) $$< -o $$@
endef
$(foreach target,musl aarch64 aarch64-libunwind,$(eval $(call CROSS_RULES,$(target))))
$(BUILD)/tests/aarch64/aarch64_frames: tests/unit/aarch64_frames.c $(BUILD)/tests/aarch64/unwind.o
	$(CROSS_CC_aarch64) $(PROJECT_FLAGS) $(WARNINGS) -O2 -march=armv8.2-a+sve -fomit-frame-pointer \
	    $^ -o $@ -pthread -Wl,-z,now,--eh-frame-hdr
$(BUILD)/tests/aarch64-libunwind/unwind.o: | libunwind-aarch64

TEST_PRODUCTS += $(foreach target,musl aarch64, \
    $(if $(shell command -v $(firstword $(CROSS_CC_$(target)))), \
        $(addprefix $(BUILD)/tests/$(target)/,$(CROSS_TESTS_$(target)))))
