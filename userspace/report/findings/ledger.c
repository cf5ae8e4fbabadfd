// SPDX-License-Identifier: MIT
#include "report/findings/ledger.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "report/findings/bottleneck.h"

/* Flows that have lost less than about this share of their time count alike. */
#define LEAST_LAG 0.1

/* One flow's window, while it is being charged. */
struct entry {
	struct ledger *ledger;
	const struct dp_qp *qp, *requester; /* the same, but for a READ */
	struct flow_account *account;
	struct passage passage;
	bool routed;
	double weight;	/* of this flow's time in the run's */
	double left_ps; /* of its time, still to be accounted for */
};

/* The path as it should be. */
struct sound_path {
	double speed_bps, trip_ps;
	double added_ps; /* to the round trip, by the link that has gained most delay */
	u32 delayed_port;
};

static struct cost *charge(const struct entry *entry, struct cause cause, double ps)
{
	struct cost(**costs)[COST_KINDS] = &entry->ledger->costs[entry->qp->priority];
	struct cost *cost;

	if (!*costs)
		*costs = xcalloc(entry->passage.window->lab->port_count, sizeof(**costs));
	cost = &(*costs)[cause.port][cause.kind];
	if (!cost->ps && !cost->resent_packets && !cost->timeouts)
		cost->to = entry->passage.hosts.to;
	cost->ps += ps * entry->weight;
	return cost;
}

/* Takes up to `ps` of the flow's time, and gives what it took. */
static double spend(struct entry *entry, struct cause cause, double ps)
{
	ps = fmax(fmin(ps, entry->left_ps), 0);
	if (ps > 0 && cause.port != LAB_NONE)
		charge(entry, cause, ps);
	entry->account->lost_ps += ps;
	entry->left_ps -= ps;
	return ps;
}

static void spend_at(struct entry *entry, enum cost_kind kind, struct bottleneck at, double ps)
{
	ps = spend(entry, (struct cause){ kind, at.port }, ps);
	if (kind == COST_SHARING)
		ps = fmin(ps, at.lost_share * (double)entry->account->window_busy_ps);
	if (ps <= 0 || !at.reason.kind)
		return;
	charge(entry, at.reason, ps);
	charge(entry, (struct cause){ kind, at.port }, 0)->explained_ps += ps * entry->weight;
}

struct cause ledger_blame_drop(const struct window *window, const struct dp_qp *qp)
{
	const struct lab *lab = window->lab;
	u32 port = qp->history.loss_port, link;

	if (port >= lab->port_count) /* the host's side of a NIC */
		port = tables_nic(window->tables, tables_port(window->tables, port)->owner)->port;
	link = lab->ports[port].link;
	switch (qp->history.loss_reason) {
	case DROP_HEADROOM:
		return (struct cause){ COST_HEADROOM, port };
	case DROP_NIC_BUFFER:
		return (struct cause){ COST_RECEIVER, port };
	case DROP_FCS:
		link = links_corrupter(window->links, lab, port);
		break;
	case DROP_NO_ROUTE:
		/* Routes come back a routing delay after the link does. */
		link = links_missing(window->links, qp->nic, qp_receiver(lab, qp), MAX_HOPS,
				     qp->history.loss_ps -
					     min_u64(qp->history.loss_ps, lab->route_delay_ps + 1));
		break;
	case DROP_LINK_DOWN:
	case DROP_LINK_LOSS:
		break;
	default:
		link = LAB_NONE;
	}
	return link == LAB_NONE ? (struct cause){ COST_DROPS, port }
				: (struct cause){ COST_LINK, lab->links[link].ports[0] };
}

static void note_setback(const struct entry *entry, const struct qp_counters *now)
{
	struct flow_account *account = entry->account;
	const struct qp_counters *before = &account->counters;
	const struct dp_qp *qp = entry->qp;
	bool reordered = now->reordered_packets != before->reordered_packets && !qp->selective &&
			 qp->transport == TRANSPORT_RC;

	if (entry->requester->history.lost_frames != account->history.lost_frames) {
		account->setback = ledger_blame_drop(entry->passage.window, entry->requester);
	} else if (reordered &&
		   (!account->recovering || account->setback.kind == COST_REORDERING)) {
		account->setback = (struct cause){ COST_REORDERING, qp->port };
	} else {
		if (account->recovering)
			return;
		if (now->timeouts != before->timeouts)
			account->setback = (struct cause){ COST_SPURIOUS, qp->port };
		/* Without a loss, only a gap that stayed open makes a tolerant receiver ask. */
		else if (qp->selective &&
			 now->retransmitted_packets > before->retransmitted_packets &&
			 !account->setback.kind)
			account->setback = (struct cause){ COST_REORDERING, qp->port };
		return;
	}
	account->recovering = true;
	account->recover_packet = qp->sent_packets;
}

static void spend_on_setback(struct entry *entry, double ps)
{
	struct cause setback = entry->account->setback, reason = entry->account->met.reason;
	bool from_queueing = setback.kind == COST_DROPS ||
			     (setback.kind == COST_REORDERING && entry->qp->selective);

	ps = setback.kind ? spend(entry, setback, ps) : 0;
	if (ps > 0 && from_queueing && reason.kind)
		charge(entry, reason, ps);
}

static u32 outstanding_packets(const struct entry *entry)
{
	return (u32)fmax((s32)(entry->qp->next_packet - entry->requester->acked_packets), 0);
}

static bool window_is_full(const struct entry *entry)
{
	const struct dp_qp *qp = entry->qp;
	u32 packets = tables_nic(entry->passage.window->tables, qp->nic)->settings.window_packets;

	if (qp->selective)
		packets = min_u64(packets ?: REORDER_PACKETS, REORDER_PACKETS);
	/* An ACK opens it for a moment, and a look may fall in that. */
	return packets && outstanding_packets(entry) >= packets / 2;
}

/* A packet that was trimmed, and alone is sent again, crosses the full link only once. */
static bool resends_are_free(const struct entry *entry)
{
	const struct lab *lab = entry->passage.window->lab;
	struct cause setback = entry->account->setback;

	return entry->qp->selective && setback.kind == COST_DROPS &&
	       lab->nodes[lab->ports[setback.port].node].sw.trim.enabled;
}

static bool waits_for_window(const struct entry *entry)
{
	return entry->qp->sending_message && window_is_full(entry);
}

/* Packets that were lost or sent twice take their part of the time; so does waiting for them. */
static void charge_setback(struct entry *entry, const struct qp_counters *now)
{
	struct flow_account *account = entry->account;
	const struct dp_qp *qp = entry->requester;
	bool drained = qp == entry->qp ? !qp->sending_message : !entry->qp->frames.head;
	u64 resent = now->retransmitted_packets - account->counters.retransmitted_packets;
	u64 wasted = max_u64(now->retransmitted_packets, qp->history.lost_frames);
	double sent = (double)(now->sent_bytes - account->counters.sent_bytes) / qp->mtu_bytes +
		      (double)resent;
	bool waited = account->waiting;
	struct cost *cost;

	note_setback(entry, now);
	if ((s32)(qp->acked_packets - account->recover_packet) >= 0 || !qp_is_busy(qp))
		account->recovering = false;
	account->waiting =
		account->recovering && (drained || qp->cut_off || (!sent && window_is_full(entry)));
	if (waited || (account->waiting && !sent))
		spend_on_setback(entry, entry->left_ps);
	else if (sent && !resends_are_free(entry))
		spend_on_setback(entry, entry->left_ps *
						(double)(wasted - account->wasted_packets) / sent);
	account->wasted_packets = wasted;
	if (!account->setback.kind)
		return;
	cost = charge(entry, account->setback, 0);
	cost->resent_packets += resent;
	cost->timeouts += now->timeouts - account->counters.timeouts;
}

static struct sound_path measure_path(const struct entry *entry)
{
	const struct passage *passage = &entry->passage;
	const struct lab *lab = passage->window->lab;
	struct sound_path sound = { INFINITY, 0, 0, LAB_NONE };
	double queued_ps = 0;

	for (u32 i = 0; i < passage->path.length; i++) {
		u32 port = passage->path.hops[i].port;
		const struct link_norm *norm =
			&passage->window->links->norms[lab->ports[port].link];
		const struct lab_link *link = lab_port_link(lab, port);
		double added_ps = 2 * ((double)(link->delay_ps + link->jitter_ps) - norm->delay_ps);

		sound.speed_bps = fmin(sound.speed_bps, (double)norm->speed_bps);
		sound.trip_ps +=
			2.0 * (norm->delay_ps + lab->nodes[lab->ports[port].node].sw.latency_ps) +
			8.0 * PS_PER_S * (entry->qp->mtu_bytes + 2 * lab_wire_overhead_bytes(lab)) /
				(double)norm->speed_bps;
		queued_ps += window_wait_ps(passage->window, passage->queues, port);
		if (added_ps > sound.added_ps) {
			sound.added_ps = added_ps;
			sound.delayed_port = port;
		}
	}
	entry->ledger->longest_empty_trip_ps =
		fmax(entry->ledger->longest_empty_trip_ps, sound.trip_ps);
	entry->ledger->longest_trip_ps =
		fmax(entry->ledger->longest_trip_ps, sound.trip_ps + sound.added_ps + queued_ps);
	return sound;
}

static const struct nic_settings *settings_of(const struct entry *entry, const struct dp_qp *qp)
{
	return &tables_nic(entry->passage.window->tables, qp->nic)->settings;
}

static double sending_share(const struct entry *entry, u32 port)
{
	return (double)entry->passage.queues[port].window.busy_ps / entry->passage.busy_ps;
}

/* The limit of its host that the sender's NIC is up against, if it is. */
static enum cost_kind host_limit(const struct entry *entry, bool throttled)
{
	const struct window *window = entry->passage.window;
	const struct dp_nic *nic = tables_nic(window->tables, entry->qp->nic);
	double bus_bps = (double)nic->settings.pcie_bps, links_bps = 0, sent_bps = 0;
	/* A short message also spends much of its time waiting for its ACK. */
	double full_share = throttled ? FULL_SHARE : 0.5;

	if (!tables_port(window->tables, entry->qp->port)->host_limited)
		return COST_NONE;
	for (u32 port = nic->port; port < nic->port + nic->links; port++) {
		double link_bps = (double)lab_port_link(window->lab, port)->speed_bps;

		links_bps += link_bps;
		sent_bps += sending_share(entry, port) * link_bps;
	}
	if (bus_bps > 0 && bus_bps < links_bps && sent_bps >= full_share * bus_bps)
		return COST_BUS;
	/* A NIC that has time to spare books its next message for the present. */
	if (nic->settings.messages_per_s && nic->next_message_ps > window->start_ps &&
	    nic->next_message_ps > nic->bus_free_ps)
		return COST_MESSAGE_RATE;
	return COST_NONE;
}

/* In this window. While a QP stays busy, its messages are taken to be as long as the newest. */
static u32 count_messages(const struct entry *entry)
{
	const struct dp_qp *qp = entry->requester;
	const struct dp_message *newest =
		&entry->passage.window->tables->messages[qp->newest_message];
	u32 packets = max_u64(newest->end_packet - newest->first_packet, 1);

	return max_u64(qp->history.spells - entry->account->history.spells,
		       (qp->posted_packets - entry->account->posted_packets) / packets);
}

/* The software of both hosts, before a message's first packet and after its last. */
static void charge_host_time(struct entry *entry, u64 payload_bytes)
{
	const struct nic_settings *nic = settings_of(entry, entry->qp);
	struct flow_account *account = entry->account;
	struct cause cause = { COST_HOST_TIME, entry->qp->port };
	u32 messages = count_messages(entry);
	double each_ps = (double)nic->post_ps;

	if (entry->requester != entry->qp)
		each_ps += (double)(settings_of(entry, entry->requester)->post_ps +
				    nic->completion_ps);
	else if (!payload_bytes || payload_bytes > (u64)messages * nic->inline_bytes)
		each_ps += (double)nic->fetch_ps;
	account->posting_ps += messages * each_ps;
	/* Messages overlap, so posting is free while the port sends or waits for another limit. */
	if (!entry->passage.queues[entry->qp->port].window.paused_ps && !account->throttled &&
	    !host_limit(entry, false))
		account->posting_ps -= spend(
			entry, cause,
			fmin(account->posting_ps,
			     (1 - sending_share(entry, entry->qp->port)) * entry->passage.busy_ps));
	account->posting_ps = fmin(account->posting_ps, each_ps);
	if (account->unheard_ps <= 0)
		return;
	charge(entry, cause, account->unheard_ps);
	entry->ledger->active_ps += account->unheard_ps * entry->weight;
}

/* Sets aside what the new packets would take anyway, at the rate that the lab allows them. */
static void excuse_useful(struct entry *entry, const struct sound_path *sound, u64 payload_bytes)
{
	struct flow_account *account = entry->account;
	const struct dp_qp *qp = entry->qp;
	double bit_ps =
		8.0 * PS_PER_S * (double)payload_bytes *
		(1 + (double)lab_wire_overhead_bytes(entry->passage.window->lab) / qp->mtu_bytes);
	u32 spells = entry->requester->history.spells - account->history.spells;
	double excused_ps;

	if (spells)
		account->grace_ps = qp->transport == TRANSPORT_RC ? spells * sound->trip_ps : 0;
	account->grace_ps += bit_ps / sound->speed_bps;
	excused_ps = fmin(account->grace_ps, entry->left_ps);
	account->grace_ps -= excused_ps;
	entry->left_ps -= excused_ps;
	spend(entry, (struct cause){ COST_RATE, qp->port },
	      bit_ps / (double)qp->congestion.ceiling_bps - bit_ps / sound->speed_bps);
}

static bool is_throttled(const struct entry *entry)
{
	const struct dp_congestion *congestion = &entry->qp->congestion;

	return congestion->byte_time >
		       byte_time_at(min_u64(congestion->line_bps, congestion->ceiling_bps)) ||
	       outstanding_packets(entry) >= congestion->window_packets;
}

/* The time that its way stood idle goes to what kept it from sending, and the rest to others. */
static void charge_delay(struct entry *entry, const struct hindrance *found,
			 const struct sound_path *sound)
{
	struct flow_account *account = entry->account;
	const struct dp_qp *qp = entry->qp;
	double idle_ps = (1 - found->used_share) * (double)account->window_busy_ps;
	bool throttled = account->throttled || is_throttled(entry);
	struct bottleneck queue = found->queue.port == LAB_NONE ? account->met : found->queue;
	enum cost_kind limit = host_limit(entry, throttled);

	if (found->root.port != LAB_NONE)
		spend_at(entry, COST_HELD, found->root, idle_ps);
	else if (limit)
		spend(entry, (struct cause){ limit, qp->port },
		      (1 - sending_share(entry, entry->qp->port)) * entry->passage.busy_ps);
	else if (found->starved_port != LAB_NONE)
		spend(entry, (struct cause){ COST_CREDITS, found->starved_port }, idle_ps);
	else if (throttled && qp->congestion.controller == CONTROLLER_DCQCN && !qp->counters.cnps)
		spend(entry, (struct cause){ COST_RATE, qp->port }, idle_ps);
	else if (throttled && account->met.port != LAB_NONE)
		spend_at(entry, COST_THROTTLED, account->met, idle_ps);
	else if (throttled)
		spend(entry, (struct cause){ COST_THROTTLED, passage_marker(&entry->passage) },
		      idle_ps);
	else if (sound->added_ps > sound->trip_ps)
		spend(entry, (struct cause){ COST_LINK, sound->delayed_port }, idle_ps);
	else if (account->window_bound || waits_for_window(entry))
		spend(entry, (struct cause){ COST_WINDOW, qp->port }, idle_ps);
	if (queue.port == LAB_NONE) {
		queue = passage_bottleneck(&entry->passage, passage_busiest(&entry->passage));
		/* It had nobody to take turns with, and waited for its own round trips. */
		if (!queue.reason.kind && entry->passage.queues[queue.port].window.flows < 2)
			return;
	}
	/* A job's QPs share their NIC by design: that time is the job's own bytes leaving. */
	if (queue.port == qp->port && !queue.reason.kind &&
	    entry->passage.queues[qp->port].window.job)
		queue.port = LAB_NONE;
	spend_at(entry, COST_SHARING, queue, entry->left_ps);
}

/* A sender that is still throttled owes it to the reason, though that no longer shows. */
static void meet(struct flow_account *account, struct bottleneck congestion)
{
	if (congestion.reason.kind || !account->met.reason.kind || !account->throttled)
		account->met = congestion;
}

static void charge_flow(struct entry *entry, const struct qp_counters *now)
{
	struct flow_account *account = entry->account;
	double busy_ps = entry->left_ps;
	struct hindrance found;
	struct sound_path sound;

	if (!entry->routed) {
		charge_setback(entry, now);
		spend_on_setback(entry, account->recovering ? entry->left_ps : 0);
		return;
	}
	found = passage_hindrance(&entry->passage);
	if (found.congested || found.root.port != LAB_NONE)
		meet(account, found.congested ? found.queue : found.root);
	sound = measure_path(entry);
	charge_setback(entry, now);
	if (entry->left_ps <= 0 && busy_ps > 0)
		return;
	charge_host_time(entry, now->sent_bytes - account->counters.sent_bytes);
	excuse_useful(entry, &sound, now->sent_bytes - account->counters.sent_bytes);
	if (entry->left_ps > 0)
		charge_delay(entry, &found, &sound);
}

static void settle(struct ledger *ledger, const struct window *window, u32 slot, double weight)
{
	const struct dp_qp *qp = tables_qp(window->tables, slot);
	const struct dp_qp *requester = qp_requester(window->tables, qp);
	struct flow_evidence *flow = &window->evidence->flows[slot];
	struct flow_account *account = &flow->account;
	struct qp_counters now = fabric_qp_counters(window->fabric, slot);
	struct entry entry = { ledger,		 qp,
			       requester,	 account,
			       .weight = weight, .left_ps = (double)account->window_busy_ps };
	u64 busy_ps = account->history.busy_ps;

	entry.passage = (struct passage){ window,
					  qp->priority,
					  window->evidence->queues[qp->priority],
					  { qp->nic, qp_receiver(window->lab, qp) } };
	entry.passage.busy_ps = entry.left_ps;
	entry.routed = entry.passage.queues &&
		       path_trace(window->fabric, window->lab, qp, &entry.passage.path);
	now.timeouts = requester->counters.timeouts;
	charge_flow(&entry, &now);
	account->counters = now;
	account->posted_packets = requester->posted_packets;
	account->window_bound = waits_for_window(&entry);
	account->history = requester->history;
	account->history.busy_ps = busy_ps;
	account->throttled = qp_is_busy(requester) && is_throttled(&entry);
}

/* Grows with the share of its time that the flow has lost so far. */
static double urgency(const struct flow_account *account)
{
	u64 before_ps = account->history.busy_ps - account->window_busy_ps;
	double lag = LEAST_LAG + (before_ps ? account->lost_ps / (double)before_ps : 0);

	return lag * lag * lag;
}

static u32 next_busy(const struct window *window, u32 slot)
{
	while ((slot = qp_next_used(window->tables, slot)) &&
	       slot < window->tables->clock->builtin_qps)
		if (window->evidence->flows[slot].account.window_busy_ps)
			return slot;
	return 0;
}

void ledger_charge(struct ledger *ledger, const struct window *window)
{
	const struct flow_evidence *flows = window->evidence->flows;
	double claims_ps = 0;

	ledger->active_ps += window->active_ps;
	for (u32 slot = 0; (slot = next_busy(window, slot));)
		claims_ps +=
			urgency(&flows[slot].account) * (double)flows[slot].account.window_busy_ps;
	for (u32 slot = 0; (slot = next_busy(window, slot));)
		settle(ledger, window, slot,
		       fmin(urgency(&flows[slot].account) * window->active_ps / claims_ps, 1));
}

void ledger_free(struct ledger *ledger)
{
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		free(ledger->costs[priority]);
}
