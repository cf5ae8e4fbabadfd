// SPDX-License-Identifier: MIT
/* What `show` says of the switches' interfaces, and of what has been learnt through them. */
#include "agent/attach/dcbx.h"
#include "agent/attach/service.h"
#include "agent/show/view.h"
#include "lab/topology/address.h"
#include "lab/topology/interfaces.h"
#include "linux/routers/routers.h"
#include "model/fabric/attachments.h"

static json_t *attached_row(const struct view *view, json_t *list, u32 port)
{
	json_t *row = view_port_row(view, list, port);

	json_set_text(row, "interface",
		      lab_attachment_of(view->lab, lab_peer_node(view->lab, port))->interface);
	return row;
}

static void add_address(json_t *list, struct lab_prefix address)
{
	json_array_append_new(list, json_string(address_format(&address, true).text));
}

/* Only a router's port has an interface. */
static void name_interface(const struct view *view, json_t *row, u32 port)
{
	json_set_text_or_null(row, "interface",
			      tables_port(view->tables, port)->ip_mtu_bytes
				      ? router_interface_name(view->lab, port).text
				      : NULL);
}

static void describe_interface(const struct view *view, json_t *row, u32 index)
{
	const struct lab_attachment *given = &view->lab->attach->all[index];
	const struct dp_attachment *attachment = &view->tables->attachments[index];
	const struct attached_port *port = &attach_ports(view->agent)[index];
	json_t *addresses = json_array(), *tagged = json_array();

	for (u32 i = 0; i < given->address_count; i++)
		add_address(addresses, given->addresses[i]);
	for (u32 vlan = 1; vlan < VLAN_IDS; vlan++)
		if (vlan == given->tag || given->tagged_vlans[vlan / 64] >> vlan % 64 & 1)
			json_array_append_new(tagged, json_integer(vlan));
	json_set_count(row, "speed_bps", tables_port(view->tables, given->port)->speed_bps);
	json_set_text(row, "state", port->state);
	json_set_text(row, "mode", attachment->routed ? "routed" : "bridged");
	json_set_text(row, "mac",
		      address_format_mac(tables_port(view->tables, given->port)->mac).text);
	json_set_count(row, "mtu", attachment->mtu_bytes);
	json_object_set_new(row, "addresses", addresses);
	json_set_count_if(row, "vlan", given->untagged_vlan, given->untagged_vlan);
	json_object_set_new(row, "tagged", tagged);
	json_set_text(row, "receive", attachment->native_xdp ? "xdp" : "tc");
	json_set_text(row, "nic", given->nic ? "on" : "off");
	json_set_flag(row, "overran_pause", port->overran);
}

static const char *state_of(const struct view *view, u32 port)
{
	if (routers_port_is_shut(view->agent, port))
		return "down";
	return tables_port(view->tables, port)->up ? "up" : "no carrier";
}

/* A switch has one LID for all of its ports, and an MTU counts only payload. */
static void redescribe_for_infiniband(const struct lab *lab, json_t *row, u32 port)
{
	json_set_text(row, "mode", "infiniband");
	json_object_set_new(row, "mac", json_null());
	json_set_count(row, "mtu", lab->mtu_bytes);
	json_object_set_new(
		row, "addresses",
		json_pack("[o]", json_sprintf("LID %u", address_lid(lab->ports[port].node))));
}

/* A port on one of the lab's own links. */
static void describe_own_port(const struct view *view, json_t *row, u32 port)
{
	const struct lab *lab = view->lab;
	const struct dp_port *state = tables_port(view->tables, port);
	u32 peer = lab_peer_node(lab, port);
	json_t *addresses = json_array();

	if (lab_is_host(lab, peer))
		add_address(addresses, address_in_subnet(peer, false, SUBNET_GATEWAY));
	if (lab_is_host(lab, peer) && lab->nodes[peer].host_kind != HOST_BUILTIN)
		add_address(addresses, address_in_subnet(peer, true, SUBNET_GATEWAY));
	if (!lab_is_host(lab, peer) && state->ip_mtu_bytes)
		add_address(addresses, address_link_local(state->mac));
	name_interface(view, row, port);
	json_set_count(row, "speed_bps", state->speed_bps);
	json_set_text(row, "state", state_of(view, port));
	json_set_text(row, "mode", "routed");
	json_set_text(row, "mac", address_format_mac(state->mac).text);
	json_set_count(row, "mtu", state->ip_mtu_bytes ?: lab->max_frame_bytes - ETH_BYTES);
	json_object_set_new(row, "addresses", addresses);
	json_object_set_new(row, "vlan", json_null());
	json_object_set_new(row, "tagged", json_array());
	json_object_set_new(row, "receive", json_null());
	json_object_set_new(row, "nic", json_null());
	if (lab->is_infiniband)
		redescribe_for_infiniband(lab, row, port);
}

static bool is_own_switch_port(const struct view *view, u32 port)
{
	return !lab_is_host(view->lab, view->lab->ports[port].node) &&
	       !tables_port(view->tables, port)->attachment && view_has_port(view, port);
}

void view_interfaces(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "interfaces");

	for (u32 i = 0; i < lab_attachment_count(view->lab); i++)
		if (view_has_port(view, view->lab->attach->all[i].port))
			describe_interface(
				view, attached_row(view, list, view->lab->attach->all[i].port), i);
	for (u32 port = 0; port < view->lab->port_count; port++)
		if (is_own_switch_port(view, port))
			describe_own_port(view, view_port_row(view, list, port), port);
}

void view_arp(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "arp");

	for (u32 slot = 0; slot < view->tables->sizes.neighbours; slot++) {
		const struct dp_neighbour *neighbour = &view->tables->neighbours[slot];
		struct lab_prefix address = address_from_tables(&neighbour->address);
		json_t *row;

		if (neighbour->state == NEIGHBOUR_FREE || !view_has_port(view, neighbour->port))
			continue;
		row = attached_row(view, list, neighbour->port);
		json_set_text(row, "address", address_format(&address, false).text);
		json_set_text_or_null(row, "mac",
				      neighbour->state == NEIGHBOUR_KNOWN
					      ? address_format_mac((const u8 *)neighbour->mac).text
					      : NULL);
	}
}

void view_mac(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "mac");

	for (u32 slot = 0; slot < view->tables->sizes.stations; slot++) {
		const struct dp_station *station = &view->tables->stations[slot];
		json_t *row;

		if (!station->key || !view_has_port(view, station->port))
			continue;
		row = attached_row(view, list, station->port);
		json_set_count(row, "vlan", station->key >> STATION_VLAN_SHIFT);
		json_set_text(row, "mac", address_format_mac((const u8 *)&station->key).text);
	}
}

/* No LLDP crosses the lab's own links, where it would change results. This is what it would say. */
static void describe_wired_neighbour(const struct view *view, json_t *row, u32 port)
{
	const struct lab *lab = view->lab;
	const struct lab_port *peer = &lab->ports[lab->ports[port].peer];
	const struct lab_node *node = &lab->nodes[peer->node];
	struct dcbx dcbx;

	name_interface(view, row, port);
	json_set_text(row, "chassis",
		      address_format_mac(tables_port(view->tables, node->first_port)->mac).text);
	json_set_text(row, "remote_system", node->name);
	json_set_text(row, "remote_port", peer->name);
	json_set_text(row, "source", "wiring");
	dcbx_of_port(&peer->settings, &dcbx);
	dcbx_describe(&dcbx, row);
}

void view_lldp(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "lldp"),
	       *warnings = json_list_at(view->reply, "warnings");

	for (u32 i = 0; i < lab_attachment_count(view->lab); i++) {
		const struct attached_port *port = &attach_ports(view->agent)[i];
		u32 index = view->lab->attach->all[i].port;
		json_t *row;

		if (!port->neighbour_until_ns || !view_has_port(view, index))
			continue;
		row = attached_row(view, list, index);
		json_set_text(row, "chassis", port->neighbour.chassis);
		json_set_text(row, "remote_system", port->neighbour.system);
		json_set_text(row, "remote_port", port->neighbour.port);
		json_set_text(row, "source", "lldp");
		dcbx_describe(&port->neighbour.dcbx, row);
		for (size_t j = 0; j < json_array_size(port->differences); j++)
			json_object_set(attached_row(view, warnings, index), "warning",
					json_array_get(port->differences, j));
	}
	for (u32 port = 0; port < view->lab->port_count; port++)
		if (!view->lab->is_infiniband && is_own_switch_port(view, port) &&
		    tables_port(view->tables, port)->up)
			describe_wired_neighbour(view, view_port_row(view, list, port), port);
}
