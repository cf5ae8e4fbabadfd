/* SPDX-License-Identifier: MIT */
/* Holds fabric time to wall time divided by a dilation. */
#pragma once

#include <rocelab/types.h>

struct pacer {
	double dilation; /* 0: fabric time runs as fast as the machine allows */
	bool paused;
	bool late; /* when pacer_limit_ps() last looked */
	u64 base_wall_ns, base_ps;
	u64 waited_ns; /* wall time that fabric time has lost to a slow machine */
};

static inline bool pacer_holds(const struct pacer *pacer)
{
	return pacer->dilation > 0 || pacer->paused;
}

void pacer_set(struct pacer *pacer, double dilation, bool paused, u64 now_ps);
/* How far the clock may run at this moment. If due_ps is long overdue, the debt is written off. */
u64 pacer_limit_ps(struct pacer *pacer, u64 now_ps, u64 due_ps);
/* Wall time until the clock may pass due_ps, and at most most_ns. */
u64 pacer_wait_ns(const struct pacer *pacer, u64 due_ps, u64 most_ns);
