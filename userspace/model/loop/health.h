/* SPDX-License-Identifier: MIT */
/* Looks, at fixed fabric times, at whether anything can still move, and finds the cause if not. */
#pragma once

#include "model/fabric/fabric.h"
#include "model/loop/deadlock.h"

/* What holds unless the agent starts or changes something. */
enum verdict {
	VERDICT_MOVING,
	VERDICT_AT_REST,  /* nothing can ever move, and no QP will time out */
	VERDICT_DEADLOCK, /* likewise, but for QPs that a cycle has trapped */
};

struct health {
	u64 due_ps; /* by the data plane's clock, which leaves out what was skipped */
	/* A count that changes as data moves, and the look at which it last had. */
	u64 progress, progress_ps;
	enum verdict verdict; /* of the last look */
	struct deadlock deadlock;
};

/* When the agent will next start or change something. */
struct outlook {
	u64 wake_ps;  /* for its traffic, or its routes */
	u64 event_ps; /* for the lab's timeline */
	bool fast;
};

enum verdict health_check(struct health *health, const struct lab *lab, const struct fabric *fabric,
			  struct outlook outlook);
/* Brings `deadlock` up to date. While frames move, looks leave it alone, as it is dear to find. */
void health_refresh(struct health *health, const struct lab *lab, const struct dp_tables *tables);
/* For a start or a change that no outlook foretold. */
void health_wake(struct health *health, u64 now_ps);
void health_note_storm(struct health *health, const struct dp_tables *tables,
		       const struct report *report);
void health_free(struct health *health);
