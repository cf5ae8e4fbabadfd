/* SPDX-License-Identifier: MIT */
/* Runs clang on a user's controller. Its messages come back with the user's file and line. */
#pragma once

#include "lab/own_controller.h"

/* In BPF objects, the source line of the user's line N reads as this and N. */
#define LINE_MARK "controller line "
#define PROBE_PREFIX "rocelab_probe_"

/* A private directory that holds the headers, and what is compiled. */
struct workshop {
	char *directory;
	const char *arrays_flag; /* for this machine's clang */
};

int workshop_open(struct workshop *workshop, struct error *err);
/* Removes it. Suits CLEANUP(). */
void workshop_close(struct workshop *workshop);

/* Each gives the path, to be freed, of what it made of the lab's controller number `place`. */
char *compile_for_bpf(const struct workshop *workshop, const struct lab *lab, u32 place,
		      struct error *err);
char *compile_natively(const struct workshop *workshop, const struct lab *lab, u32 place,
		       struct error *err);

/* Whether there is a compiler. */
int compile_check_tools(struct error *err);
