# The program that the tests of the test beds make their system calls with.

qa-programs: $(BUILD)/puppet

$(BUILD)/puppet: $(BUILD)/obj/qa/tools/puppet.o
	$(LINK) -o $@ $^
