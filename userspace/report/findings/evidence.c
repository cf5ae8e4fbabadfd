// SPDX-License-Identifier: MIT
#include "report/findings/evidence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "report/findings/path.h"

/* A flow is a victim if others' congestion held it for more than this part of its busy time. */
#define VICTIM_ONE_IN 20
#define SHORT_QUEUE_FRAMES 3

static void read_queue(const struct window *window, u32 port, u32 priority)
{
	const struct dp_tables *tables = window->tables;
	const struct dp_queue *live = tables_queue(tables, port, priority);
	struct queue_evidence *queue = &window->evidence->queues[priority][port];
	u64 paused_ps = queue_paused_ps(tables, port, priority);
	double backlog = queue_backlog_byte_ps(live, tables->clock->now_ps);

	memset(&queue->window, 0, sizeof(queue->window));
	queue->window.next = LAB_NONE;
	queue->window.paused_ps = min_u64(paused_ps - queue->paused_ps, window->length_ps);
	queue->window.busy_ps = tables_port(tables, port)->busy_ps - queue->busy_ps;
	queue->window.backlog = fmax(backlog - queue->backlog, 0);
	queue->window.queued =
		queue->window.backlog >
		(double)window->length_ps * SHORT_QUEUE_FRAMES * window->lab->max_frame_bytes;
	queue->paused_ps = paused_ps;
	queue->busy_ps = tables_port(tables, port)->busy_ps;
	queue->backlog = backlog;
	if (queue->window.queued || queue->window.paused_ps) {
		queue->episode_ps += window->length_ps;
		queue->episode_paused_ps += queue->window.paused_ps;
	} else {
		queue->episode_ps = queue->episode_paused_ps = 0;
		queue->root = LAB_NONE;
	}
}

static void read_priority(const struct window *window, u32 priority)
{
	for (u32 port = 0; port < window->lab->port_count; port++)
		read_queue(window, port, priority);
}

static void read_intakes(const struct window *window)
{
	struct evidence *evidence = window->evidence;

	if (!evidence->intakes)
		evidence->intakes = xcalloc(window->lab->host_count, sizeof(*evidence->intakes));
	for (u32 host = 0; host < window->lab->host_count; host++) {
		const struct dp_nic *nic = tables_nic(window->tables, host);
		struct intake *intake = &evidence->intakes[host];
		u64 busy_ps = nic->buffering ? tables_port(window->tables, nic->host_port)->busy_ps
					     : intake->busy_ps;

		*intake = (struct intake){ busy_ps, busy_ps - intake->busy_ps };
	}
}

static struct queue_evidence *queues_of(const struct window *window, u32 priority)
{
	struct queue_evidence **queues = &window->evidence->queues[priority];

	if (!*queues) {
		*queues = xcalloc(window->lab->port_count, sizeof(**queues));
		for (u32 port = 0; port < window->lab->port_count; port++)
			(*queues)[port].root = LAB_NONE;
		read_priority(window, priority);
	}
	return *queues;
}

/* Keeps the longest held, and of one pair of hosts only the worst flow. */
static void judge_flow(struct evidence *evidence, const struct victim *flow)
{
	struct victim *victims = evidence->victims;
	u32 at = 0;

	if (flow->held_ps <= flow->busy_ps / VICTIM_ONE_IN)
		return;
	evidence->victim_flows++;
	while (at < evidence->victim_count &&
	       memcmp(&victims[at].hosts, &flow->hosts, sizeof(flow->hosts)) != 0)
		at++;
	if (at == MOST_VICTIMS)
		at--;
	if (at == evidence->victim_count)
		evidence->victim_count++;
	else if (victims[at].held_ps >= flow->held_ps)
		return;
	for (; at && victims[at - 1].held_ps < flow->held_ps; at--)
		victims[at] = victims[at - 1];
	victims[at] = *flow;
}

static void lay_path(struct queue_evidence *queues, const struct path *path,
		     const struct flow_evidence *flow)
{
	bool hashed = false;

	for (u32 i = 0; i < path->length; i++) {
		struct queue_evidence *queue = &queues[path->hops[i].port];
		u32 next = i + 1 < path->length ? path->hops[i + 1].port : LAB_NONE;
		u32 *deepest = &queue->window.next;

		if (!queue->window.flows++ && flow->of_job)
			queue->window.job = flow->workload_name;
		else if (queue->window.job != flow->workload_name)
			queue->window.job = NULL;
		if (next != LAB_NONE &&
		    queues[next].window.backlog >
			    (*deepest == LAB_NONE ? 0 : queues[*deepest].window.backlog))
			*deepest = next;
		hashed |= path->hops[i].hashed;
		if (!flow->steady || !hashed || next == LAB_NONE || path->wanders)
			continue;
		if (queue->window.steady_flows < ARRAY_SIZE(queue->window.examples))
			queue->window.examples[queue->window.steady_flows] = flow->victim.hosts;
		queue->window.steady_flows++;
		if (path->hops[i].hashed)
			queue->window.hashed_route = path->hops[i].route;
	}
}

static void read_busy_time(struct window *window, const struct dp_qp *qp,
			   struct flow_account *account)
{
	u64 busy_ps = qp_busy_ps(window->tables, qp);

	account->window_busy_ps = busy_ps - account->history.busy_ps;
	account->history.busy_ps = busy_ps;
	/* A spell ends at the NIC, and the host hears of it later. */
	account->unheard_ps = (double)(qp->history.spells - account->history.spells) *
			      (double)window->lab->nodes[qp->nic].nic.completion_ps;
	window->flow_ps += (double)account->window_busy_ps;
	window->longest_flow_ps = fmax(window->longest_flow_ps, (double)account->window_busy_ps);
	if (qp->oldest_message)
		window->evidence->next_timeout_ps =
			min_u64(window->evidence->next_timeout_ps, qp->timeout_ps);
}

static void meet_flow(const struct window *window, u32 slot, struct flow_evidence *flow)
{
	const struct dp_qp *qp = tables_qp(window->tables, slot);
	struct qp_owner owner = { 0 };

	judge_flow(window->evidence, &flow->victim);
	traffic_qp_owner(window->traffic, slot, &owner);
	*flow = (struct flow_evidence){ .identity = qp_identity(qp),
					.of_job = owner.is_job,
					.workload_name = owner.workload_name,
					.account.met.port = LAB_NONE };
	flow->victim.hosts = qp_users(window->lab, qp);
	flow->victim.priority = qp->priority;
}

static void read_flow(struct window *window, u32 slot)
{
	const struct dp_qp *qp = tables_qp(window->tables, slot);
	struct flow_evidence *flow = &window->evidence->flows[slot];
	const struct dp_qp *requester = qp_requester(window->tables, qp);
	bool busy = qp_is_busy(requester), fresh = flow->identity != qp_identity(qp);
	bool took_part;
	struct path path;

	if (fresh)
		meet_flow(window, slot, flow);
	if (qp->operation == OPERATION_READ) /* its flow is that of the QP which answers it */
		return;
	read_busy_time(window, requester, &flow->account);
	took_part = busy || fresh || flow->was_busy || flow->account.window_busy_ps;
	flow->steady = busy && flow->was_busy;
	flow->was_busy = busy;
	window->evidence->busy_flows += busy;
	window->evidence->flow_count++;
	if (took_part && !window->after_silence)
		flow->victim.busy_ps += window->length_ps;
	if (took_part && path_trace(window->fabric, window->lab, qp, &path))
		lay_path(queues_of(window, qp->priority), &path, flow);
}

/* A host that takes all that comes holds nobody back, though its link may lack credit. */
static u32 host_as_root(const struct window *window, u32 port)
{
	u32 host = window->lab->ports[port].node;
	const struct dp_nic *nic = tables_nic(window->tables, host);

	return tables_port(window->tables, port)->credit_mask && !nic->real && !nic->buffering
		       ? LAB_NONE
		       : port;
}

/* Follows a pause downstream to the first queue that is free to send. A deadlock has none. */
static u32 find_root(const struct window *window, const struct queue_evidence *queues, u32 port)
{
	const struct lab *lab = window->lab;

	for (u32 hops = 0; hops < MAX_HOPS; hops++) {
		if (lab_is_host(lab, lab_peer_node(lab, port)))
			return host_as_root(window, lab->ports[port].peer);
		port = queues[port].window.next;
		if (port == LAB_NONE || !queue_is_held(&queues[port]))
			return port;
		if (!queues[port].window.paused_ps)
			return queues[port].root;
	}
	return LAB_NONE;
}

/* With more roots than slots, the least gives way, so the times are lower bounds. */
static void add_blame(struct queue_evidence *queue, u32 via)
{
	struct blame *slot = queue->blames;

	for (struct blame *blame = slot; blame < queue->blames + BLAME_SLOTS; blame++) {
		if (blame->paused_ps && blame->root == queue->root) {
			blame->paused_ps += queue->window.paused_ps;
			return;
		}
		if (blame->paused_ps < slot->paused_ps)
			slot = blame;
	}
	*slot = (struct blame){ queue->root, via, queue->window.paused_ps };
}

static u32 emptier(const struct window *window, const struct queue_evidence *queues, u32 port,
		   u32 spare, u32 other)
{
	return tables_port(window->tables, other)->up &&
			       queues[other].window.busy_ps < queues[port].window.busy_ps &&
			       (spare == LAB_NONE ||
				queues[other].window.flows < queues[spare].window.flows)
		       ? other
		       : spare;
}

/* The emptiest other port of the route; or, on the way down, from this tier to the same switch. */
static u32 find_spare(const struct window *window, const struct queue_evidence *queues, u32 port)
{
	const struct lab *lab = window->lab;
	const struct dp_route *route = queues[port].window.hashed_route;
	const struct lab_node *below = &lab->nodes[lab_peer_node(lab, port)];
	enum tier tier = lab->nodes[lab->ports[port].node].tier;
	u32 spare = LAB_NONE;

	for (u32 i = 0; route && i < route->path_count; i++)
		spare = emptier(window, queues, port, spare,
				window->tables->paths[route->first + i].port);
	for (u32 i = 0; !route && below->tier < tier && i < below->port_count; i++)
		if (lab->nodes[lab_peer_node(lab, below->first_port + i)].tier == tier)
			spare = emptier(window, queues, port, spare,
					lab->ports[below->first_port + i].peer);
	return spare;
}

static void look_for_collision(const struct window *window, struct queue_evidence *queues, u32 port)
{
	struct queue_evidence *queue = &queues[port];
	struct collision *collision = &queue->collision;
	u32 spare = find_spare(window, queues, port), flows = queue->window.steady_flows;

	if (spare == LAB_NONE || queues[spare].window.flows + 2 > flows)
		return;
	queue->window.collision_share =
		1 - ceil((flows + queues[spare].window.flows) / 2.0) / flows;
	if (queue_is_congested(queue))
		collision->backlog += queue->window.backlog;
	if (flows <= collision->flows)
		return;
	collision->flows = flows;
	collision->spare_port = spare;
	collision->spare_flows = queues[spare].window.flows;
	memcpy(collision->examples, queue->window.examples, sizeof(collision->examples));
}

static void weigh_backlog(struct window *window, u32 priority, u32 port)
{
	struct queue_evidence *queues = window->evidence->queues[priority], *queue = &queues[port];
	u32 *worst = &window->worst_inner[priority];
	bool full = (double)queue->window.busy_ps >= FULL_SHARE * (double)window->length_ps;

	if (!full && !queue_is_congested(queue))
		return;
	if (queue->window.steady_flows > 1)
		look_for_collision(window, queues, port);
	queue->most_sharing = max_u64(queue->most_sharing, queue->window.flows);
	if (!queue_is_congested(queue))
		return;
	queue->own_backlog += queue->window.backlog;
	queue->most_flows = max_u64(queue->most_flows, queue->window.flows);
	if (port_is_inner(window->lab, port) &&
	    (*worst == LAB_NONE ||
	     window_wait_ps(window, queues, port) > window_wait_ps(window, queues, *worst)))
		*worst = port;
}

static bool weigh_queues(struct window *window, u32 priority)
{
	struct queue_evidence *queues = window->evidence->queues[priority];
	bool any_blamed = false;

	window->worst_inner[priority] = LAB_NONE;
	for (u32 port = 0; port < window->lab->port_count; port++) {
		struct queue_evidence *queue = &queues[port];

		weigh_backlog(window, priority, port);
		if (!queue->window.paused_ps)
			continue;
		queue->root = find_root(window, queues, port);
		if (queue->root == LAB_NONE)
			continue;
		any_blamed = true;
		queues[queue->root].caused_ps += (double)queue->window.paused_ps;
		add_blame(queue, queue->window.next == LAB_NONE ? queue->root : queue->window.next);
	}
	return any_blamed;
}

static bool may_cross(const struct lab *lab, const struct path *path, u32 root)
{
	u32 receiver = lab_peer_node(lab, path->hops[path->length - 1].port);

	if (lab_is_host(lab, lab->ports[root].node))
		return lab->ports[root].node == receiver;
	return path_crosses(path, root) ||
	       (path->wanders && !lab_is_host(lab, lab_peer_node(lab, root)));
}

/*
 * The last port on a path that belongs to a pause tree, where the flow parts from the culprits. A
 * flow that meets congestion on its own way is no innocent, whoever else pauses it, and has none.
 */
static u32 parting_port(const struct lab *lab, const struct queue_evidence *queues,
			const struct path *path)
{
	u32 last = LAB_NONE;

	for (u32 i = 0; i < path->length; i++) {
		const struct queue_evidence *queue = &queues[path->hops[i].port];

		if (queue_is_congested(queue) ||
		    (queue->root != LAB_NONE && may_cross(lab, path, queue->root)))
			return LAB_NONE;
		if (queue->root != LAB_NONE)
			last = path->hops[i].port;
	}
	return last;
}

static void weigh_flow(const struct window *window, u32 slot)
{
	const struct dp_qp *qp = tables_qp(window->tables, slot);
	const struct queue_evidence *queues = window->evidence->queues[qp->priority];
	struct flow_evidence *flow = &window->evidence->flows[slot];
	struct path path;
	u64 paused_ps;
	u32 port;

	if (!flow->steady || !path_trace(window->fabric, window->lab, qp, &path))
		return;
	port = parting_port(window->lab, queues, &path);
	if (port == LAB_NONE || !queues[port].window.paused_ps)
		return;
	paused_ps = queues[port].window.paused_ps;
	flow->victim.held_ps += paused_ps;
	/* Boyer and Moore's vote finds the root that accounts for most of the time, if one does. */
	if (flow->root_lead_ps && flow->victim.root == queues[port].root) {
		flow->root_lead_ps += paused_ps;
	} else if (flow->root_lead_ps >= paused_ps) {
		flow->root_lead_ps -= paused_ps;
	} else {
		flow->root_lead_ps = paused_ps - flow->root_lead_ps;
		flow->victim.root = queues[port].root;
		flow->victim.paused_port = port;
	}
}

static struct window window_until_now(struct evidence *evidence, const struct agent *agent)
{
	return (struct window){ .evidence = evidence,
				.fabric = agent->fabric,
				.tables = agent->fabric->tables,
				.traffic = agent->traffic,
				.lab = agent->lab,
				.links = &evidence->links,
				.start_ps = evidence->until_ps,
				.length_ps = agent_now_ps(agent) - evidence->until_ps,
				.after_silence = !evidence->busy_flows };
}

void evidence_gather(struct evidence *evidence, const struct agent *agent)
{
	struct window window = window_until_now(evidence, agent);
	const struct dp_tables *tables = window.tables;
	bool any_blamed = false;

	if (!window.length_ps)
		return;
	read_intakes(&window);
	if (!evidence->flows)
		evidence->flows = xcalloc(tables->sizes.qps, sizeof(*evidence->flows));
	evidence->until_ps += window.length_ps;
	evidence->busy_flows = evidence->flow_count = 0;
	evidence->next_timeout_ps = NEVER_PS;
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (evidence->queues[priority])
			read_priority(&window, priority);
	for (u32 slot = 0; (slot = qp_next_used(tables, slot));)
		read_flow(&window, slot);
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (evidence->queues[priority])
			any_blamed |= weigh_queues(&window, priority);
	for (u32 slot = 0; any_blamed && (slot = qp_next_used(tables, slot));)
		weigh_flow(&window, slot);
	/* Flows that ended before the window did are taken to have run side by side. */
	window.active_ps = evidence->busy_flows ? fmin(window.flow_ps, (double)window.length_ps)
						: window.longest_flow_ps;
	ledger_charge(&evidence->ledger, &window);
}

void evidence_note_failure(struct evidence *evidence, const struct agent *agent,
			   const struct report *report)
{
	const struct dp_qp *qp = tables_qp(agent->fabric->tables, report->qp);
	const struct nic_settings *nic = &agent->lab->nodes[qp->nic].nic;
	struct window window = window_until_now(evidence, agent);
	u32 slot = qp->operation == OPERATION_READ ? qp->responses : report->qp;
	const struct dp_qp *sender = tables_qp(window.tables, slot);
	const struct flow_evidence *flow = evidence->flows ? &evidence->flows[slot] : NULL;
	bool known = flow && flow->identity == qp_identity(sender);
	bool lost = qp->history.lost_frames &&
		    (report->time_ps - qp->history.loss_ps) / (nic->retries + 2) <= nic->timeout_ps;

	if (evidence->failures++)
		return;
	evidence->first_failure = (struct failure){
		.hosts = qp_users(agent->lab, sender),
		.workload_name = known ? flow->workload_name : NULL,
		.priority = qp->priority,
		.retries = nic->retries,
		.at_ps = report->time_ps,
		.timeout_ps = nic->timeout_ps,
		.cause = lost ? ledger_blame_drop(&window, qp)
			      : (struct cause){ COST_SPURIOUS, qp->port },
		.loss_reason = qp->history.loss_reason,
		.met = known ? flow->account.met : (struct bottleneck){ LAB_NONE },
	};
}

void evidence_close(struct evidence *evidence, const struct fabric *fabric)
{
	for (u32 slot = 0; evidence->flows && (slot = qp_next_used(fabric->tables, slot));)
		judge_flow(evidence, &evidence->flows[slot].victim);
}

void evidence_free(struct evidence *evidence)
{
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		free(evidence->queues[priority]);
	free(evidence->flows);
	free(evidence->intakes);
	links_free(&evidence->links);
	ledger_free(&evidence->ledger);
}
