// SPDX-License-Identifier: MIT
/* Whether a sender waits long enough for an ACK that the lab's own queues hold up. */
#include "base/memory.h"
#include "model/traffic/pairs.h"
#include "tools/check/review.h"
#include "tools/check/walk.h"

/* Pauses stack the queues of several hops, so a remedy leaves room for more than the deepest. */
#define REMEDY_MARGIN 4
#define MOST_HOPS 64
/* In runs of incasts, a queue grows past Kmax for about this long before DCQCN has turned it. */
#define REACTION_ROUND_TRIPS 3

static const struct rule too_short = {
	"timeout-below-queueing", SEVERITY_WARNING, PLACE_NODE,
	"The timeout is shorter than a packet and its ACK can take",
	"Packets that are only waiting are sent again, and a flow fails when its retries run out."
};

/* What a packet can meet on one path. */
struct wait {
	u64 round_trip_ps;
	u32 port; /* of the slowest queue */
	u64 queue_bytes, drain_bps, queue_ps;
	u64 unmarked_ps; /* of the slowest queue, were DCQCN to do nothing */
};

static double largest_transfer_bytes(const struct workload *workload)
{
	if (workload->size_count)
		return workload->sizes[workload->size_count - 1].bytes;
	if (!workload->size_bytes)
		return INFINITY;
	if (workload->kind == WORKLOAD_COLLECTIVE && workload->collective == COLLECTIVE_ALL_TO_ALL)
		return (double)workload->size_bytes / workload->from.count;
	return (double)workload->size_bytes * (workload->every_ps ? workload->repeat : 1);
}

static bool has_one_partner(const struct workload *workload)
{
	return workload->kind == WORKLOAD_SHIFT || workload->kind == WORKLOAD_PERMUTATION ||
	       (workload->kind == WORKLOAD_COLLECTIVE &&
		workload->collective != COLLECTIVE_ALL_TO_ALL);
}

/* The first sender stands for them all. */
void review_add_load(struct review *review, const struct workload *workload,
		     const struct footprint *footprint)
{
	const struct lab *lab = review->lab;
	const struct lab_node *sender = &lab->nodes[workload->from.nodes[0]];
	double bps = lab_port_link(lab, lab_host_port(lab, workload->from.nodes[0], 0))->speed_bps;
	double bytes = largest_transfer_bytes(workload);
	u32 partners = has_one_partner(workload) ? 1 : workload_receivers(workload).count;
	struct load **loads = &review->loads[workload->priority];

	if (workload->rate_bps)
		bps = fmin(bps, (double)workload->rate_bps * workload->qps * partners);
	if (sender->nic.window_packets && workload->transport == TRANSPORT_RC)
		bytes = fmin(bytes, (double)sender->nic.window_packets * workload->mtu_bytes *
					    workload->qps);
	if (workload->transport == TRANSPORT_RC)
		bytes = fmin(bytes,
			     bps / 8 * largest_window_ps(&sender->nic) / PS_PER_S * workload->qps);
	if (!*loads)
		*loads = xcalloc(lab->port_count, sizeof(**loads));
	for (u32 i = 0; i < footprint->count; i++) {
		u32 port = footprint->arrivals[i].port;
		struct load *load = &(*loads)[lab->ports[port].peer];
		bool last_hop = port < first_switch_port(lab);
		u32 senders = last_hop && has_one_partner(workload) ? 1 : workload->from.count;

		load->senders += senders;
		load->offered_bps += senders * bps;
		load->bytes += senders * bytes * (last_hop ? 1 : partners);
	}
}

/* The depth at which pauses, credits or drops stop an egress queue from growing. */
static u64 queue_limit_bytes(const struct lab *lab, u32 port, u32 priority, double senders)
{
	const struct lab_node *node = lab_port_node(lab, port);
	const struct class_settings *class = class_of(lab, port, priority);
	u32 feeders = fmax(fmin(senders, node->port_count - 1), 1);

	if (!class->lossless)
		return held_bytes(&class->buffer, node->sw.lossy_pool_bytes ?: node->sw.pool_bytes,
				  1);
	return feeders * (lab->ports[port].settings.credit_bytes
				  ?: held_bytes(&class->buffer, node->sw.pool_bytes, feeders));
}

static void meet_queue(const struct review *review, u32 port, u32 priority, bool reacts,
		       struct wait *wait)
{
	const struct lab *lab = review->now;
	const struct load *load = &review->loads[priority][port];
	const struct class_ecn *ecn = &class_of(lab, port, priority)->ecn;
	u64 drain_bps = speed_of(lab, port), queue_ps;
	u32 next = lab_peer_node(lab, port);
	double bytes;

	/* No timeout is long enough for a stalled host, which is a fault of its own. */
	if (lab_is_host(lab, next) && lab->nodes[next].nic.receive_rate_bps)
		drain_bps = min_u64(drain_bps, lab->nodes[next].nic.receive_rate_bps);
	if (load->offered_bps <= drain_bps)
		return;
	bytes = fmin(load->bytes * (1 - drain_bps / load->offered_bps),
		     queue_limit_bytes(lab, port, priority, load->senders));
	wait->unmarked_ps = max_u64(wait->unmarked_ps, drain_time_ps(bytes, drain_bps));
	if (reacts && ecn->enabled)
		bytes = fmin(bytes, ecn->kmax_bytes + (load->offered_bps - drain_bps) / 8 *
							      REACTION_ROUND_TRIPS *
							      wait->round_trip_ps / PS_PER_S);
	queue_ps = drain_time_ps(bytes, drain_bps);
	if (queue_ps <= wait->queue_ps)
		return;
	wait->port = port;
	wait->queue_bytes = bytes;
	wait->drain_bps = drain_bps;
	wait->queue_ps = queue_ps;
}

/* Lists the egress ports along the nth of the equal paths; none if it does not arrive. */
static u32 trace(const struct review *review, struct pair pair, u32 nth, u32 *ports)
{
	const struct lab *lab = review->lab;
	const struct routing *routing = chart_routing(review->chart, lab);
	struct hop hop = hop_between(lab, pair.relay == LAB_NONE ? pair.from : pair.relay, pair.to);
	u32 receiver = lab->ports[hop.to_port].node;
	u32 links = lab_host_links(lab, pair.from);

	ports[0] = hop.from_port;
	if (lab->nodes[lab_peer_node(lab, ports[0])].tier != TIER_SCALE_UP)
		ports[0] += nth % links;
	nth /= links;
	for (u32 count = 1; count < MOST_HOPS; count++) {
		u32 node = lab_peer_node(lab, ports[count - 1]);
		const struct dp_route *route;

		if (lab_is_host(lab, node))
			return count;
		route = routing_route(routing, lab, node, routing_host_prefix(receiver));
		if (!route->path_count)
			break;
		ports[count] = routing_port(routing, route, nth % route->path_count);
	}
	return 0;
}

static struct wait follow(const struct review *review, const struct workload *workload,
			  struct pair pair, u32 nth)
{
	const struct lab *lab = review->now;
	const struct nic_settings *nic = &lab->nodes[pair.from].nic;
	/* How soon a user's own controller turns a queue is not known. */
	bool reacts =
		nic_heeds_marks(nic) && nic->controller < CONTROLLER_OWN && workload->ecn_capable;
	u32 ports[MOST_HOPS], count = trace(review, pair, nth, ports);
	struct wait wait = { 0 };

	for (u32 i = 0; i < count; i++) {
		const struct lab_link *link = lab_port_link(lab, ports[i]);
		u64 latency_ps = i ? lab->nodes[lab->ports[ports[i]].node].sw.latency_ps : 0;

		wait.round_trip_ps += 2 * (link->delay_ps + latency_ps) +
				      drain_time_ps(workload->mtu_bytes, link->speed_bps);
	}
	for (u32 i = 1; i < count; i++)
		meet_queue(review, ports[i], workload->priority, reacts, &wait);
	return wait;
}

static u64 total_ps(const struct wait *wait)
{
	return wait->round_trip_ps + wait->queue_ps;
}

/* One path for each sender and each receiver, to a partner half the list away. */
static void find_waits(const struct review *review, const struct workload *workload,
		       struct wait *longest)
{
	struct host_set from = workload->from, to = workload_receivers(workload);
	u64 shift = workload->kind == WORKLOAD_SHIFT ? workload->shift_by : to.count / 2;

	for (u32 i = 0; i < max_u64(from.count, to.count); i++) {
		u32 sender = from.nodes[i % from.count],
		    receiver = to.nodes[(i + shift) % to.count];
		struct wait wait;

		if (sender == receiver)
			continue;
		wait = follow(review, workload, pair_between(review->lab, sender, receiver), i);
		sender = lab_nic_host(review->lab, sender);
		if (total_ps(&wait) > total_ps(&longest[sender]))
			longest[sender] = wait;
	}
}

static void note_sender(struct review *review, u32 host, const struct wait *wait)
{
	const struct lab *lab = review->now;
	const struct nic_settings *nic = &lab->nodes[host].nic;
	bool early = nic_first_wait_ps(nic) < nic->timeout_ps;
	u64 enough_ps = TIMEOUT_UNIT_PS;
	struct finding *finding;
	CLEANUP(freep) char *queue = NULL;

	while (enough_ps / REMEDY_MARGIN < wait->round_trip_ps + wait->unmarked_ps)
		enough_ps *= 2;
	if (wait->queue_ps)
		queue = xasprintf("queue      = %s / %s = %s, at %s\n",
				  format_bytes(wait->queue_bytes).text,
				  format_rate(wait->drain_bps).text,
				  format_time(wait->queue_ps).text, lab->ports[wait->port].name);
	finding = review_note(review, &too_short, host, NO_PRIORITY,
			      "%sround trip = %s without queues\ntimeout    = %s%s", queue ?: "",
			      format_time(wait->round_trip_ps).text,
			      format_time(nic_first_wait_ps(nic)).text,
			      early ? " at first, by early_resend" : "");
	if (nic->early_resend_ps && nic->early_resend_ps < enough_ps)
		finding_fix(finding, FIX_NIC, host, "early_resend=%s", spell_time(enough_ps).text);
	if (nic->timeout_ps < enough_ps)
		finding_fix(finding, FIX_NIC, host, "timeout=%s", spell_time(enough_ps).text);
}

/* The longest wait speaks for every sender that is at fault, so that they make one finding. */
void review_timeouts(struct review *review)
{
	const struct lab *lab = review->now;
	CLEANUP(freep) struct wait *longest = xcalloc(lab->host_count, sizeof(*longest));
	CLEANUP(freep) bool *faulted = xcalloc(lab->host_count, sizeof(*faulted));
	struct wait worst = { 0 };

	for (u32 i = 0; i < lab->workload_count; i++)
		if (lab->workloads[i].transport == TRANSPORT_RC)
			find_waits(review, &lab->workloads[i], longest);
	for (u32 host = 0; host < lab->host_count; host++) {
		faulted[host] =
			total_ps(&longest[host]) > nic_first_wait_ps(&lab->nodes[host].nic) &&
			review_is_news(review, &too_short, host, NO_PRIORITY);
		if (faulted[host] && total_ps(&longest[host]) > total_ps(&worst))
			worst = longest[host];
	}
	for (u32 host = 0; host < lab->host_count; host++)
		if (faulted[host])
			note_sender(review, host, &worst);
}
