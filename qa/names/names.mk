# The fuzzer of selections has PMUs of its own.
$(BUILD)/fuzzer-selection: private OWN_LDFLAGS += -Wl,--wrap=open,--wrap=scandir

# The tool with which tests resolve names in bulk. It is built beside the unit tests, with sanitizers.

units: $(BUILD)/resolve-names

$(BUILD)/resolve-names: $(BUILD)/obj/qa/names/resolve.o $(LOWER)
	$(LINK) -o $@ $^ $(LOWER_LIBS)
