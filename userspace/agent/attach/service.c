// SPDX-License-Identifier: MIT
#include "agent/attach/service.h"

#include <stdlib.h>
#include <string.h>

#include "agent/attach/dcbx.h"
#include "base/clock.h"
#include "base/memory.h"
#include "lab/topology/interfaces.h"
#include "linux/routers/wire.h"
#include "linux/system/runtime.h"
#include "linux/system/saved_interface.h"
#include "model/engine/offline.h"
#include "model/fabric/attachments.h"

#define NS_PER_S 1000000000ULL
#define REVIEW_INTERVAL_NS (NS_PER_S / 4)
/* 802.1AB's msgTxHold: a neighbour keeps what it heard for this many intervals. */
#define LLDP_HOLD 4
#define LOGGED_DIFFERENCES 4

struct attach_service {
	struct service service;
	u32 count;
	u64 review_due_ns;
	struct attached_port ports[MAX_ATTACHMENTS];
};

static void send_lldp(struct attach_service *self, struct agent *agent, u32 index, u64 now_ns)
{
	static const u8 nearest_bridge[MAC_BYTES] = { 0x01, 0x80, 0xc2, 0, 0, 0x0e };
	const struct lab *lab = agent->lab;
	const struct lab_attachment *attachment = &lab->attach->all[index],
				    *first = lab->attach->all;
	const struct lab_port *port = &lab->ports[attachment->port];
	struct lldp lldp = { .lifetime_s = LLDP_HOLD * lab->attach->lldp_ns / NS_PER_S };
	u8 bytes[LLDP_MAX_BYTES];

	while (lab->ports[first->port].node != port->node)
		first++;
	snprintf(lldp.port, sizeof(lldp.port), "%s", attachment->interface);
	snprintf(lldp.system, sizeof(lldp.system), "%.40s-%s", runtime_name(agent->runtime),
		 lab->nodes[port->node].name);
	dcbx_of_port(&port->settings, &lldp.dcbx);
	letter_send(
		agent->fabric,
		&(struct letter){
			attachment->port, nearest_bridge, .type = ETHERTYPE_LLDP, bytes,
			lldp_encode(&lldp, agent->fabric->tables->ports[first->port].mac, bytes) },
		CONTROL_PRIORITY);
	self->ports[index].lldp_due_ns = now_ns + lab->attach->lldp_ns;
}

/* Warns when the differences change, not at every frame that repeats them. */
static void compare_with_neighbour(struct attached_port *port, const struct lab *lab, u32 index)
{
	const struct lab_attachment *attachment = &lab->attach->all[index];
	json_auto_t *before = port->differences;
	struct dcbx ours;

	dcbx_of_port(&lab->ports[attachment->port].settings, &ours);
	port->differences = dcbx_differences(&ours, &port->neighbour.dcbx);
	if (json_equal(before, port->differences))
		return;
	for (size_t i = 0; i < min_u64(json_array_size(port->differences), LOGGED_DIFFERENCES); i++)
		notice("the neighbour %s on %s differs: %s", port->neighbour.chassis,
		       attachment->interface,
		       json_string_value(json_array_get(port->differences, i)));
}

static void receive_lldp(struct attach_service *self, struct agent *agent,
			 const struct letter *letter)
{
	const struct dp_tables *tables = agent->fabric->tables;
	u32 index = tables->ports[letter->port].attachment - 1;
	struct attached_port *port = &self->ports[index];
	struct lldp heard;

	if (!lldp_decode(letter->payload, letter->payload_bytes, &heard)) {
		tables->port_counters[letter->port].drops[DROP_TRUNCATED]++;
		return;
	}
	/* A new neighbour should not have to wait a whole interval to hear of us. */
	if (!port->neighbour_until_ns)
		port->lldp_due_ns = 0;
	port->neighbour = heard;
	port->neighbour_until_ns = wall_ns() + heard.lifetime_s * NS_PER_S;
	compare_with_neighbour(port, agent->lab, index);
}

static void on_report(struct service *service, struct agent *agent, const struct report *report)
{
	u8 bytes[MAX_FRAME_BYTES];
	struct letter letter;

	if (report->kind != REPORT_PUNTED || !report->message ||
	    !attachment_of_port(agent->fabric->tables, report->port))
		return;
	letter = letter_read(
		report->port, bytes,
		tables_read_frame(agent->fabric->tables, report->message, report->message, bytes));
	if (letter.type == ETHERTYPE_LLDP)
		receive_lldp((struct attach_service *)service, agent, &letter);
}

static void on_change(struct service *service, struct agent *agent)
{
	struct attach_service *self = (struct attach_service *)service;

	for (u32 i = 0; i < self->count; i++) {
		self->ports[i].lldp_due_ns = 0;
		compare_with_neighbour(&self->ports[i], agent->lab, i);
	}
}

/* The kernel drops what overflows a relay before any program of ours can count it. */
static void count_relay_drops(const struct agent *agent, u32 index)
{
	const struct dp_tables *tables = agent->fabric->tables;
	struct dp_attachment *attachment = &tables->attachments[index];
	u32 port = tables->edges[host_edge(agent->lab, agent->lab->attach->all[index].host)].port;
	struct netdev relay;

	if (netdev_find(NULL, attachment->relay_ifindex, &relay))
		return;
	__atomic_add_fetch(&tables->port_counters[port].drops[DROP_STAGING],
			   relay.tx_dropped - attachment->relay_drops, __ATOMIC_RELAXED);
	attachment->relay_drops = relay.tx_dropped;
}

static void note_state(struct attached_port *port, const char *interface, const char *state)
{
	if (port->state ? strcmp(port->state, state) != 0 : !strcmp(state, "gone"))
		notice("%s: %s", interface, state);
	if (!port->state || strcmp(port->state, state) != 0)
		port->lldp_due_ns = 0;
	port->state = state;
}

static void watch_interfaces(struct attach_service *self, struct agent *agent)
{
	CLEANUP(closep) int home = saved_interfaces_namespace(runtime_directory(agent->runtime));
	CLEANUP(namespace_leave) int previous = namespace_enter_descriptor(home);

	for (u32 i = 0; i < self->count; i++) {
		u32 ifindex = agent->fabric->tables->attachments[i].ifindex;
		const char *interface = agent->lab->attach->all[i].interface;
		struct attached_port *port = &self->ports[i];
		struct netdev device;

		if (previous < 0 || netdev_find(NULL, ifindex, &device)) {
			note_state(port, interface, "gone");
			continue;
		}
		if (port->promiscuous_fd < 0)
			port->promiscuous_fd = netdev_hear_all(ifindex);
		note_state(port, interface,
			   !device.up	    ? "down"
			   : device.carrier ? "up"
					    : "no carrier");
		count_relay_drops(agent, i);
	}
}

static void review_port(struct attach_service *self, struct agent *agent, u32 index, u64 now_ns)
{
	const struct lab_attachment *attachment = &agent->lab->attach->all[index];
	const struct dp_tables *tables = agent->fabric->tables;
	struct attached_port *port = &self->ports[index];

	if (port->neighbour_until_ns && port->neighbour_until_ns <= now_ns) {
		port->neighbour = (struct lldp){ 0 };
		port->neighbour_until_ns = 0;
		json_array_clear(port->differences);
	}
	if (agent->lab->attach->lldp_ns && port->lldp_due_ns <= now_ns &&
	    tables->ports[attachment->port].up)
		send_lldp(self, agent, index, now_ns);
	if (port->overran || attachment->nic ||
	    !tables->port_counters[attachment->port].drops[DROP_HEADROOM])
		return;
	port->overran = true;
	notice("%s is not lossless: its neighbour ignores pause frames, or obeys them later than "
	       "link.delay allows for",
	       attachment->interface);
}

static void age_stations(struct agent *agent, u64 now_ns)
{
	const struct dp_tables *tables = agent->fabric->tables;
	struct dp_station *all = tables->stations;

	for (struct dp_station *station = all; station < all + STATION_SLOTS; station++) {
		if (!station->key)
			continue;
		if (station->seen)
			station->seen_wall_ns = now_ns;
		station->seen = false;
		if (now_ns - station->seen_wall_ns >= agent->lab->attach->ageing_ns ||
		    !tables->ports[station->port].up)
			station->key = 0;
	}
}

static int serve(struct service *service, struct agent *agent, struct error *err)
{
	struct attach_service *self = (struct attach_service *)service;
	u64 now_ns = wall_ns();

	(void)err;
	if (now_ns < self->review_due_ns)
		return 0;
	self->review_due_ns = now_ns + REVIEW_INTERVAL_NS;
	watch_interfaces(self, agent);
	/* While the clock stands still, nothing could be sent and no answer heard. */
	if (agent->pacer.paused)
		return 0;
	age_stations(agent, now_ns);
	for (u32 i = 0; i < self->count; i++)
		review_port(self, agent, i, now_ns);
	return 0;
}

static void free_service(struct service *service)
{
	struct attach_service *self = (struct attach_service *)service;

	for (u32 i = 0; i < self->count; i++) {
		closep(&self->ports[i].promiscuous_fd);
		json_decref(self->ports[i].differences);
	}
	free(self);
}

int attach_start(struct agent *agent, struct error *err)
{
	struct attach_service *self;

	if (!agent->lab->attach)
		return 0;
	self = xcalloc(1, sizeof(*self));
	self->service = (struct service){
		.on_report = on_report, .on_change = on_change, .serve = serve, .free = free_service
	};
	self->count = agent->lab->attach->count;
	for (u32 i = 0; i < self->count; i++) {
		self->ports[i].promiscuous_fd = -1;
		self->ports[i].differences = json_array();
	}
	agent_add_service(agent, &self->service);
	return serve(&self->service, agent, err);
}

const struct attached_port *attach_ports(const struct agent *agent)
{
	return ((const struct attach_service *)agent_find_service(agent, free_service))->ports;
}
