# SPDX-License-Identifier: MIT
# Through an archive, so that the driver holds only what guests need.
build/tests/guest/driver: build/release/tests/guest/driver.o \
		$(patsubst %.c,build/release/%.o,$(LIBRARY_SOURCES))
	@mkdir -p $(@D)
	rm -f $@.a && $(AR) rcs $@.a $(filter-out $<,$^)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< $@.a $(LIBS)
