// SPDX-License-Identifier: MIT
/* What the rest of a lab must be like for its attached hosts, once all of it is known. */
#include <math.h>

#include "lab/attached_hosts.h"
#include "lab/resolve/builder.h"
#include "lab/topology/address.h"

/* Faster links are slowed to this in wall time, unless the lab gives a dilation. */
#define FASTEST_WALL_BPS 1e9

static int check_subnets(struct builder *builder, const struct lab_attachment *attachment)
{
	const struct lab *lab = builder->lab;

	for (u32 i = 0; i < attachment->destination_count; i++) {
		const struct lab_prefix *prefix = &attachment->destinations[i].prefix;

		for (u32 host = 0; host < lab->host_count; host++) {
			struct lab_prefix own =
				address_in_subnet(host, prefix->ipv6, SUBNET_NETWORK);

			if (lab->nodes[host].host_kind != HOST_ATTACHED &&
			    prefix_covers(&own, prefix))
				return refuse(builder->err,
					      "%s: %s lies in the subnet of the lab's host %s; use "
					      "another",
					      attachment->place, address_format(prefix, true).text,
					      lab->nodes[host].name);
		}
	}
	return 0;
}

static int check_switch(struct builder *builder, const struct lab_attachment *attachment)
{
	const struct lab *lab = builder->lab;
	const struct lab_node *sw = &lab->nodes[lab->ports[attachment->port].node];
	const char *setting = sw->sw.cut_through ? "forwarding: cut-through" : NULL;

	FOR_EACH_PORT(port, sw)
		if (lab->ports[port].settings.credit_bytes)
			setting = "credits";
	if (setting)
		return refuse(builder->err, "%s: %s has an attached port, so it cannot have `%s`",
			      attachment->place, sw->name, setting);
	if (!attachment->nic && lab->nodes[attachment->host].nic.storm_priorities)
		return refuse(builder->err, "%s: pause_storm needs `nic: on` for %s",
			      attachment->place, attachment->interface);
	for (u32 i = 0; i < lab->route_count && !attachment->address_count; i++)
		for (u32 j = 0; j < lab->routes[i].port_count; j++)
			if (lab->routes[i].ports[j] == attachment->port)
				return refuse(builder->err,
					      "%s: %s is bridged, so no route can go through it",
					      attachment->place, attachment->interface);
	return 0;
}

/* It depends on the speeds alone, so that switches on different machines agree on it. */
static void choose_dilation(struct builder *builder)
{
	struct lab *lab = builder->lab;
	double dilation = 1;

	for (u32 host = 0; host < lab->host_count; host++) {
		const struct lab_node *node = &lab->nodes[host];

		if (node->host_kind == HOST_LINUX || node->host_kind == HOST_SOFT_ROCE)
			return;
		dilation = fmax(dilation, (double)lab_port_link(lab, node->first_port)->speed_bps /
						  FASTEST_WALL_BPS);
	}
	if (lab->dilation <= 0)
		lab->dilation = builder->running ? builder->running->dilation : dilation;
}

int check_attachments(struct builder *builder)
{
	const struct lab *lab = builder->lab;
	u32 nics = lab->host_count;

	if (!lab->attach)
		return 0;
	for (u32 i = 0; i < lab->attach->count; i++) {
		nics -= !lab->attach->all[i].nic;
		if (check_subnets(builder, &lab->attach->all[i]) ||
		    check_switch(builder, &lab->attach->all[i]))
			return -1;
	}
	if (!nics && entry_count(&builder->spec.nic))
		return node_refuse(builder->spec.nic.at, builder->err,
				   "nic: no interface has the NIC function; give one `nic: on`");
	choose_dilation(builder);
	return 0;
}
