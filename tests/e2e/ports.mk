# The agent as it runs where glibc has no _dl_find_object.
$(BUILD)/tests/loader_list/loader.o: agent/code/loader.c
	@mkdir -p $(@D)
	$(COMPILE) $(AGENT_FLAGS) -DXAGENT_WITHOUT_DL_FIND_OBJECT -MMD -MP -c $< -o $@

$(BUILD)/tests/loader_list/libxagent.so: $(BUILD)/tests/loader_list/loader.o \
    $(filter-out %/agent/code/loader.o,$(AGENT_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $(AGENT_LINK_FLAGS) $^ -o $@ $(LZ4_LIBRARY) -ldl

TEST_PRODUCTS += $(BUILD)/tests/loader_list/libxagent.so
