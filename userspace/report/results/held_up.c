// SPDX-License-Identifier: MIT
#include "report/results/held_up.h"

#include "base/json.h"
#include "base/memory.h"
#include "report/findings/links.h"

/* A slow link and one on which flows collide have this in common, that they are busy longest. */
static json_t *busiest_link(const struct lab *lab, const json_t *ports, u32 from, u32 to)
{
	CLEANUP(freep) u8 *out = hops_from(lab, from, true);
	CLEANUP(freep) u8 *back = hops_from(lab, to, true);
	u32 busiest = LAB_NONE;
	double most = 0;

	for (u32 port = 0; out[to] != UNREACHED && port < lab->port_count; port++) {
		u32 near = lab->ports[port].node, far = lab_peer_node(lab, port);
		double utilisation = json_get_real(json_array_get(ports, port), "utilisation");

		if ((lab_is_host(lab, near) && near != from) ||
		    (lab_is_host(lab, far) && far != to) || out[near] + 1 + back[far] != out[to] ||
		    utilisation <= most)
			continue;
		most = utilisation;
		busiest = port;
	}
	if (busiest == LAB_NONE)
		return json_null();
	return json_pack("{ss ss sf}", "port", lab->ports[busiest].name, "towards",
			 lab->nodes[lab_peer_node(lab, busiest)].name, "utilisation", most);
}

void held_up_name_links(const struct lab *lab, json_t *result)
{
	json_t *job;
	size_t i;

	json_array_foreach(json_object_get(result, "jobs"), i, job) {
		json_t *held = json_object_get(job, "held_up_by");
		const json_t *connection = json_object_get(held, "connection");

		if (json_is_object(connection))
			json_object_set_new(
				held, "link",
				busiest_link(lab, json_object_get(result, "ports"),
					     lab_find_node(lab, json_get_text(connection, "from")),
					     lab_find_node(lab, json_get_text(connection, "to"))));
		else if (json_is_object(held))
			json_object_set_new(held, "link", json_null());
	}
}
