/* SPDX-License-Identifier: MIT */
/* What the files of this folder share. */
#pragma once

#include "linux/routers/frr.h"
#include "linux/routers/routers.h"

/* Marks the computed routes in Linux's table. iproute2 and FRR give the number no meaning. */
#define COMPUTED_PROTOCOL 250

struct router_port {
	int tap; /* -1 for a port that is not routed */
	u32 ifindex;
	bool shut, carrier;
	bool bfd_settled;    /* its session is up, and has agreed on its timers */
	u32 asked_mtu_bytes; /* its interface's, which may be more than the link carries */
};

struct router {
	u32 node;
	const char *namespace_name; /* NULL for a switch that is no router */
	int watch_fd;
	bool has_news;	    /* Linux has changed since the tables followed it */
	bool needs_telling; /* of the computed routes and the fixed neighbours */
	bool has_warned;    /* of a route that the data plane cannot follow */
	struct frr frr;
};

struct routers {
	struct service service;
	struct agent *agent;
	int poll_fd;
	/* By switch. */
	struct router *all;
	struct learnt *learnt;
	u32 count, turn;
	struct router_port *ports; /* as lab->ports */
	u32 port_count;
	u32 shut_changes;
	bool has_waited; /* see serve() */
	u64 review_due_ms;
	bool converged;
	u64 startup_ns, started_wall_ns, started_ps;
	double wall_ratio; /* since then: wall time over fabric time */
	/* Of the data plane's routes, since the clock started. */
	u64 route_changes, first_change_ps, last_change_ps;
	u64 bfd_lapses; /* timeouts on sound links, since then too */
};

#define FOR_EACH_ROUTER(router, routers)                                                           \
	for (struct router *router = (routers)->all; router < (routers)->all + (routers)->count;   \
	     router++)                                                                             \
		if (router->namespace_name)

static inline struct router *router_of_port(const struct routers *routers, u32 port)
{
	const struct lab *lab = routers->agent->lab;

	return &routers->all[lab->ports[port].node - lab->host_count];
}

/* LAB_NONE for an interface that is no port. */
u32 router_port_by_ifindex(const struct routers *routers, const struct router *router, u32 ifindex);

/* setup.c: telling Linux. */
int router_set_up(struct routers *routers, struct router *router, struct error *err);
int router_tell_routes(struct routers *routers, struct router *router, struct error *err);

/* follow.c and neighbours.c: reading Linux, from inside its namespace. They set errno. */
int router_follow_ports(struct routers *routers, struct router *router);
int router_read_routes(const struct routers *routers, struct router *router, struct learnt *learnt);
int router_follow_neighbours(const struct routers *routers, const struct router *router);
/* Has Linux find the MAC address that an attached port wants. */
void neighbours_ask(const struct routers *routers, u32 port);
/* Has Linux check those that the data plane has used. */
void neighbours_review(const struct routers *routers);

/* frames.c. */
void frames_to_linux(const struct routers *routers, const struct report *report);
void frames_from_linux(struct routers *routers, u32 port, bool clock_runs);

/* service.c: one round of all that is due, after waiting for at most so long. */
int routers_work(struct routers *routers, int wait_ms, bool clock_runs, struct error *err);
/* converge.c. */
int routers_converge(struct routers *routers, struct error *err);
