// SPDX-License-Identifier: MIT
/* HPCC's NIC as lab keys: its acknowledgements and its window. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "tools/import/ns3.h"

/*
 * The simulator's CNP is a flag on an ACK, so ours takes the ACKs' class. ACK_HIGH_PRIO reaches
 * only its NICs: its switches queue ACKs with the data whatever the config says.
 */
static void draft_reply_class(const struct ns3_case *ns3, json_t *lab)
{
	u8 priorities = ns3_priorities(ns3);
	u32 data = ns3->flow_count ? ns3->flows[0].priority : (u32)__builtin_ctz(priorities);
	bool one_class = priorities == BIT(data), high = ns3_number(ns3, NS3_ACK_HIGH_PRIO);
	json_t *dcqcn = json_object_get(json_object_get(lab, "nic"), "dcqcn");

	if (high && one_class) {
		draft_text(lab, "nic.ack_priority", "0");
		draft_set(lab, "nic.priorities.0.strict", json_true());
		draft_set(lab, "switch.dscp_map", json_pack("{si}", "0..7", data));
		note_assumed(ns3->import,
			     "ACK_HIGH_PRIO 1 acts as in the simulator: ACKs and CNPs leave a NIC "
			     "first and unpaused, but share the data's class in switches");
	} else if (high) {
		note_not_modelled(ns3->import,
				  "ACK_HIGH_PRIO 1 with flows in several priorities: each "
				  "ACK keeps to its data's class");
	}
	if (!json_is_object(dcqcn))
		return;
	draft_text(dcqcn, "cnp_dscp", "%u", 8 * data);
	draft_text(dcqcn, "cnp_802p_prio", "%u", high && one_class ? 0 : data);
	if (!one_class)
		note_assumed(ns3->import, "all CNPs travel in priority %u, the first flow's", data);
}

static int draft_acknowledgements(const struct ns3_case *ns3, json_t *lab)
{
	double packets = ceil(ns3_number(ns3, NS3_L2_ACK_INTERVAL) /
			      ns3_number(ns3, NS3_PACKET_PAYLOAD_SIZE));
	bool lossy = ns3_number(ns3, NS3_LINK_DOWN) > 0;

	if (packets == 0)
		return ns3_refuse_key(ns3, NS3_L2_ACK_INTERVAL,
				      "of 0 sends no ACKs, so no flow would finish; set it to 1");
	if (ns3_number(ns3, NS3_L2_BACK_TO_ZERO))
		return ns3_refuse_key(ns3, NS3_L2_BACK_TO_ZERO,
				      "1 asks for go-back-0, which rocelab lacks; 0 is go-back-N");
	draft_text(lab, "nic.ack_every", "%.0f", packets);
	if (packets > 1)
		note_assumed(ns3->import,
			     "L2_ACK_INTERVAL, in bytes, means an ACK every %.0f packets; the "
			     "simulator itself waits so long only for a flow's first",
			     packets);
	for (u32 i = 0; i < ns3->link_count; i++)
		lossy |= ns3->links[i].error_rate > 0;
	/* The simulator's senders never time out, so a long pause must not make ours resend. */
	if (!ns3_has_pfc(ns3)) {
		draft_text(lab, "nic.timeout", ns3_number(ns3, NS3_ENABLE_IRN) ? "320us" : "4ms");
		draft_text(lab, "nic.retries", "255");
		note_assumed(ns3->import,
			     "ENABLE_PFC 0 gives ConWeave's timeout, and a lab's own limits "
			     "on lossy queues");
	} else if (lossy)
		note_assumed(ns3->import,
			     "a lost NAK or last packet is resent after nic.timeout; the "
			     "simulator repeats NAKs every 500us, and has no timeout");
	else
		draft_text(lab, "nic.timeout", "24h");
	return 0;
}

/* A shortest path from one host, measured as the simulator does. */
struct reach {
	bool found;
	u64 round_trip_ns, speed_bps;
};

/* Each node's links, as chains through the links' ends. End e is side e % 2 of link e / 2. */
struct graph {
	u32 *first_end, *next_end;
};

static void measure_from(const struct ns3_case *ns3, struct graph graph, u32 host,
			 struct reach *reach)
{
	u64 payload_bits = 8 * (u64)ns3_number(ns3, NS3_PACKET_PAYLOAD_SIZE);
	CLEANUP(freep) u32 *queue = xcalloc(ns3->node_count, sizeof(*queue));
	u32 queued = 0;

	memset(reach, 0, ns3->node_count * sizeof(*reach));
	reach[host] = (struct reach){ true, 0, ~0ULL };
	queue[queued++] = host;
	for (u32 i = 0; i < queued; i++) {
		const struct reach *here = &reach[queue[i]];

		if (i && !ns3->nodes[queue[i]].is_switch)
			continue;
		for (u32 end = graph.first_end[queue[i]]; end != LAB_NONE;
		     end = graph.next_end[end]) {
			const struct ns3_link *link = &ns3->links[end / 2];
			u32 next = link->nodes[!(end % 2)];

			if (reach[next].found)
				continue;
			reach[next] = (struct reach){
				true,
				here->round_trip_ns + 2 * (link->delay_ps / PS_PER_NS) +
					payload_bits * 1000000000 / link->speed_bps,
				min_u64(here->speed_bps, link->speed_bps),
			};
			queue[queued++] = next;
		}
	}
}

struct extent {
	u64 window_packets, round_trip_ps;
};

static struct extent extent_of(const struct ns3_case *ns3, const struct reach *reach,
			       struct extent *most)
{
	double bytes = floor((double)reach->round_trip_ns * (double)reach->speed_bps / 8e9);
	struct extent own = { (u64)ceil(bytes / ns3_number(ns3, NS3_PACKET_PAYLOAD_SIZE)),
			      reach->round_trip_ns * PS_PER_NS };

	most->window_packets = max_u64(most->window_packets, own.window_packets);
	most->round_trip_ps = max_u64(most->round_trip_ps, own.round_trip_ps);
	return own;
}

/* Gives the largest between any two hosts; or else gives each flow its own, and their largest. */
static struct extent measure_pairs(struct ns3_case *ns3, bool any_pair)
{
	CLEANUP(freep) struct reach *reach = xcalloc(ns3->node_count, sizeof(*reach));
	CLEANUP(freep) u32 *first_end = xcalloc(ns3->node_count, sizeof(u32));
	CLEANUP(freep) u32 *next_end = xcalloc(2UL * ns3->link_count, sizeof(u32));
	/* Each host's flows as a chain, counted from 1. */
	CLEANUP(freep) u32 *first_flow = xcalloc(ns3->node_count, sizeof(u32));
	CLEANUP(freep) u32 *next_flow = xcalloc(ns3->flow_count + 1UL, sizeof(u32));
	struct extent most = { 0 };

	memset(first_end, 0xff, ns3->node_count * sizeof(u32));
	for (u32 end = 2 * ns3->link_count; end--;) {
		next_end[end] = first_end[ns3->links[end / 2].nodes[end % 2]];
		first_end[ns3->links[end / 2].nodes[end % 2]] = end;
	}
	for (u32 i = 1; !any_pair && i <= ns3->flow_count; i++) {
		next_flow[i] = first_flow[ns3->flows[i - 1].from];
		first_flow[ns3->flows[i - 1].from] = i;
	}
	for (u32 host = 0; host < ns3->node_count; host++) {
		if (ns3->nodes[host].is_switch)
			continue;
		measure_from(ns3, (struct graph){ first_end, next_end }, host, reach);
		for (u32 to = 0; any_pair && to < ns3->node_count; to++)
			if (!ns3->nodes[to].is_switch)
				extent_of(ns3, &reach[to], &most);
		for (u32 i = first_flow[host]; i; i = next_flow[i]) {
			struct ns3_flow *flow = &ns3->flows[i - 1];
			struct extent own = extent_of(ns3, &reach[flow->to], &most);

			flow->window_packets = own.window_packets;
			flow->base_rtt_ps = own.round_trip_ps;
		}
	}
	return most;
}

/* Our HPCC and DCTCP have a window that follows their rate, whatever the config says. */
static void draft_window(struct ns3_case *ns3, json_t *lab)
{
	const json_t *nic = json_object_get(lab, "nic");
	bool own_window = json_object_get(nic, "hpcc") || json_object_get(nic, "dctcp");
	bool has = ns3_number(ns3, NS3_HAS_WIN), varies = ns3_number(ns3, NS3_VAR_WIN);
	struct extent most;

	if (!has && !own_window && !ns3_number(ns3, NS3_ENABLE_IRN))
		return;
	most = measure_pairs(ns3, ns3_number(ns3, NS3_GLOBAL_T) || !ns3->flow_count);
	draft_text(lab, "nic.window", "%llu", most.window_packets);
	if (own_window && most.round_trip_ps)
		draft_text(lab, "nic.base_rtt", "%s", spell_time(most.round_trip_ps).text);
	if (has && varies && !own_window)
		draft_set(lab, "nic.window_follows_rate", json_true());
	for (struct ns3_flow *flow = ns3->flows; flow < ns3->flows + ns3->flow_count; flow++) {
		if (flow->window_packets == most.window_packets)
			flow->window_packets = 0;
		if (!own_window || flow->base_rtt_ps == most.round_trip_ps)
			flow->base_rtt_ps = 0;
	}
	if (own_window && !(has && varies))
		note_not_modelled(ns3->import,
				  "%s 0: this controller always has a window that follows its rate",
				  has ? "VAR_WIN" : "HAS_WIN");
}

int ns3_draft_nics(struct ns3_case *ns3, json_t *lab)
{
	draft_set(lab, "nic", json_object());
	if (ns3_has_pfc(ns3))
		draft_text(lab, "nic.pfc.response_time", "0");
	if (ns3_draft_controller(ns3, lab) || draft_acknowledgements(ns3, lab))
		return -1;
	draft_reply_class(ns3, lab);
	draft_window(ns3, lab);
	if (ns3_number(ns3, NS3_ENABLE_IRN)) {
		draft_text(lab, "nic.reordering", "tolerate");
		draft_text(lab, "nic.reorder_timeout", "1ns");
		note_assumed(ns3->import,
			     "ENABLE_IRN 1 is selective repeat within one bandwidth-delay "
			     "product, without IRN's shorter timeout for the last packets");
	}
	return 0;
}
