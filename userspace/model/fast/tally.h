/* SPDX-License-Identifier: MIT */
/* A list of things that only grow, such as counters, which can be read and added to as one. */
#pragma once

#include "model/fast/state.h"

enum tally_kind {
	TALLY_PLAIN,
	TALLY_HOPS,
	TALLY_SENT_BYTES, /* of a queue */
	TALLY_CONGESTION, /* marks, pauses and CNPs */
	TALLY_TROUBLE,	  /* drops, resends and timeouts */
	TALLY_PAUSED,
	TALLY_BACKLOG,
	TALLY_QP_BYTES,
	TALLY_QP_BUSY,
};

struct tally_item {
	u64 *word; /* of the first five kinds */
	u32 index; /* of a port, or a QP */
	u8 kind, priority;
};

struct tally {
	struct fast *fast;
	struct tally_item *items;
	u32 count, room;
	bool *of_sender; /* for each declared counter, since that is slow to tell */
	u32 side_count;
};

/* Where what leaves by `port` is counted as it comes in. A NIC's host side has no peer. */
static inline u32 receiving_port(const struct dp_tables *tables, u32 port)
{
	return tables->ports[port].kind == PORT_FABRIC ? tables->ports[port].peer : port;
}

/* What the data that leaves by `port` adds to, at both ends of the link, in those priorities. */
void tally_add_link(struct tally *tally, u32 port, u32 priority_mask);
void tally_add_qp(struct tally *tally, u32 qp);
void tally_release(struct tally *tally);

double tally_read(const struct tally *tally, u32 item);
/* The caller frees it. */
double *tally_read_all(const struct tally *tally);
void tally_credit(const struct tally *tally, u32 item, u64 amount);

/* Whether frames on it can be lost by chance, or it has a fault that a timer may act on. */
bool link_is_faulty(const struct dp_tables *tables, u32 port);
/* How much of its full rate a QP's controller allows. */
double qp_rate_share(const struct dp_qp *qp);
