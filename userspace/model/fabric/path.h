/* SPDX-License-Identifier: MIT */
/* The way that a QP's data takes through the fabric, by the routes as they stand. */
#pragma once

#include "model/fabric/fabric.h"

#define MAX_HOPS 16

struct path_hop {
	u32 port;		      /* by which the data leaves a node */
	const struct dp_route *route; /* NULL at the NIC */
	bool hashed;		      /* ECMP chose it among several */
};

struct path {
	struct path_hop hops[MAX_HOPS];
	u32 length;
	bool wanders; /* balanced dynamically, so this is only where a recent packet went */
};

/* False if the flow has no way to its receiver, or has yet to be given one. */
bool path_trace(const struct fabric *fabric, const struct lab *lab, const struct dp_qp *qp,
		struct path *path);
bool path_crosses(const struct path *path, u32 port);

typedef void path_visitor(void *context, u32 port, double bytes);

/*
 * Visits the ports of every way that the QP may take, with their parts of `bytes` if those spread
 * evenly. Gives false, and stops, at a way that does not reach a host.
 */
bool path_spread(const struct fabric *fabric, const struct lab *lab, const struct dp_qp *qp,
		 double bytes, path_visitor *visit, void *context);
