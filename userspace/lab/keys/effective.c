// SPDX-License-Identifier: MIT
/* A lab's effective settings, spelled as a lab file. The whole lab's loads back to the same. */
#include "lab/keys/effective.h"

#include <rocelab/wire.h>
#include <string.h>

#include "base/json.h"
#include "lab/attached_hosts.h"
#include "lab/keys/spec.h"
#include "lab/lab.h"
#include "lab/own_controller.h"
#include "lab/resolve/infiniband.h"

#define BYTES(n) spell_bytes(n).text
#define TIME(n) spell_time(n).text
#define SHARE(x) spell_share(x).text
#define ON_OFF(flag) ((flag) ? "on" : "off")

static void put_numbered(json_t *object, u32 number, json_t *value)
{
	char key[12];

	snprintf(key, sizeof(key), "%u", number);
	json_object_set_new(object, key, value);
}

json_t *priority_list(u32 bits)
{
	json_t *list = json_array();

	for (u32 i = 0; i < PRIORITIES; i++)
		if (bits & BIT(i))
			json_array_append_new(list, json_integer(i));
	return list;
}

json_t *class_map(const u8 *priorities, u32 count)
{
	json_t *map = json_object();

	for (u32 first = 0, last; first < count; first = last + 1) {
		char key[24];

		for (last = first; last + 1 < count && priorities[last + 1] == priorities[first];)
			last++;
		snprintf(key, sizeof(key), first == last ? "%u" : "%u..%u", first, last);
		json_set_count(map, key, priorities[first]);
	}
	return map;
}

static json_t *ecn_json(const struct class_ecn *ecn)
{
	if (!ecn->enabled)
		return json_string("off");
	return json_pack("{ss ss ss ss ss}", "kmin", BYTES(ecn->kmin_bytes), "kmax",
			 BYTES(ecn->kmax_bytes), "pmax", SHARE(ecn->pmax), "mark",
			 ecn->mark_at_enqueue ? "enqueue" : "dequeue", "non_ect",
			 ecn->drop_non_ect ? "drop" : "forward");
}

static json_t *buffer_json(const struct class_settings *class)
{
	const struct class_buffer *buffer = &class->buffer;
	json_t *json = json_pack("{ss}", "reserved", BYTES(buffer->reserved_bytes));

	if (buffer->alpha > 0)
		json_set_real(json, "alpha", buffer->alpha);
	else
		json_set_text(json, "static", BYTES(buffer->static_bytes));
	if (class->lossless) {
		json_set_text(json, "headroom", BYTES(buffer->headroom_bytes));
		json_set_text(json, "xon", BYTES(buffer->xon_bytes));
		json_set_text(json, "xon_offset", BYTES(buffer->xon_offset_bytes));
	}
	return json;
}

static json_t *schedule_json(const struct class_settings *class)
{
	return json_pack("{si ss}", "weight", class->weight, "strict", ON_OFF(class->strict));
}

/* Sets `key` to `value` unless that equals `common`, and takes over both. */
static void put_if_different(json_t *object, const char *key, json_t *value, json_t *common)
{
	if (!json_equal(value, common))
		json_object_set(object, key, value);
	json_decref(value);
	json_decref(common);
}

/* The first class of that sort, whose settings stand for the others'; or NULL. */
static const struct class_settings *first_class(const struct port_settings *port, bool lossless)
{
	for (u32 i = 0; i < PRIORITIES; i++)
		if (port->classes[i].lossless == lossless)
			return &port->classes[i];
	return NULL;
}

static void put_classes(json_t *json, const struct port_settings *port)
{
	const struct class_settings *lossless = first_class(port, true);
	const struct class_settings *lossy = first_class(port, false);
	const struct class_ecn *curve = &(lossless ? lossless : lossy)->ecn;
	json_t *buffer = lossless ? buffer_json(lossless) : json_object();
	json_t *priorities = json_object(), *ecn;
	u32 marking = 0;

	for (u32 i = 0; i < PRIORITIES; i++) {
		marking |= port->classes[i].ecn.enabled << i;
		if (!curve->enabled)
			curve = &port->classes[i].ecn;
	}
	for (u32 i = 0; i < PRIORITIES; i++) {
		const struct class_settings *class = &port->classes[i];
		json_t *own = schedule_json(class);

		if (class->ecn.enabled)
			put_if_different(own, "ecn", ecn_json(&class->ecn), ecn_json(curve));
		put_if_different(own, "buffer", buffer_json(class),
				 buffer_json(first_class(port, class->lossless)));
		put_numbered(priorities, i, own);
	}
	if (lossy)
		json_object_set_new(buffer, "lossy", buffer_json(lossy));
	ecn = ecn_json(curve);
	if (marking)
		json_object_set_new(ecn, "priorities", priority_list(marking));
	json_object_update_new(json, json_pack("{so so so}", "buffer", buffer, "ecn", ecn,
					       "priorities", priorities));
}

static json_t *port_json(const struct port_settings *port)
{
	json_t *json = keys_to_json(port_keys, port, ANY_SCOPE);

	json_object_set_new(json_object_get(json, "pfc"), "priorities",
			    priority_list(port_lossless_priorities(port)));
	json_object_set_new(json, "dscp_map", class_map(port->dscp_to_priority, DSCP_VALUES));
	json_object_set_new(json, "pcp_map", class_map(port->pcp_to_priority, PRIORITIES));
	put_classes(json, port);
	return json;
}

static json_t *switch_json(const struct switch_settings *sw, const struct port_settings *first)
{
	json_t *json = keys_to_json(switch_keys, sw, ANY_SCOPE), *port = port_json(first);

	json_object_update_recursive(json, port);
	json_decref(port);
	json_object_set_new(json, "credits",
			    first->credit_bytes
				    ? json_pack("{ss}", "buffer", BYTES(first->credit_bytes))
				    : json_string("off"));
	return json;
}

/* The blocks in which a port differs from its switch's first. */
static json_t *port_differences(const struct port_settings *port, const json_t *first)
{
	json_t *all = port_json(port), *differences = json_object(), *value;
	const char *key;
	/* General settings replace a priority's own in the layer beneath, so keep both. */
	bool classes = false;

	json_object_foreach(all, key, value) {
		bool differs = !json_equal(value, json_object_get(first, key));
		bool of_classes =
			!strcmp(key, "buffer") || !strcmp(key, "ecn") || !strcmp(key, "priorities");

		if (differs)
			json_object_set(differences, key, value);
		classes |= differs && of_classes;
	}
	if (classes)
		put_classes(differences, port);
	json_decref(all);
	return differences;
}

static void put_own_controller(json_t *json, const struct own_controller *own,
			       const struct nic_settings *nic)
{
	struct dcqcn_settings cnps = nic->dcqcn;
	json_t *values = json_object();

	for (u32 i = 0; i < own->parameter_count; i++)
		json_set_text(values, own->parameters[i].name,
			      own_parameter_spell(&own->parameters[i], nic->parameters[i]).text);
	json_object_set_new(json, "parameters", values);
	/* That block also says how CNPs are sent. */
	cnps.enabled = true;
	if (own->signals & SIGNAL_CNP)
		json_object_set_new(json, "dcqcn", keys_to_json(dcqcn_keys, &cnps, ANY_SCOPE));
}

/* The blocks of the controllers that it does not run are left out. */
static void put_controller(json_t *json, const struct lab *lab, const struct nic_settings *nic)
{
	json_set_text(json, "congestion_control", controller_name(lab, nic->controller));
	for (int other = CONTROLLER_DCQCN + 1; other < CONTROLLER_OWN; other++)
		if (other != nic->controller)
			json_object_del(json, controller_name(lab, other));
	if (nic->controller <= CONTROLLER_DCQCN)
		json_object_del(json, "base_rtt");
	if (!(nic->signals & SIGNAL_TELEMETRY))
		json_object_del(json, "telemetry_unit");
	if (nic->controller > CONTROLLER_DCQCN)
		json_object_del(json, "dcqcn");
	if (nic->controller >= CONTROLLER_OWN)
		put_own_controller(json, lab_own_controller(lab, nic->controller), nic);
}

/* As its network port has them, but for a response time that differs with each port's speed. */
static json_t *nic_json(const struct lab *lab, const struct lab_node *host)
{
	const struct port_settings *port = &lab->ports[host->first_port].settings;
	u64 last_response_ps =
		lab->ports[host->first_port + host->port_count - 1].settings.response_ps;
	json_t *priorities = json_object();
	json_t *json = keys_to_json(nic_keys, &host->nic,
				    host->host_kind == HOST_BUILTIN ? SCOPE_BUILTIN : SCOPE_REAL);

	put_controller(json, lab, &host->nic);
	for (u32 i = 0; i < PRIORITIES; i++)
		put_numbered(priorities, i, schedule_json(&port->classes[i]));
	json_object_update_new(
		json,
		json_pack("{s{so ss} ss so}", "pfc", "priorities",
			  priority_list(port_lossless_priorities(port)), "response_time",
			  port->response_ps == last_response_ps ? TIME(port->response_ps) : "auto",
			  "buffer", BYTES(port->classes[0].buffer.static_bytes), "priorities",
			  priorities));
	return json;
}

static void put_under(json_t *json, const char *block, const char *name, json_t *value)
{
	if (!json_object_get(json, block))
		json_object_set_new(json, block, json_object());
	json_object_set_new(json_object_get(json, block), name, value);
}

static void put_switch(json_t *json, const struct lab *lab, const struct lab_node *node)
{
	const struct lab_port *ports = &lab->ports[node->first_port];
	json_t *first = port_json(&ports[0].settings);

	put_under(json, "switches", node->name, switch_json(&node->sw, &ports[0].settings));
	for (u32 i = 1; i < node->port_count; i++) {
		json_t *differences;

		/* Only a short cut: ports that differ in padding alone take the long way. */
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
		if (!memcmp(&ports[i].settings, &ports[0].settings, sizeof(ports[0].settings)))
			continue;
		differences = port_differences(&ports[i].settings, first);
		if (json_object_size(differences))
			put_under(json, "ports", ports[i].name, json_incref(differences));
		json_decref(differences);
	}
	json_decref(first);
}

static void put_node(json_t *json, const struct lab *lab, u32 index, bool each_link_once)
{
	const struct lab_node *node = &lab->nodes[index];

	if (lab_lacks_nic(lab, index) || lab_nic_host(lab, index) != index)
		put_under(json, "hosts", node->name,
			  json_pack("{ss}", "kind", host_kind_name(node->host_kind)));
	else if (lab_is_host(lab, index))
		put_under(json, "hosts", node->name,
			  json_pack("{ss so}", "kind", host_kind_name(node->host_kind), "nic",
				    nic_json(lab, node)));
	else
		put_switch(json, lab, node);
	FOR_EACH_PORT(port, node) {
		const struct lab_link *link = lab_port_link(lab, port);

		if (!each_link_once || link->ports[0] == port)
			put_under(json, "links", lab->ports[port].name,
				  keys_to_json(link_keys, link, ANY_SCOPE));
	}
}

static void put_as_written(json_t *json, const struct doc_node *map, const char *key)
{
	if (node_get(map, key))
		json_object_set_new(json, key, node_to_json(node_get(map, key)));
}

/* What belongs to no one node, and to no struct of settings. */
static void put_shape(json_t *json, const struct lab *lab)
{
	const struct doc_node *root = lab->doc->root;

	put_as_written(json, root, "topology");
	put_as_written(json, root, "attach");
	put_as_written(json_object_get(json, "routing"), node_get(root, "routing"), "frr");
	for (u32 i = 0; i < lab->own_count; i++)
		put_under(json, "controllers", lab->own[i].name, json_string(lab->own[i].source));
	if (lab->tenant_count)
		put_as_written(json, root, "tenants");
	put_as_written(json, root, "routes");
}

static json_t *all_settings_json(const struct lab *lab, u32 node)
{
	json_t *json = json_pack("{si ss}", "format", LAB_FORMAT, "name", lab->name);

	json_object_update_new(json, keys_to_json(lab_keys, lab, ANY_SCOPE));
	/* Given, it would change the largest frame. */
	if (lab_host_frame_bytes(lab) != lab->ip_mtu_bytes + ETH_BYTES + VLAN_BYTES)
		json_object_del(json, "ip_mtu");
	if (lab->duration_ps == NEVER_PS)
		json_object_del(json, "duration");
	json_object_del(json_object_get(json, "routing"), lab->runs_bgp ? "delay" : "bfd");
	if (!lab->runs_bgp)
		json_object_del(json_object_get(json, "routing"), "hold");
	if (lab->gpu_kind)
		json_object_set_new(json, "nccl", keys_to_json(nccl_keys, &lab->nccl, ANY_SCOPE));
	if (lab->sflow.enabled)
		json_set_text(json_object_get(json, "sflow"), "collector", lab->sflow.collector);
	else
		json_object_del(json, "sflow");
	if (node != LAB_NONE) {
		put_node(json, lab, node, false);
		return json;
	}
	put_shape(json, lab);
	for (u32 i = 0; i < lab->node_count; i++)
		put_node(json, lab, (lab->host_count + i) % lab->node_count, true);
	return json;
}

json_t *lab_effective_json(const struct lab *lab, u32 node)
{
	const struct doc_node *written = node_get(lab->doc->root, "infiniband");
	json_t *json = all_settings_json(lab, node);

	if (!lab->is_infiniband) {
		json_object_del(json, "fabric");
		json_object_del(json, "infiniband");
		return json;
	}
	infiniband_drop_keys(json);
	if (written && written->count)
		json_object_update_missing_new(json_object_get(json, "infiniband"),
					       node_to_json(written));
	return json;
}
