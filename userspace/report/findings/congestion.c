// SPDX-License-Identifier: MIT
/* Where congestion began, how far its pauses spread, and whom they hurt. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"
#include "report/findings/advice.h"
#include "report/findings/path.h"

#define MOST_ROOTS 3
/* A further root is named only if it weighs this much of the first. */
#define NOTABLE_SHARE 0.25
/* A queue that has neither marked, dropped nor paused is congested from this depth. */
#define DEEP_QUEUE_FRAMES 16
#define MOST_BRANCHES 64

struct candidate {
	struct place place;
	double weight;
};

static double pauses_caused(const struct inquiry *inquiry, struct place place)
{
	const struct queue_evidence *evidence = inquiry_evidence(inquiry, place);

	return evidence ? (double)evidence->caused_ps : 0;
}

/* What flows lost at a port for no reason but the traffic; or at a host, for its being slow. */
static double held_ps(const struct inquiry *inquiry, struct place place)
{
	return inquiry_at_host(inquiry, place.port) ? inquiry_cost(inquiry, COST_RECEIVER, place).ps
						    : inquiry_own_ps(inquiry, COST_HELD, place);
}

static double sharing_ps(const struct inquiry *inquiry, struct place place)
{
	return inquiry_at_host(inquiry, place.port) && !held_ps(inquiry, place)
		       ? 0
		       : inquiry_own_ps(inquiry, COST_SHARING, place);
}

/* A port that takes much of the run is a root, though its senders kept its queue short. */
static double time_taken(const struct inquiry *inquiry, struct place place)
{
	const struct queue_evidence *evidence = inquiry_evidence(inquiry, place);
	bool shared = evidence && evidence->most_sharing > 1;

	return held_ps(inquiry, place) + (shared ? sharing_ps(inquiry, place) : 0);
}

static double own_drops(const struct inquiry *inquiry, struct place place)
{
	return inquiry_at_host(inquiry, place.port)
		       ? 0
		       : (double)(inquiry_queue(inquiry, place)->limit_drops +
				  inquiry_queue(inquiry, place)->trimmed);
}

static double own_backlog(const struct inquiry *inquiry, struct place place)
{
	const struct queue_evidence *evidence = inquiry_evidence(inquiry, place);
	const struct dp_queue *queue = inquiry_queue(inquiry, place);

	if (!evidence || inquiry_at_host(inquiry, place.port))
		return 0;
	if (!queue->marked &&
	    queue->watermark.peak_bytes < DEEP_QUEUE_FRAMES * inquiry->lab->max_frame_bytes)
		return 0;
	/* In a deadlock every queue is deep, and none of them is to blame. */
	if (!evidence->own_backlog && evidence->paused_ps)
		return 0;
	return evidence->paused_ps ? evidence->own_backlog : evidence->backlog;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return (int)class_index(a->place.port, a->place.priority) -
	       (int)class_index(b->place.port, b->place.priority);
}

static void describe_host_root(struct inquiry *inquiry, struct place place)
{
	const char *host = inquiry_node_name(inquiry, place.port);
	const struct dp_group *group = inquiry_group(inquiry, place);
	const struct nic_settings *nic = &inquiry_node(inquiry, place.port)->nic;
	bool storm = group->tx_pfc_frames && !group->xoffs;
	json_t *finding = finding_at(inquiry, "root_congestion", place);

	json_set_text(finding, "cause", storm ? "pause_storm" : "slow_receiver");
	json_set_text(finding, "towards", host);
	if (storm)
		finding_say(finding,
			    "The pauses began at %s: the NIC of %s sent them though its buffer "
			    "was never full, which is a pause storm.",
			    inquiry_port_name(inquiry, place.port), host);
	else
		finding_say(
			finding,
			"Congestion began at %s: %s took frames more slowly than they came%s%s.",
			inquiry_port_name(inquiry, place.port), host,
			nic->pcie_bps && nic->pcie_bps < nic->receive_rate_bps
				? ", as its bus (`nic.pcie`) carries no more"
				: "",
			group->xoffs ? ", so its NIC held the switch back" : "");
	if (storm)
		finding_offers(inquiry, remedy_watchdog);
}

static void describe_switch_root(struct inquiry *inquiry, struct place place)
{
	const char *towards = inquiry_peer_name(inquiry, place.port);
	const struct queue_evidence *evidence = inquiry_evidence(inquiry, place);
	const struct dp_queue *queue = inquiry_queue(inquiry, place);
	json_t *finding = finding_at(inquiry, "root_congestion", place);
	u32 flows = evidence ? evidence->most_flows ?: evidence->most_sharing : 0;

	json_set_text(finding, "cause", "queue");
	json_set_text(finding, "towards", towards);
	/* Under multipath a flow's known path is one of many, so only a host's link has a count. */
	if (lab_has_multipath(inquiry->lab) &&
	    !lab_is_host(inquiry->lab, lab_peer_node(inquiry->lab, place.port)))
		flows = 0;
	json_set_count_if(finding, "flows", flows, flows);
	json_set_count(finding, "peak_queue_bytes", queue->watermark.peak_bytes);
	json_set_count(finding, "drops", queue->limit_drops);
	finding_say(finding, "Congestion arose at %s, towards %s: ",

		    inquiry_port_name(inquiry, place.port), towards);
	if (flows > 1)
		finding_say(finding, "%u flows met there, and ", flows);
	finding_say(finding, "its priority %u queue reached %s", place.priority,
		    format_bytes(queue->watermark.peak_bytes).text);
	if (queue->limit_drops)
		finding_say(finding, " and dropped %llu frame%s", queue->limit_drops,
			    plural(queue->limit_drops));
	finding_say(finding, ".");
	finding_offers(inquiry, remedy_ecn);
}

static const struct blame *blame_on(const struct queue_evidence *queue, u32 root)
{
	for (u32 i = 0; i < BLAME_SLOTS; i++)
		if (queue->blames[i].paused_ps && queue->blames[i].root == root)
			return &queue->blames[i];
	return NULL;
}

static u32 hops_from_root(const struct queue_evidence *queues, u32 port, u32 root)
{
	const struct blame *blame;
	u32 hops = 0;

	for (; hops < MAX_HOPS && port != root && (blame = blame_on(&queues[port], root)); hops++)
		port = blame->via;
	return hops;
}

static json_t *list_branches(const struct inquiry *inquiry, struct place root,
			     const struct candidate *paused, u32 count)
{
	const struct queue_evidence *queues = inquiry->evidence->queues[root.priority];
	json_t *list = json_array();

	for (u32 i = 0; i < count && i < MOST_BRANCHES; i++) {
		const struct blame *blame = blame_on(&queues[paused[i].place.port], root.port);
		json_t *branch = json_append_object(list);

		json_set_text(branch, "port", inquiry_port_name(inquiry, paused[i].place.port));
		json_set_text(branch, "via", inquiry_port_name(inquiry, blame->via));
		json_set_count(branch, "paused_ns", (u64)paused[i].weight / PS_PER_NS);
	}
	return list;
}

/* Windows go on while the last frames drain, but the result's times end with the traffic. */
static double time_blamed_ps(const struct inquiry *inquiry, struct place at,
			     const struct blame *blame)
{
	const json_t *port = json_array_get(json_object_get(inquiry->result, "ports"), at.port);
	u64 paused_ps = blame->paused_ps;
	json_t *class;
	size_t i;

	json_array_foreach(json_object_get(port, "classes"), i, class)
		if (json_get_count(class, "priority") == at.priority)
			paused_ps =
				min_u64(paused_ps, json_get_count(class, "paused_ns") * PS_PER_NS);
	return (double)paused_ps;
}

static void describe_tree(struct inquiry *inquiry, struct place root)
{
	const struct queue_evidence *queues = inquiry->evidence->queues[root.priority];
	CLEANUP(freep) struct candidate *paused = NULL;
	u32 count = 0, hosts = 0, depth = 0;
	json_t *finding;

	for (u32 port = 0; queues && port < inquiry->lab->port_count; port++) {
		const struct blame *blame = blame_on(&queues[port], root.port);
		struct place at = { port, root.priority };

		if (!blame)
			continue;
		*ARRAY_APPEND(paused, count) =
			(struct candidate){ at, time_blamed_ps(inquiry, at, blame) };
		hosts += inquiry_at_host(inquiry, port);
		depth = max_u64(depth, hops_from_root(queues, port, root.port));
	}
	if (!count)
		return;
	qsort(paused, count, sizeof(*paused), heaviest_first);
	finding = finding_at(inquiry, "pause_tree", root);
	json_set_count(finding, "depth", depth);
	json_set_count(finding, "hosts", hosts);
	json_set_count(finding, "switch_ports", count - hosts);
	finding_say(finding, "From %s, %s spread %u hop%s upstream and stopped ",
		    inquiry_port_name(inquiry, root.port),
		    inquiry->tables->ports[paused->place.port].credit_mask ? "the want of credit"
									   : "pauses",
		    depth, plural(depth));
	if (count > hosts)
		finding_say(finding, "%u switch port%s%s", count - hosts, plural(count - hosts),
			    hosts ? " and " : "");
	if (hosts)
		finding_say(finding, "%u host%s", hosts, plural(hosts));
	finding_say(finding, ". %s stood still %sfor at least %s.",
		    inquiry_port_name(inquiry, paused->place.port), count > 1 ? "longest, " : "",
		    format_time((u64)paused->weight).text);
	json_object_set_new(finding, "ports", list_branches(inquiry, root, paused, count));
}

static bool is_named(const struct candidate *roots, u32 count, struct place place)
{
	for (u32 i = 0; i < count; i++)
		if (roots[i].place.port == place.port && roots[i].place.priority == place.priority)
			return true;
	return false;
}

/* Gives the number that are at least NOTABLE_SHARE of the heaviest. */
static u32 rank_roots(const struct inquiry *inquiry, struct candidate **roots,
		      double (*measure)(const struct inquiry *inquiry, struct place place))
{
	u32 count = 0, notable = 0;

	FOR_EACH_PLACE(place, inquiry) {
		double weight = measure(inquiry, place);

		if (weight > 0)
			*ARRAY_APPEND(*roots, count) = (struct candidate){ place, weight };
	}
	if (count)
		qsort(*roots, count, sizeof(**roots), heaviest_first);
	while (notable < count && (*roots)[notable].weight >= NOTABLE_SHARE * (*roots)->weight)
		notable++;
	return notable;
}

/* It answers for the time lost at the `count` ports from `root` on. */
static void describe_root(struct inquiry *inquiry, const struct candidate *root, u32 count,
			  u32 others)
{
	double cost_ps = 0, turns_ps = 0;
	json_t *finding;

	if (inquiry_at_host(inquiry, root->place.port))
		describe_host_root(inquiry, root->place);
	else
		describe_switch_root(inquiry, root->place);
	finding = inquiry->findings[inquiry->finding_count - 1].entry;
	if (!inquiry->has_root) {
		json_set_count(finding, "others", others);
		inquiry->root = root->place;
	}
	inquiry->has_root = true;
	if (count > 1)
		finding_say(finding, " %u other port%s at least a quarter as bad.", count - 1,
			    count > 2 ? "s were" : " was");
	for (u32 i = 0; i < count; i++) {
		cost_ps += held_ps(inquiry, root[i].place);
		turns_ps += sharing_ps(inquiry, root[i].place);
	}
	finding_costs(inquiry, cost_ps, turns_ps);
	/* Once pauses form a cycle they have no root, and a tree's times would mislead. */
	if (!json_has(inquiry->result, "deadlock"))
		describe_tree(inquiry, root->place);
}

static double unnamed_receiver_ps(const struct inquiry *inquiry, struct place place)
{
	for (u32 i = 0; inquiry_at_host(inquiry, place.port) && i < inquiry->finding_count; i++)
		if (inquiry->findings[i].place.port == place.port &&
		    json_has(inquiry->findings[i].entry, "towards"))
			return 0;
	return inquiry_cost(inquiry, COST_RECEIVER, place).ps;
}

/* One whose buffer takes the whole message slows its flows without ever pausing them. */
static void explain_slow_receivers(struct inquiry *inquiry)
{
	CLEANUP(freep) struct candidate *hosts = NULL;
	struct place costliest;
	struct cost cost = inquiry_total_cost(inquiry, COST_RECEIVER, &costliest);
	u32 count = rank_roots(inquiry, &hosts, unnamed_receiver_ps);

	if (inquiry_reaches(inquiry, cost.ps, SLIGHT_SHARE) &&
	    unnamed_receiver_ps(inquiry, costliest))
		describe_root(inquiry, hosts, count, count - 1);
}

/*
 * Pauses matter most, because they spread; then losses; then mere waiting. A port that shows none
 * of these, or little, is named too if it took more of the run than all that do.
 */
void explain_roots(struct inquiry *inquiry)
{
	CLEANUP(freep) struct candidate *roots = NULL, *dearest = NULL;
	u32 count = rank_roots(inquiry, &roots, pauses_caused)
			    ?: rank_roots(inquiry, &roots, own_drops)
			    ?: rank_roots(inquiry, &roots, own_backlog);
	u32 dear = rank_roots(inquiry, &dearest, time_taken);
	double named_ps = 0, dear_ps = 0;

	/* Among many alike, one stands for all. */
	for (u32 i = 0; i < (count > MOST_ROOTS ? 1 : count); i++)
		describe_root(inquiry, &roots[i], count > MOST_ROOTS ? count : 1, count - 1);
	for (u32 i = 0; i < count; i++)
		named_ps += time_taken(inquiry, roots[i].place);
	for (u32 i = 0; i < dear; i++)
		dear_ps += dearest[i].weight;
	if (dear && !is_named(roots, count, dearest->place) && dearest->weight > named_ps &&
	    inquiry_reaches(inquiry, dear_ps, NOTABLE_SHARE))
		describe_root(inquiry, dearest, dear > MOST_ROOTS ? dear : 1, dear - 1);
	explain_slow_receivers(inquiry);
}

void explain_victims(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	u64 unnamed = evidence->victim_flows - evidence->victim_count;

	for (u32 i = 0; i < evidence->victim_count; i++) {
		const struct victim *victim = &evidence->victims[i];
		const char *from = inquiry->lab->nodes[victim->hosts.from].name;
		const char *to = inquiry->lab->nodes[victim->hosts.to].name;
		const char *root = inquiry_port_name(inquiry, victim->root);
		const char *paused = inquiry_port_name(inquiry, victim->paused_port);
		json_t *finding = finding_new(inquiry, "victim");

		json_set_text(finding, "from", from);
		json_set_text(finding, "to", to);
		json_set_count(finding, "priority", victim->priority);
		json_set_text(finding, "root", root);
		json_set_text(finding, "paused_at", paused);
		json_set_count(finding, "held_ns", victim->held_ps / PS_PER_NS);
		finding_say(finding,
			    "The flow from %s to %s is a victim: it does not cross %s, but shares "
			    "%s with flows that do, and was held there for at least %s, "
			    "%.0f%% of its time.",
			    from, to, root, paused, format_time(victim->held_ps).text,
			    100.0 * (double)victim->held_ps / (double)victim->busy_ps);
		if (i + 1 < evidence->victim_count || !unnamed)
			continue;
		json_set_count(finding, "others", unnamed);
		finding_say(finding, " Other victims: %llu flow%s.", unnamed, plural(unnamed));
	}
}

static double collision_backlog(const struct inquiry *inquiry, struct place place)
{
	return own_backlog(inquiry, place) > 0 || pauses_caused(inquiry, place) > 0
		       ? inquiry_evidence(inquiry, place)->collision.backlog
		       : 0;
}

static double collision_cost(const struct inquiry *inquiry, struct place place)
{
	return inquiry_cost(inquiry, COST_COLLISION, place).ps;
}

void explain_collision(struct inquiry *inquiry)
{
	const struct lab_node *nodes = inquiry->lab->nodes;
	const struct collision *collision;
	struct place place;
	struct cost cost = inquiry_total_cost(inquiry, COST_COLLISION, &place);
	json_t *finding;
	u32 ports = 0;

	if (!inquiry_reaches(inquiry, cost.ps, NOTABLE_SHARE / 2) &&
	    !inquiry_find(inquiry, collision_backlog, &place))
		return;
	collision = &inquiry_evidence(inquiry, place)->collision;
	for (u32 port = 0; port < inquiry->lab->port_count; port++) {
		struct place at = { port, place.priority };

		ports += collision_backlog(inquiry, at) > 0 || collision_cost(inquiry, at) > 0;
	}
	finding = finding_at(inquiry, "hash_collision", place);
	json_set_count(finding, "flows", collision->flows);
	json_set_text(finding, "spare_port", inquiry_port_name(inquiry, collision->spare_port));
	json_set_count(finding, "spare_flows", collision->spare_flows);
	json_set_count(finding, "others", ports - 1);
	finding_say(finding, "ECMP hashed %u flows onto %s (%s%s to %s", collision->flows,
		    inquiry_port_name(inquiry, place.port),
		    collision->flows > 2 ? "among them " : "",
		    nodes[collision->examples[0].from].name, nodes[collision->examples[0].to].name);
	if (collision->examples[0].from == collision->examples[1].from &&
	    collision->examples[0].to == collision->examples[1].to)
		finding_say(finding, " twice");
	else
		finding_say(finding, " and %s to %s", nodes[collision->examples[1].from].name,
			    nodes[collision->examples[1].to].name);
	finding_say(finding, "), where they queued, while %s, an equal path, carried %u.",
		    inquiry_port_name(inquiry, collision->spare_port), collision->spare_flows);
	if (ports > 1)
		finding_say(finding, " Flows collided at %u other port%s too.", ports - 1,
			    plural(ports - 1));
	finding_costs(inquiry, cost.ps, 0);
	finding_offers(inquiry, remedy_spraying);
}
