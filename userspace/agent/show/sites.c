// SPDX-License-Identifier: MIT
#include "agent/show/sites.h"

#include "lab/attached_hosts.h"

static bool locate_port(struct site *site, const struct lab *lab, u32 port)
{
	if (port >= lab->port_count)
		return false;
	site->port = port;
	site->node = lab->ports[port].node;
	return true;
}

static bool locate(struct site *site, const struct lab *lab, const struct dp_tables *tables)
{
	site->port = site->priority = LAB_NONE;
	switch (site->scope) {
	case OF_PORT:
		return locate_port(site, lab, site->index);
	case OF_POOL:
		site->node = site->index / POOLS;
		site->pool = pool_name(site->index % POOLS);
		return !lab_is_host(lab, site->node) && !lab->is_infiniband &&
		       (site->index % POOLS == POOL_MAIN ||
			tables_pool(tables, site->node, site->index % POOLS)->size_bytes);
	case OF_NIC:
		site->node = site->index;
		return site->node < lab->host_count && !lab_lacks_nic(lab, site->node);
	default:
		site->priority = site->index % CLASS_SLOTS;
		if (site->priority >= PRIORITIES ||
		    !locate_port(site, lab, site->index / CLASS_SLOTS))
			return false;
		site->unused = !class_is_lossless(tables, site->port, site->priority) &&
			       !class_was_used(tables, site->port, site->priority);
		return true;
	}
}

bool site_next(struct site *site, const struct lab *lab, const struct dp_tables *tables)
{
	while (site->next < counter_slots(tables, site->scope)) {
		site->index = site->next++;
		if (locate(site, lab, tables))
			return true;
	}
	return false;
}
