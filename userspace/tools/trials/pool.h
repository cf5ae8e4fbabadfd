/* SPDX-License-Identifier: MIT */
/* Runs trials side by side, each in a process of its own, since a process has one data plane. */
#pragma once

#include <jansson.h>

#include <rocelab/types.h>

#include "base/error.h"

struct pool {
	u32 workers;
	/* Called in the child. Gives a record. */
	json_t *(*run)(void *context, u32 index);
	/* Called in the parent, in the order of finishing. It may keep a reference. */
	int (*done)(void *context, u32 index, json_t *record, struct error *err);
	void *context;
};

/* Runs indexes 0 to count - 1. Fails, leaving no child, once agent_interrupted is set. */
int pool_run(const struct pool *pool, u32 count, struct error *err);
/* Reads --jobs. NULL stands for every core. */
int pool_parse_workers(const char *text, u32 *workers, struct error *err);
