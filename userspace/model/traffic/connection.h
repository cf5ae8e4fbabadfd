/* SPDX-License-Identifier: MIT */
/*
 * An ordered series of transfers from one host to another. It cuts them into messages, forwards
 * those through a relay where there is one, and owns the QP and message slots that this takes.
 */
#pragma once

#include "model/traffic/pairs.h"
#include "model/traffic/slots.h"

/* The size of a transfer that goes on until its connection is closed. */
#define ENDLESS_BYTES (~0ULL)

struct connection;
struct play;

/* What a connection asks and tells its owner, who may close it in the last three. */
struct connection_owner {
	/* Above 0. */
	u64 (*transfer_bytes)(const struct connection *connection, u32 transfer);
	/* The receiver holds one more transfer. May be NULL. */
	void (*delivered)(struct traffic *traffic, struct connection *connection);
	/* The sender is done with one more transfer. */
	int (*completed)(struct traffic *traffic, struct connection *connection,
			 const struct report *report, struct error *err);
	int (*failed)(struct traffic *traffic, struct connection *connection, struct error *err);
	/* After connection_halt(), no UDP packet is on its way any more. NULL if it sends none. */
	int (*drained)(struct traffic *traffic, struct connection *connection, struct error *err);
	/* Its transfers are slices of one steady flow, and not each a change of what moves. */
	bool slices;
};

struct leg {
	u32 qp;		    /* 0 when not open */
	u32 outstanding;    /* messages posted and not completed */
	u32 oldest, newest; /* of those */
	u32 arriving;	    /* the oldest that the receiver does not hold yet, or 0 */
};

struct connection {
	const struct connection_owner *owner;
	u32 released, begun; /* counts of transfers */
	u64 unposted_bytes;  /* of the last one begun */
	u32 piece_bytes;
	u16 window, pieces; /* how many messages may be, and are, on their way end to end */
	struct leg last;    /* the QP that reaches pair.to, or with which that host reads */
	struct leg feeder;  /* the QP that reaches pair.relay, or that answers the reads */
	u64 completion_ps;  /* when the last report so far reaches the host */
	u64 entropy;	    /* a random stream of its own, or 0 to use its play's */
	struct pair pair;
	struct play *play;
};

static inline bool workload_reads(const struct workload *workload)
{
	return workload->operation == OPERATION_READ;
}

/* Counts of slots, wide enough to hold what is refused. */
struct slot_need {
	u64 qps, messages;
};

/* Adds what `count` connections take that each queue up to `transfers` of `bytes` at once. */
void connection_need(struct slot_need *need, const struct workload *workload, u64 count,
		     bool relayed, u64 bytes, u64 transfers);

/* Lets the first `transfers` go, opening the QPs if need be. Set owner, play and pair first. */
void connection_release(struct traffic *traffic, struct connection *connection, u32 transfers);
int connection_handle(struct traffic *traffic, struct connection *connection,
		      const struct report *report, struct error *err);
/* Stops sending, but keeps the slots so that their counters can still be read. */
void connection_halt(struct traffic *traffic, struct connection *connection);
void connection_close(struct traffic *traffic, struct connection *connection);

/* Bytes are those of the last leg, events those of both. `report` is from the last leg, or NULL. */
struct qp_counters connection_counters(const struct traffic *traffic,
				       const struct connection *connection,
				       const struct report *report);
/* The hosts at the sending and the receiving end of one of its QPs. */
struct pair connection_ends(const struct connection *connection, u32 qp);
