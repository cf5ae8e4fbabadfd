// SPDX-License-Identifier: MIT
/* Who works for a call, and who hands slices to whom: rings, trees and sends. */
#include <math.h>

#include "base/memory.h"
#include "model/nccl/execution.h"

/* One of the parts of a call that run side by side. */
struct lane {
	struct execution *execution;
	const struct group *group;
	u32 number;
	u64 bytes;
};

/* A server's workers at the ends of its own chains, where a tree joins it to other servers. */
struct head {
	struct worker *up, *down;
};

static struct worker *add_worker(const struct lane *lane, const struct server *server, u32 host)
{
	struct execution *execution = lane->execution;
	struct worker *worker = &execution->workers[execution->worker_count++];

	*worker = (struct worker){
		.execution = execution, .server = server, .host = host, .bytes = lane->bytes
	};
	return worker;
}

static void join(const struct lane *lane, struct worker *from, struct worker *to)
{
	struct execution *execution = lane->execution;
	struct pipe *pipe = &execution->pipes[execution->pipe_count++];

	pipe->from = from;
	pipe->to = to;
	pipe->slices = worker_slices(from, max_u64(execution->steps - 1, 1));
	from->out[from->outs++] = to->in[to->ins++] = pipe;
	if (!same_server(lane->group->lab, from->host, to->host))
		pipe->wire = stream_wire(execution->stream, from->host, to->host, lane->number);
}

/* The server's `nth` GPU, counted from the one at the lane's NIC. */
static u32 host_on_lane(const struct lane *lane, const struct server *server, u32 nth)
{
	u32 first = lane->group->server_count > 1 ? server->heads[lane->number % server->head_count]
						  : lane->number;

	return server->hosts[(first + nth) % server->count];
}

/*
 * A ring enters each server at the lane's NIC, and with PXN leaves by it too. Without, it leaves by
 * its last GPU's own NIC, so every other server is passed backwards to keep to the rails.
 */
static void lay_ring(const struct lane *lane)
{
	const struct group *group = lane->group;
	const struct call *call = lane->execution->call;
	struct worker *ring = &lane->execution->workers[lane->execution->worker_count];

	for (u32 s = 0; s < group->server_count; s++) {
		const struct server *server = &group->servers[s];
		bool backwards = s % 2 && !group->lab->nccl.pxn;

		for (u32 i = 0; i < server->count; i++)
			add_worker(
				lane, server,
				host_on_lane(lane, server, backwards ? server->count - 1 - i : i));
	}
	for (u32 i = 0; i < group->ranks.count; i++) {
		struct worker *next = &ring[(i + 1) % group->ranks.count];

		if (call->kind != COLLECTIVE_BROADCAST ||
		    next->host != group->ranks.nodes[call->from])
			join(lane, &ring[i], next);
	}
}

/* Inside a server, a tree is a chain. */
static struct head lay_chain(const struct lane *lane, const struct server *server)
{
	struct head head = { 0 };

	for (u32 i = server->count; i--;) {
		u32 host = host_on_lane(lane, server, i);
		struct head above = { add_worker(lane, server, host),
				      add_worker(lane, server, host) };

		if (head.up) {
			join(lane, head.up, above.up);
			join(lane, above.down, head.down);
		}
		head = above;
	}
	return head;
}

/* One worker stands for all GPUs' copies into the switch's buffers, and one for those out. */
static struct head lay_nvls(const struct lane *lane, const struct server *server)
{
	u32 host = host_on_lane(lane, server, 0);
	struct head head = { add_worker(lane, server, host), add_worker(lane, server, host) };

	head.up->reach = REACH_REDUCE;
	head.down->reach = REACH_MULTICAST;
	join(lane, add_worker(lane, server, host), head.up);
	join(lane, head.down, add_worker(lane, server, host));
	return head;
}

/* In this binary tree the odd places are leaves, and place 0 is the root, with one child. */
static u32 parent_place(u32 place, u32 count)
{
	u32 height = place & -place;

	return place & 2 * height || place + height >= count ? place - height : place + height;
}

/* In the second tree the first one's leaves do the work, which evens out the NICs' load. */
static u32 server_at(u32 place, u32 count, bool second)
{
	if (!second)
		return place;
	return count % 2 ? (place + 1) % count : count - 1 - place;
}

static void lay_tree(const struct lane *lane)
{
	const struct group *group = lane->group;
	u32 count = group->server_count;
	bool second = lane->number / group->nics % 2;
	CLEANUP(freep) struct head *heads = xcalloc(count, sizeof(*heads));

	for (u32 place = 0; place < count; place++) {
		const struct server *server = &group->servers[server_at(place, count, second)];

		heads[place] = lane->execution->plan.algorithm == ALGORITHM_NVLS
				       ? lay_nvls(lane, server)
				       : lay_chain(lane, server);
	}
	join(lane, heads[0].up, heads[0].down);
	for (u32 place = 1; place < count; place++) {
		join(lane, heads[place].up, heads[parent_place(place, count)].up);
		join(lane, heads[parent_place(place, count)].down, heads[place].down);
	}
}

static void lay_send(const struct lane *lane, u32 from, u32 to)
{
	const u32 *hosts = lane->group->ranks.nodes;
	struct worker *sender = add_worker(lane, NULL, hosts[from]);

	sender->lane_workers = 2;
	join(lane, sender, add_worker(lane, NULL, hosts[to]));
}

static void lay_sends(const struct lane *lane)
{
	const struct call *call = lane->execution->call;
	u32 ranks = lane->group->ranks.count;
	u32 peers = call->kind == COLLECTIVE_ALL_TO_ALL ? ranks - 1 : 1;

	if (call->kind == COLLECTIVE_SEND)
		lay_send(lane, call->from, call->to);
	else if (call->kind == COLLECTIVE_GATHER)
		for (u32 distance = 1; distance < ranks; distance++)
			lay_send(lane, (call->to + distance) % ranks, call->to);
	else
		for (u32 distance = 1; distance <= peers; distance++)
			for (u32 rank = 0; rank < ranks; rank++)
				lay_send(lane, rank, (rank + distance) % ranks);
}

static u64 sends_of(const struct group *group, enum collective_kind kind)
{
	u64 ranks = group->ranks.count;

	if (kind == COLLECTIVE_ALL_TO_ALL)
		return ranks * (ranks - 1);
	return kind == COLLECTIVE_SEND ? 1 : ranks;
}

u64 layout_most_wires(const struct group *group, enum collective_kind kind,
		      enum nccl_algorithm algorithm)
{
	u64 wires =
		algorithm == ALGORITHM_RING ? group->server_count : 2 * (group->server_count - 1);

	if (algorithm == ALGORITHM_DIRECT)
		wires = sends_of(group, kind);
	return group->server_count > 1 ? wires * plan_most_lanes(group, kind, algorithm) : 0;
}

static u64 workers_on_a_lane(const struct execution *execution)
{
	const struct group *group = execution->group;

	switch (execution->plan.algorithm) {
	case ALGORITHM_RING:
		return group->ranks.count;
	case ALGORITHM_TREE:
		return 2ULL * group->ranks.count;
	case ALGORITHM_NVLS:
		return 4ULL * group->server_count;
	default:
		return 2 * sends_of(group, execution->call->kind);
	}
}

/* A ring leaves out steps sooner than bytes, so that its slices keep their size. */
static u64 take_share(struct execution *execution, u64 bytes, double share)
{
	u32 sends = execution->steps - 1, kept = (u32)ceil(sends * share);

	if (sends) {
		execution->steps = kept + 1;
		share *= (double)sends / kept;
	}
	return (u64)ceil((double)bytes * share);
}

void execution_lay_out(struct execution *execution, double share)
{
	const struct plan *plan = &execution->plan;
	enum collective_kind kind = execution->call->kind;
	u32 ranks = execution->group->ranks.count;
	bool goes_round = plan->algorithm == ALGORITHM_RING && kind != COLLECTIVE_BROADCAST;
	u64 bytes = execution->call->bytes, room = workers_on_a_lane(execution) * plan->lanes;

	execution->steps = !goes_round ? 1 : kind == COLLECTIVE_ALL_REDUCE ? 2 * ranks - 1 : ranks;
	if (goes_round || sends_parts(kind))
		bytes = (bytes + ranks - 1) / ranks;
	if (share < 1)
		bytes = take_share(execution, bytes, share);
	execution->workers = xcalloc(room, sizeof(*execution->workers));
	execution->pipes = xcalloc(room, sizeof(*execution->pipes));
	for (u32 i = 0; i < plan->lanes && i < bytes; i++) {
		struct lane lane = { execution, execution->group, i,
				     bytes / plan->lanes + (i < bytes % plan->lanes) };
		struct worker *first = &execution->workers[execution->worker_count];

		if (plan->algorithm == ALGORITHM_RING)
			lay_ring(&lane);
		else if (plan->algorithm == ALGORITHM_DIRECT)
			lay_sends(&lane);
		else
			lay_tree(&lane);
		if (plan->algorithm != ALGORITHM_DIRECT)
			first->lane_workers = workers_on_a_lane(execution);
	}
}
