/* SPDX-License-Identifier: MIT */
/* The subjects of `show`, as lists of JSON rows. cli/show.c lays the same rows out as tables. */
#pragma once

#include "agent/show/sites.h"
#include "base/json.h"
#include "lab/attached_hosts.h"
#include "model/loop/agent.h"

struct view {
	const struct agent *agent;
	const struct lab *lab;
	const struct dp_tables *tables; /* with counters since the last clear */
	u32 node, port;			/* what the user asked for; LAB_NONE for any */
	bool all, only_lossless;
	json_t *reply;
};

/* An attached host without a NIC has nothing of its own to show. */
static inline bool view_has_node(const struct view *view, u32 node)
{
	return (view->node == LAB_NONE || view->node == node) && !lab_lacks_nic(view->lab, node);
}

static inline bool view_has_port(const struct view *view, u32 port)
{
	return view_has_node(view, view->lab->ports[port].node) &&
	       (view->port == LAB_NONE || view->port == port);
}

/* As site_next(), but only those that the user asked for. */
bool view_next_site(const struct view *view, struct site *site);
/* Appends a row that names the port, its node and its peer. */
json_t *view_port_row(const struct view *view, json_t *list, u32 port);

typedef void describe_class_fn(const struct view *view, json_t *row, u32 port, u32 priority);
/* Makes a list with a row for each priority in use on each chosen port of a switch or a host. */
void view_classes(const struct view *view, const char *key, bool of_hosts,
		  describe_class_fn *describe);

/* Lists the wrongly labelled RoCE that came in over a link of the chosen node or port. */
void view_ingress_warnings(const struct view *view);

void view_pfc(const struct view *view);
void view_queues(const struct view *view);
void view_buffers(const struct view *view);
void view_ecn(const struct view *view);
void view_drops(const struct view *view);
void view_watchdog(const struct view *view);
void view_nic(const struct view *view);
void view_routes(const struct view *view);
void view_tenants(const struct view *view);
void view_ecmp(const struct view *view);
void view_interfaces(const struct view *view);
void view_arp(const struct view *view);
void view_mac(const struct view *view);
void view_lldp(const struct view *view);
