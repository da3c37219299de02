# The tool with which tests resolve names in bulk. It is built beside the unit tests, with sanitizers.

units: $(BUILD)/spell

$(BUILD)/spell: $(BUILD)/obj/qa/names/spell.o $(LOWER)
	$(LINK) -o $@ $^ $(LOWER_LIBS)
