/* SPDX-License-Identifier: MIT */
/* Shows how far the runs have got: in place on a terminal, and otherwise now and then. */
#pragma once

#include <rocelab/types.h>

struct meter {
	u32 done, total;
	u32 done_before; /* by an earlier process, so they say nothing about the pace */
	u64 started_ms, shown_ms;
};

struct meter meter_start(u32 done, u32 total);
void meter_advance(struct meter *meter, const char *remark);
/* Counts a run that an earlier process made. */
void meter_skip(struct meter *meter);
void meter_finish(struct meter *meter);
