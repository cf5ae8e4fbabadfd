/* SPDX-License-Identifier: MIT */
/*
 * Something that a job does again and again: a call, or an iteration. Its owner begins it here, and
 * is told to play all of it, parts of it or none, and then that it has ended.
 */
#pragma once

#include "model/traffic/connection.h"
#include "model/traffic/timers.h"

struct footprint;
struct phase;

/* What its owner would have learnt from playing all of it. */
struct phase_outcome {
	u64 network_bytes, scale_up_bytes; /* as its survey gave them */
	struct pair slowest;		   /* the connection that was busy longest */
};

struct phase_ops {
	/* Opens its QPs without sending, and tells the footprint of all that it uses. */
	void (*survey)(struct traffic *traffic, struct phase *phase, struct footprint *footprint);
	/* Plays that share of it, and calls phase_played() afterwards. */
	void (*play)(struct traffic *traffic, struct phase *phase, double share, bool from_start);
	/* `outcome` is NULL without `--fast`. It may begin the phase again. */
	void (*end)(struct traffic *traffic, struct phase *phase,
		    const struct phase_outcome *outcome);
};

/* Lives inside its owner, who sets the first two. */
struct phase {
	const struct phase_ops *ops;
	struct play *play;
	struct turn *turn; /* the rest of it, under --fast */
};

/* Phases of one play that have the same `kind` do the same, though maybe on other hosts. */
void phase_begin(struct traffic *traffic, struct phase *phase, u64 kind);
void phase_played(struct traffic *traffic, struct phase *phase);
/* Gives it up for good, without ending it. */
void phase_close(struct traffic *traffic, struct phase *phase);

/* For survey(). The connection is open, and is to carry that much payload. */
void footprint_add_connection(struct footprint *footprint, const struct connection *connection,
			      u64 bytes);
void footprint_add_scale_up(struct footprint *footprint, u32 host, u64 bytes);
void footprint_add_volumes(struct footprint *footprint, u64 network_bytes, u64 scale_up_bytes);
