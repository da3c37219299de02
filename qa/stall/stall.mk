# A library that makes the disk stall, for qa/system/test_saving.py.

qa-programs: $(BUILD)/stall.so

$(BUILD)/stall.so: qa/stall/stall.c $(BUILD)/flags
	$(COMPILE) -fPIC -shared $(LDFLAGS) -o $@ $<
