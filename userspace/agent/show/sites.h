/* SPDX-License-Identifier: MIT */
/* What `show`, metrics and captures call things, and which of them they list. */
#pragma once

#include "model/fabric/read.h"
#include "model/traffic/traffic.h"

/* One port, queue, group, pool or NIC of the lab. Start with `{ scope }`. */
struct site {
	enum counter_scope scope;
	u32 next;
	u32 index; /* for counter_at() */
	u32 node;
	u32 port, priority; /* LAB_NONE where it has none */
	const char *pool;
	bool unused; /* a lossy priority that has never seen a frame */
};

/* Passes over what is not there: pools without a size, and hosts without a NIC. */
bool site_next(struct site *site, const struct lab *lab, const struct dp_tables *tables);

/* QP numbers have 24 bits. A NIC queues a real host's other traffic under a larger one. */
#define MAX_QPN 0xffffff

/* A built-in host leaves a QP open when its flow has ended. */
static inline bool qp_in_use(const struct dp_tables *tables, const struct traffic *traffic,
			     u32 slot)
{
	const struct dp_qp *qp = tables_qp(tables, slot);

	return qp->state == QP_OPEN && qp->peer_qpn <= MAX_QPN &&
	       (tables_nic(tables, qp->nic)->real ||
		traffic_qp_owner(traffic, slot, &(struct qp_owner){ 0 }));
}
