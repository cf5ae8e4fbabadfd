/* SPDX-License-Identifier: MIT */
/* Builds a file into the binary, as `name`, which ends at `name_end` with an extra zero byte. */
#pragma once

/* The Makefile finds these lines, so the object is rebuilt when the file changes. */
#define EMBED(name, path)                                                                          \
	__asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name       \
		"_end:\n.byte 0\n.popsection");                                                    \
	extern const char name[] __attribute__((visibility("hidden")));                            \
	extern const char name##_end[] __attribute__((visibility("hidden")))
