# The xagent command, and a second build of it under ASan and UBSan for the tests.
TOOLS_SOURCES := $(wildcard tools/*/*.c agent/shared/*.c) \
    agent/recorder/claim_file.c agent/base/sys.c $(wildcard agent/base/arch_*.c) unwind/x86_64_decode.c
TOOLS_LIBRARIES := -lcapstone -ldw -lelf -liberty -llz4 -llzma -lncursesw -ltinfo -lz -lzstd -lm -ldl -pthread
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -O1

all: $(BUILD)/xagent
test-products: $(BUILD)/sanitized/xagent

$(BUILD)/xagent: $(TOOLS_SOURCES:%.c=$(BUILD)/objects/tools/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $(TOOLS_LIBRARIES)

$(BUILD)/sanitized/xagent: $(TOOLS_SOURCES:%.c=$(BUILD)/objects/sanitized/%.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@ $(TOOLS_LIBRARIES)

$(BUILD)/objects/tools/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/objects/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -MMD -MP -c $< -o $@

# The assembler embeds the page, so the compiler's dependency files do not name it.
$(foreach kind,tools sanitized,$(BUILD)/objects/$(kind)/tools/export/html_page.o): \
    $(wildcard tools/web/*.js tools/web/page.*)
