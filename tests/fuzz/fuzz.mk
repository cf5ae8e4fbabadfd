# SPDX-License-Identifier: MIT
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := tests/fuzz/input.c tests/unit/support/rig.c $(LIBRARY_SOURCES)

.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%) ## run libFuzzer on frames, labs and imports; MINUTES=10 for each

# The corpus grows from run to run. An input that fails is saved beside it.
$(FUZZERS:%=fuzz-%): fuzz-%: build/fuzz/fuzz_%
	$(PYTHON) tests/fuzz/seeds.py $* build/fuzz/$*
	$< build/fuzz/$*/corpus -dict=build/fuzz/$*/words -artifact_prefix=build/fuzz/$*/ \
		-max_total_time=$$((60 * $(or $(MINUTES),10))) -max_len=20000 -timeout=60 \
		-close_fd_mask=2 -print_final_stats=1

build/fuzz/fuzz_lab: FUZZ_LDFLAGS = -Wl,--wrap=text_load,--wrap=stat
build/fuzz/fuzz_%: build/fuzz/tests/fuzz/fuzz_%.o build/fuzz/support.a
	$(CLANG) $(SANITIZERS) -fsanitize=fuzzer $(FUZZ_LDFLAGS) -o $@ $^ $(LIBS)

build/fuzz/support.a: $(FUZZ_SUPPORT:%.c=build/fuzz/%.o)
	rm -f $@ && $(AR) rcs $@ $^

build/fuzz/%.o: %.c $$(call embedded,$$*.c)
	@mkdir -p $(@D)
	$(CLANG) $(SOURCE_FLAGS) $(SANITIZERS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<
