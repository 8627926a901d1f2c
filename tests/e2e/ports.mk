# Variants of the agent, each with one file built another way: $1 is its folder, $2 the file, and $3
# the macro that changes it.
define AGENT_VARIANT
$(BUILD)/tests/$1/$(notdir $2).o: $2.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(AGENT_FLAGS) -D$3 -MMD -MP -c $$< -o $$@

$(BUILD)/tests/$1/libxagent.so: $(BUILD)/tests/$1/$(notdir $2).o \
    $(filter-out %/$2.o,$(AGENT_OBJECTS)) $(VERSION_SCRIPT)
	$$(CC) $$(CFLAGS) $$(LDFLAGS) $$(AGENT_LINK_FLAGS) -Wl,--version-script=$(VERSION_SCRIPT) \
	    $$(filter %.o,$$^) -o $$@ $$(LZ4_LIBRARY) -ldl $$(WRAPPED_LIBRARIES)

TEST_PRODUCTS += $(BUILD)/tests/$1/libxagent.so
endef

# As it runs where glibc has no _dl_find_object.
$(eval $(call AGENT_VARIANT,loader_list,agent/code/loader,XAGENT_WITHOUT_DL_FIND_OBJECT))
# As it runs where a system call leaves no mark in rcx and r11.
$(eval $(call AGENT_VARIANT,fred,agent/base/arch_x86_64,XAGENT_AS_WITH_FRED))
