// SPDX-License-Identifier: MIT
/* A case of the HPCC ns-3 simulator as a lab. The constants are those of its SwitchMmu. */
#include "tools/import/ns3.h"

#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "lab/keys/effective.h"
#include "lab/limits.h"

#define RESERVE_BYTES 4096
#define RESUME_OFFSET_BYTES 3072
#define HEADROOM_DELAYS 3
#define ALPHA_DIVISOR 8
/* An eighth of it holds the largest frame. */
#define LEAST_POOL_BYTES (80 << 10)
#define LB_MODE_LETFLOW 6
/* LINK_DOWN counts from here, where the simulator's flows start by custom. */
#define LINK_DOWN_EPOCH_PS (2 * PS_PER_S)

static void ns3_case_free(struct ns3_case *ns3)
{
	for (size_t i = 0; i < NS3_KEYS; i++) {
		free(ns3->values[i].numbers);
		free(ns3->values[i].path);
	}
	free(ns3->nodes);
	free(ns3->links);
	free(ns3->flows);
}

/*
 * The simulator is usually started one directory above its config, as in mix/config.txt. Forks
 * start from higher up, with their files beside the config.
 */
static char *find_named_file(const struct ns3_case *ns3, const struct ns3_request *request,
			     enum ns3_key key)
{
	const char *path = ns3->values[key].path;
	const char *flag = key == NS3_FLOW_FILE ? "--flows" : "--topology";
	CLEANUP(freep) char *copy = xstrdup(request->config.name);
	const char *directory = dirname(copy);
	CLEANUP(freep) char *parent = xasprintf("%s/..", directory);
	char *found = NULL;

	if (!path) {
		ns3_refuse_key(ns3, key, "is missing; add it, or give %s", flag);
		return NULL;
	}
	if (!request->config.bytes && *path != '/')
		found = source_beneath(directory, path) ?: source_beneath(parent, path);

	if (!request->config.bytes && !found && strchr(path, '/')) {
		found = source_beneath(directory, strrchr(path, '/') + 1);
		if (found)
			note_assumed(ns3->import, "%s is the file of that name beside the config",
				     ns3_key_name(key));
	}
	if (!found)
		ns3_refuse_key(
			ns3, key,
			"'%.200s' is not a file beneath the config's directory or its parent; "
			"name the file with %s",
			path, flag);
	return found;
}

static int read_named_file(struct ns3_case *ns3, const struct ns3_request *request,
			   enum ns3_key key)
{
	struct import_source source = key == NS3_FLOW_FILE ? request->flows : request->topology;
	CLEANUP(freep)
	char *found = source.name ? NULL : find_named_file(ns3, request, key);

	if (found)
		source.name = found;
	if (!source.name)
		return -1;
	return key == NS3_FLOW_FILE ? ns3_read_flows(ns3, &source)
				    : ns3_read_topology(ns3, &source);
}

static struct phrase node_range(const struct ns3_case *ns3, u32 first, u32 last)
{
	const char *prefix = ns3->nodes[first].is_switch ? "sw" : "h";
	struct phrase name;

	snprintf(name.text, sizeof(name.text), "%s%u..%s%u", prefix, first, prefix, last);
	if (first == last)
		*strchr(name.text, '.') = '\0';
	return name;
}

static struct phrase node_name(const struct ns3_case *ns3, u32 node)
{
	return node_range(ns3, node, node);
}

static bool is_kept_as(const struct ns3_case *ns3, u32 node, bool is_switch)
{
	return ns3->nodes[node].link_count && ns3->nodes[node].is_switch == is_switch;
}

static json_t *draft_nodes(const struct ns3_case *ns3, bool switches)
{
	json_t *list = json_array();

	for (u32 first = 0, last = 0; first < ns3->node_count; first = ++last) {
		if (!is_kept_as(ns3, first, switches))
			continue;
		while (last + 1 < ns3->node_count && is_kept_as(ns3, last + 1, switches))
			last++;
		json_array_append_new(list, json_string(node_range(ns3, first, last).text));
	}
	return list;
}

/* Gives only what differs from `usual`, if there is one. */
static void draft_link(json_t *map, const struct ns3_link *link, const struct ns3_link *usual)
{
	if (!usual || link->speed_bps != usual->speed_bps)
		json_set_text(map, "speed", spell_rate(link->speed_bps).text);
	if (!usual || link->delay_ps != usual->delay_ps)
		json_set_text(map, "delay", spell_time(link->delay_ps).text);
	if (link->error_rate != (usual ? usual->error_rate : 0))
		json_set_text(map, "loss", spell_share(link->error_rate).text);
}

static const struct ns3_link *first_host_link(const struct ns3_case *ns3)
{
	const struct ns3_link *link = ns3->links;
	u32 host = 0;

	while (!is_kept_as(ns3, host, false))
		host++;
	while (link->nodes[0] != host && link->nodes[1] != host)
		link++;
	return link;
}

static void draft_topology(const struct ns3_case *ns3, json_t *lab)
{
	const struct ns3_link *usual = first_host_link(ns3);
	json_t *links = json_array(), *link = json_object();

	draft_text(lab, "topology.kind", "explicit");
	draft_set(lab, "topology.hosts", draft_nodes(ns3, false));
	draft_set(lab, "topology.switches", draft_nodes(ns3, true));
	draft_set(lab, "topology.links", links);
	draft_set(lab, "link", link);
	draft_link(link, usual, NULL);
	for (u32 i = 0; i < ns3->link_count; i++) {
		link = json_append_object(links);
		json_set_text(link, "a", node_name(ns3, ns3->links[i].nodes[0]).text);
		json_set_text(link, "b", node_name(ns3, ns3->links[i].nodes[1]).text);
		draft_link(link, &ns3->links[i], usual);
	}
}

/* A speed that a map lacks takes the nearest entry, scaled as in the simulator's run.py. */
static int look_up(const struct ns3_case *ns3, enum ns3_key key, u64 speed_bps, double *found)
{
	const struct ns3_value *map = &ns3->values[key];
	double bps = (double)speed_bps;
	size_t best = 0;

	if (!map->count)
		return ns3_refuse_key(ns3, key, "is missing or empty; give it an entry for %llu",
				      speed_bps);
	for (size_t i = 0; i < map->count; i += 2)
		if (fabs(log(map->numbers[i] / bps)) <= fabs(log(map->numbers[best] / bps)))
			best = i;
	*found = map->numbers[best + 1] * (key == NS3_PMAX_MAP ? 1 : bps / map->numbers[best]);
	if (map->numbers[best] != bps)
		note_assumed(ns3->import,
			     "%s lacks %s, which the simulator needs: %g, %s its entry for %s",
			     ns3_key_name(key), format_rate(speed_bps).text, *found,
			     key == NS3_PMAX_MAP ? "as" : "in proportion to",
			     format_rate((u64)map->numbers[best]).text);
	return 0;
}

static int draft_ecn(const struct ns3_case *ns3, u64 speed_bps, json_t *settings)
{
	double kmin_kb = 0, kmax_kb = 0, pmax = 0;

	if (look_up(ns3, NS3_KMIN_MAP, speed_bps, &kmin_kb) ||
	    look_up(ns3, NS3_KMAX_MAP, speed_bps, &kmax_kb) ||
	    look_up(ns3, NS3_PMAX_MAP, speed_bps, &pmax))
		return -1;
	if (kmin_kb > kmax_kb)
		return ns3_refuse_key(ns3, NS3_KMIN_MAP, "has %g at %s, above KMAX_MAP's %g",
				      kmin_kb, format_rate(speed_bps).text, kmax_kb);
	json_set_text(settings, "ecn.kmin", spell_bytes(llround(kmin_kb * 1000)).text);
	json_set_text(settings, "ecn.kmax", spell_bytes(llround(kmax_kb * 1000)).text);
	json_set_text(settings, "ecn.pmax", spell_share(pmax).text);
	return 0;
}

static u64 headroom_bytes(const struct ns3_link *link)
{
	return HEADROOM_DELAYS *
	       (u64)((unsigned __int128)link->speed_bps * link->delay_ps / 8 / PS_PER_S);
}

static int draft_port(const struct ns3_case *ns3, const struct ns3_link *link, u64 nic_bps,
		      json_t *settings)
{
	u32 divisor = ALPHA_DIVISOR;

	for (u64 bps = link->speed_bps; bps > nic_bps && divisor > 1; bps /= 2)
		divisor /= 2;
	if (ns3_has_pfc(ns3)) {
		json_set_text(settings, "buffer.alpha", spell_number(1.0 / divisor).text);
		json_set_text(settings, "buffer.headroom", spell_bytes(headroom_bytes(link)).text);
	}
	if (ns3_number(ns3, NS3_ENABLE_QCN))
		return draft_ecn(ns3, link->speed_bps, settings);
	return 0;
}

/* The simulator sets a reserve and headroom aside once for each port, however many classes. */
static int draft_pools(const struct ns3_case *ns3, u64 buffer_bytes, json_t *lab)
{
	CLEANUP(freep) u64 *aside_bytes = xcalloc(ns3->node_count, sizeof(u64));
	u32 classes = __builtin_popcount(ns3_priorities(ns3)), fullest = 0;

	for (u32 end = 0; end < 2 * ns3->link_count; end++) {
		u32 node = ns3->links[end / 2].nodes[end % 2];

		if (ns3->nodes[node].is_switch)
			aside_bytes[node] += RESERVE_BYTES + headroom_bytes(&ns3->links[end / 2]);
		if (aside_bytes[node] > aside_bytes[fullest])
			fullest = node;
	}
	if (aside_bytes[fullest] + LEAST_POOL_BYTES > buffer_bytes)
		return ns3_refuse_key(
			ns3, NS3_BUFFER_SIZE,
			"%llu leaves switch %u nothing to share, since its ports set "
			"aside %s (3 x speed x delay, and 4096B, each); raise it to at "
			"least %llu, or shorten the links",
			buffer_bytes >> 20, fullest, format_bytes(aside_bytes[fullest]).text,
			((aside_bytes[fullest] + LEAST_POOL_BYTES) >> 20) + 1);
	for (u32 node = 0; classes > 1 && node < ns3->node_count; node++) {
		CLEANUP(freep) char *path = xasprintf("switches.%s", node_name(ns3, node).text);
		u64 pool_bytes = buffer_bytes - aside_bytes[node];
		json_t *block;

		if (!is_kept_as(ns3, node, true))
			continue;
		block = json_pack("{s{ss}}", "buffer", "pool", spell_bytes(pool_bytes).text);
		if (classes * aside_bytes[node] >= buffer_bytes)
			draft_text(block, "buffer.size", "%s",
				   spell_bytes(pool_bytes + classes * aside_bytes[node]).text);
		draft_set(lab, path, block);
	}
	return 0;
}

static void draft_balancing(const struct ns3_case *ns3, json_t *lab)
{
	double mode = ns3_number(ns3, NS3_LB_MODE);

	if (mode == LB_MODE_LETFLOW) {
		draft_text(lab, "switch.load_balancing.mode", "letflow");
		draft_text(lab, "switch.load_balancing.inactivity", "100us");
		note_assumed(ns3->import,
			     "LB_MODE 6 is LetFlow, as in ConWeave, with each switch choosing");
	} else if (mode > 0) {
		note_not_modelled(ns3->import, "LB_MODE %.0f: this lab has plain ECMP IN ITS PLACE",
				  mode);
	}
	if (ns3->values[NS3_LB_MODE].line || ns3->values[NS3_ENABLE_PFC].line)
		note_not_modelled(ns3->import,
				  "a fork's own buffer: alpha and headroom are HPCC's");
}

static int draft_ports(const struct ns3_case *ns3, json_t *lab)
{
	CLEANUP(freep) struct draft_port *ports = xcalloc(2UL * ns3->link_count, sizeof(*ports));
	CLEANUP(freep) u32 *first = xcalloc(ns3->node_count, sizeof(u32));
	CLEANUP(freep) u32 *made = xcalloc(ns3->node_count, sizeof(u32));
	u64 nic_bps = first_host_link(ns3)->speed_bps;
	json_auto_t *owner = json_array();
	u32 count = 0;

	for (u32 node = 0; node < ns3->node_count; node++) {
		first[node] = count;
		count += ns3->nodes[node].is_switch ? ns3->nodes[node].link_count : 0;
	}
	for (u32 end = 0; end < 2 * ns3->link_count; end++) {
		const struct ns3_link *link = &ns3->links[end / 2];
		u32 node = link->nodes[end % 2];
		struct draft_port *port = &ports[first[node] + made[node]];

		if (!ns3->nodes[node].is_switch)
			continue;
		snprintf(port->node, sizeof(port->node), "sw%u", node);
		port->number = ++made[node];
		port->settings = json_append_object(owner);
		if (draft_port(ns3, link, nic_bps, port->settings))
			return -1;
	}
	draft_port_settings(lab, ports, count);
	return 0;
}

static int draft_switches(const struct ns3_case *ns3, json_t *lab)
{
	u64 buffer_bytes = (u64)ns3_number(ns3, NS3_BUFFER_SIZE) << 20;
	u8 priorities = ns3_priorities(ns3);

	draft_text(lab, "switch.buffer.size", "%s", spell_bytes(buffer_bytes).text);
	draft_text(lab, "switch.buffer.cell", "1B");
	if (ns3_has_pfc(ns3)) {
		draft_text(lab, "switch.buffer.reserved", "%dB", RESERVE_BYTES);
		draft_text(lab, "switch.buffer.xon_offset", "%dB", RESUME_OFFSET_BYTES);
		draft_set(lab, "switch.pfc.priorities", priority_list(priorities));
		draft_text(lab, "switch.pfc.response_time", "0");
	} else {
		draft_set(lab, "switch.pfc", json_false());
	}
	draft_balancing(ns3, lab);
	if (!ns3_number(ns3, NS3_ENABLE_QCN))
		draft_set(lab, "switch.ecn", json_false());
	if (priorities & BIT(6))
		draft_set(lab, "switch.priorities.6.strict", json_false());
	if (priorities & BIT(7))
		draft_set(lab, "switch.priorities.7.strict", json_false());
	if (ns3_has_pfc(ns3) && draft_pools(ns3, buffer_bytes, lab))
		return -1;
	return draft_ports(ns3, lab);
}

static bool continues_senders(const struct ns3_flow *flow, const struct ns3_flow *next)
{
	return next->from == flow->from + 1 && next->to == flow->to && next->bytes == flow->bytes &&
	       next->priority == flow->priority && next->start_ps == flow->start_ps &&
	       next->window_packets == flow->window_packets &&
	       next->base_rtt_ps == flow->base_rtt_ps;
}

static void draft_traffic(const struct ns3_case *ns3, u64 epoch_ps, json_t *lab)
{
	json_t *list = json_array();

	draft_set(lab, "traffic", list);
	for (u32 first = 0, last = 0; first < ns3->flow_count; first = ++last) {
		const struct ns3_flow *flow = &ns3->flows[first];
		json_t *entry = json_append_object(list);

		while (last + 1 < ns3->flow_count &&
		       continues_senders(&ns3->flows[last], &ns3->flows[last + 1]))
			last++;
		json_set_text(entry, "from",
			      node_range(ns3, flow->from, ns3->flows[last].from).text);
		json_set_text(entry, "to", node_name(ns3, flow->to).text);
		json_set_text(entry, "size", spell_bytes(flow->bytes).text);
		if (flow->start_ps > epoch_ps)
			json_set_text(entry, "start", spell_time(flow->start_ps - epoch_ps).text);
		if (flow->priority != USUAL_ROCE_PRIORITY)
			json_set_count(entry, "priority", flow->priority);
		if (flow->window_packets)
			json_set_count(entry, "window", flow->window_packets);
		if (flow->base_rtt_ps)
			json_set_text(entry, "base_rtt", spell_time(flow->base_rtt_ps).text);
	}
}

static int draft_link_down(const struct ns3_case *ns3, u64 epoch_ps, json_t *lab)
{
	const double *given = ns3->values[NS3_LINK_DOWN].numbers;
	u64 at_ps = max_u64(LINK_DOWN_EPOCH_PS + (u64)given[0] * PS_PER_US, epoch_ps) - epoch_ps;
	u32 a = (u32)given[1], b = (u32)given[2], links = 0;
	json_t *event;

	for (u32 end = 0; end < 2 * ns3->link_count; end++)
		links += ns3->links[end / 2].nodes[end % 2] == a &&
			 ns3->links[end / 2].nodes[!(end % 2)] == b;
	if (links != 1)
		return ns3_refuse_key(ns3, NS3_LINK_DOWN,
				      "needs one link between %u and %u, but the topology has %u",
				      a, b, links);
	draft_text(lab, "routing.delay", "0");
	event = json_append_object(json_list_at(lab, "events"));
	json_set_text(event, "at", spell_time(at_ps).text);
	draft_text(event, "link", "%s/%s", node_name(ns3, a).text, node_name(ns3, b).text);
	json_set_text(event, "state", "down");
	return 0;
}

/* ConWeave has no stop time of this kind, and runs until its flows have finished. */
static u64 stop_time_ps(const struct ns3_case *ns3)
{
	double stop_s = ns3_number(ns3, NS3_SIMULATOR_STOP_TIME);

	if (ns3->values[NS3_SIMULATOR_STOP_TIME].count && stop_s * PS_PER_S <= LAB_MAX_TIME_PS)
		return llround(stop_s * 1e9) * PS_PER_NS;
	note_assumed(ns3->import, "no stop time within a day, so the run ends with its last flow");
	return NEVER_PS;
}

static int draft_times(const struct ns3_case *ns3, json_t *lab)
{
	u64 stop_ps = stop_time_ps(ns3);
	u64 epoch_ps = ns3->flow_count ? NEVER_PS : 0;

	for (u32 i = 0; i < ns3->flow_count; i++)
		epoch_ps = min_u64(epoch_ps, ns3->flows[i].start_ps);
	if (stop_ps <= epoch_ps)
		return ns3_refuse_key(ns3, NS3_SIMULATOR_STOP_TIME,
				      "is not after the first flow's start at %s; raise it",
				      format_time(epoch_ps).text);
	if (epoch_ps)
		note_assumed(ns3->import,
			     "times count from the first flow's start, at %s in the simulator",
			     spell_time(epoch_ps).text);
	if (stop_ps != NEVER_PS)
		json_set_text(lab, "duration", spell_time(stop_ps - epoch_ps).text);
	draft_traffic(ns3, epoch_ps, lab);
	return ns3_number(ns3, NS3_LINK_DOWN) > 0 ? draft_link_down(ns3, epoch_ps, lab) : 0;
}

int import_ns3(const struct ns3_request *request, struct import *import, struct error *err)
{
	CLEANUP(ns3_case_free)
	struct ns3_case ns3 = { import, err, .substitute_dcqcn = request->substitute_dcqcn };
	json_auto_t *lab = json_pack("{ss}", "name", "ns3");

	if (ns3_read_config(&ns3, &request->config) ||
	    read_named_file(&ns3, request, NS3_TOPOLOGY_FILE) ||
	    read_named_file(&ns3, request, NS3_FLOW_FILE))
		return -1;
	if ((u64)ns3_number(&ns3, NS3_PACKET_PAYLOAD_SIZE) % 4)
		return ns3_refuse_key(&ns3, NS3_PACKET_PAYLOAD_SIZE,
				      "must be a multiple of 4, as RoCE's payloads are");
	json_set_count(lab, "mtu", (u64)ns3_number(&ns3, NS3_PACKET_PAYLOAD_SIZE));
	draft_topology(&ns3, lab);
	draft_set(lab, "switch", json_object());
	if (ns3_draft_nics(&ns3, lab) || draft_switches(&ns3, lab) || draft_times(&ns3, lab))
		return -1;
	note_not_modelled(import,
			  "the simulator's short frames and ECMP hash: packets carry "
			  "RoCEv2's 82 bytes of overhead, not 48, and paths follow the seed");
	return draft_finish(import, lab, request->config.name, err);
}
