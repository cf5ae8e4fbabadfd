// SPDX-License-Identifier: MIT
/* The topology and flow files. Like the simulator, these read only as many lines as counted. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "tools/import/ns3.h"

struct counts {
	u64 nodes, nvswitches, switches, links;
};

static int next_record(struct ns3_reader *reader, const char *what, u64 done, u64 count)
{
	if (ns3_next_line(reader))
		return 0;
	return ns3_refuse(reader, "the file ends after %llu %s, but its first line counts %llu",
			  done, what, count);
}

static void note_the_rest(struct ns3_reader *reader, const char *file, const char *what, u64 count,
			  struct import *import)
{
	u32 lines = 0;

	while (ns3_next_line(reader))
		lines++;
	if (lines)
		note_assumed(import,
			     "the %s file counts %llu %s, so its other %u lines are left out, as "
			     "in the simulator",
			     file, count, what, lines);
}

static int read_node(struct ns3_reader *reader, const struct ns3_case *ns3, u32 *node)
{
	u64 number;

	if (ns3_whole(reader, "a node", 0, ns3->node_count - 1, &number))
		return -1;
	*node = number;
	return 0;
}

static int read_switches(struct ns3_reader *reader, struct ns3_case *ns3, struct counts counts)
{
	u64 count = counts.nvswitches + counts.switches;

	for (u64 i = 0; i < count; i++) {
		u32 node;

		if ((!ns3_line_has_more(reader) && next_record(reader, "switches", i, count)) ||
		    read_node(reader, ns3, &node))
			return -1;
		if (ns3->nodes[node].is_switch)
			return ns3_refuse(reader, "switch %u is listed twice, among %llu switches",
					  node, count);
		ns3->nodes[node].is_switch = true;
		ns3->nodes[node].is_nvswitch = i < counts.nvswitches;
	}
	return ns3_end_line(reader);
}

static int join_nodes(struct ns3_reader *reader, struct ns3_case *ns3, const u32 ends[2])
{
	if (ends[0] == ends[1])
		return ns3_refuse(reader, "this link joins node %u to itself", ends[0]);
	if (!ns3->nodes[ends[0]].is_switch && !ns3->nodes[ends[1]].is_switch)
		return ns3_refuse(reader, "%u and %u are both hosts; join each to a switch",
				  ends[0], ends[1]);
	for (int i = 0; i < 2; i++) {
		struct ns3_node *node = &ns3->nodes[ends[i]];

		if (++node->link_count > LAB_MAX_HOST_LINKS && !node->is_switch)
			return ns3_refuse(reader, "host %u has more links than a lab's %d", ends[i],
					  LAB_MAX_HOST_LINKS);
	}
	return 0;
}

static int add_link(struct ns3_reader *reader, struct ns3_case *ns3, const struct ns3_link *link)
{
	for (int i = 0; i < 2; i++) {
		struct ns3_node *other = &ns3->nodes[link->nodes[!i]];

		if (ns3->nodes[link->nodes[i]].is_nvswitch) {
			other->server = other->server ?: link->nodes[i] + 1;
			return 0;
		}
	}
	*ARRAY_APPEND(ns3->links, ns3->link_count) = *link;
	return join_nodes(reader, ns3, link->nodes);
}

static int read_link(struct ns3_reader *reader, struct ns3_case *ns3, struct ns3_link *link)
{
	const char *delay;

	if (read_node(reader, ns3, &link->nodes[0]) || read_node(reader, ns3, &link->nodes[1]) ||
	    ns3_rate(reader, "the speed", &link->speed_bps))
		return -1;
	delay = ns3_word(reader, "the delay");
	if (!delay)
		return -1;
	if (parse_time(delay, &link->delay_ps, reader->err))
		return ns3_refuse(reader, "the delay: %s", reader->err->text);
	if (link->speed_bps < LAB_MIN_SPEED_BPS || link->speed_bps > LAB_MAX_SPEED_BPS ||
	    link->delay_ps > PS_PER_S)
		return ns3_refuse(reader,
				  "a link runs at 1Mbps to 12.8Tbps and takes at most 1s, but this "
				  "one has %s and %s",
				  spell_rate(link->speed_bps).text,
				  spell_time(link->delay_ps).text);
	if (ns3_real(reader, "the error rate", 0, 1, &link->error_rate) || ns3_end_line(reader))
		return -1;
	if (link->error_rate == 0)
		link->error_rate = ns3_number(ns3, NS3_ERROR_RATE_PER_LINK);
	return add_link(reader, ns3, link);
}

/*
 * HPCC:           nodes switches links
 * ns3-datacenter: nodes switches ToRs links, to which Reverie adds two speeds
 * SimAI:          nodes GPUs-per-server NVSwitches switches links GPU-type
 */
static int read_counts(struct ns3_reader *reader, struct counts *counts)
{
	u32 words = ns3_words_left(reader);
	bool simai = words == 6 && strpbrk(reader->rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	u64 unused;

	if (words != 3 && words != 4 && words != 6)
		return ns3_refuse(reader,
				  "the first line has %u words; give the counts of nodes, "
				  "switches and links",
				  words);
	if (ns3_whole(reader, "the count of nodes", 2, LAB_MAX_HOSTS + LAB_MAX_SWITCHES,
		      &counts->nodes))
		return -1;
	if (simai &&
	    (ns3_whole(reader, "the count of GPUs in a server", 0, LAB_MAX_HOSTS, &unused) ||
	     ns3_whole(reader, "the count of NVSwitches", 0, counts->nodes - 2,
		       &counts->nvswitches)))
		return -1;
	if (ns3_whole(reader, "the count of switches", 1, counts->nodes - counts->nvswitches - 1,
		      &counts->switches) ||
	    (words > 3 && !simai &&
	     ns3_whole(reader, "the count of ToRs", 0, counts->nodes, &unused)) ||
	    ns3_whole(reader, "the count of links", 1, LAB_MAX_PORTS, &counts->links))
		return -1;
	reader->rest = NULL;
	return 0;
}

static int review_nodes(struct ns3_reader *reader, const struct ns3_case *ns3)
{
	u32 hosts = 0, unlinked = 0;

	for (const struct ns3_node *node = ns3->nodes; node < ns3->nodes + ns3->node_count;
	     node++) {
		hosts += !node->is_switch && node->link_count;
		unlinked += !node->is_nvswitch && !node->link_count;
		if (node->is_nvswitch)
			note_not_modelled(ns3->import,
					  "NVSwitches and their links; a rail topology has them");
		if (!node->is_switch && node->link_count > 1)
			note_not_modelled(
				ns3->import,
				"the simulator's hash among a host's nearest links: flows "
				"take in turn all the links that have a route");
	}
	if (unlinked)
		note_assumed(ns3->import,
			     "%u nodes are on none of the counted links, and are left out",
			     unlinked);
	return hosts ? 0
		     : ns3_refuse(reader, "no host is on a link; correct the first line's counts");
}

int ns3_read_topology(struct ns3_case *ns3, const struct import_source *source)
{
	CLEANUP(ns3_close) struct ns3_reader reader = { 0 };
	struct counts counts = { 0 };
	struct ns3_link link;

	if (ns3_open(&reader, source, ns3->err))
		return -1;
	ns3_next_line(&reader);
	if (read_counts(&reader, &counts))
		return -1;
	ns3->node_count = counts.nodes;
	ns3->nodes = xcalloc(counts.nodes, sizeof(*ns3->nodes));
	if (read_switches(&reader, ns3, counts))
		return -1;
	for (u64 i = 0; i < counts.links; i++)
		if (next_record(&reader, "links", i, counts.links) ||
		    read_link(&reader, ns3, &link))
			return -1;
	if (review_nodes(&reader, ns3))
		return -1;
	note_the_rest(&reader, "topology", "links", counts.links, ns3->import);
	return 0;
}

static int read_flow(struct ns3_reader *reader, const struct ns3_case *ns3, bool has_port,
		     struct ns3_flow *flow)
{
	u64 priority, port;
	double start_s;

	/* The simulator keeps priority 0 for control, outside its buffer. */
	if (read_node(reader, ns3, &flow->from) || read_node(reader, ns3, &flow->to) ||
	    ns3_whole(reader, "the priority", 1, PRIORITIES - 1, &priority) ||
	    (has_port && ns3_whole(reader, "the port", 0, ~0U, &port)) ||
	    ns3_whole(reader, "the size in bytes", 1, LAB_MAX_FLOW_BYTES, &flow->bytes) ||
	    ns3_real(reader, "the start in seconds", 0, 86400, &start_s) || ns3_end_line(reader))
		return -1;
	if (ns3->nodes[flow->from].is_switch || ns3->nodes[flow->to].is_switch)
		return ns3_refuse(reader, "node %u is a switch in this topology; flows join hosts",
				  ns3->nodes[flow->from].is_switch ? flow->from : flow->to);
	if (flow->from == flow->to)
		return ns3_refuse(reader, "this flow goes from host %u to itself", flow->from);
	if (!ns3->nodes[flow->from].link_count || !ns3->nodes[flow->to].link_count)
		return ns3_refuse(reader, "host %u is on none of the topology's counted links",
				  ns3->nodes[flow->from].link_count ? flow->to : flow->from);
	if (ns3->nodes[flow->from].server &&
	    ns3->nodes[flow->from].server == ns3->nodes[flow->to].server)
		return ns3_refuse(
			reader,
			"this flow would cross NVSwitch %u, which is not imported; remove it, "
			"or write a rail topology",
			ns3->nodes[flow->from].server - 1);
	flow->priority = priority;
	flow->start_ps = llround(start_s * 1e9) * PS_PER_NS;
	return 0;
}

int ns3_read_flows(struct ns3_case *ns3, const struct import_source *source)
{
	CLEANUP(ns3_close) struct ns3_reader reader = { 0 };
	bool has_ports = true;
	u64 count;

	if (ns3_open(&reader, source, ns3->err))
		return -1;
	if (!ns3_next_line(&reader)) {
		note_assumed(ns3->import, "no traffic, since the flow file is empty");
		return 0;
	}
	if (ns3_whole(&reader, "the count of flows", 0, LAB_MAX_FLOWS, &count) ||
	    ns3_end_line(&reader))
		return -1;
	while (ns3->flow_count < count) {
		if (next_record(&reader, "flows", ns3->flow_count, count))
			return -1;
		if (!ns3->flow_count)
			has_ports = ns3_words_left(&reader) != 5;
		if (read_flow(&reader, ns3, has_ports, ARRAY_APPEND(ns3->flows, ns3->flow_count)))
			return -1;
	}
	if (!has_ports)
		note_assumed(ns3->import,
			     "five columns are ConWeave's: from, to, priority, size, start");
	note_the_rest(&reader, "flow", "flows", count, ns3->import);
	return 0;
}

u8 ns3_priorities(const struct ns3_case *ns3)
{
	u8 bits = 0;

	for (u32 i = 0; i < ns3->flow_count; i++)
		bits |= BIT(ns3->flows[i].priority);
	return bits ?: BIT(USUAL_ROCE_PRIORITY);
}
