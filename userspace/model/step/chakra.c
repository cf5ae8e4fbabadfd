// SPDX-License-Identifier: MIT
/* Joins the ranks of a Chakra trace: collectives by their order in a group, messages by tag. */
#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "base/each.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/order.h"
#include "model/step/chakra_file.h"
#include "model/step/sources.h"

/* Over all ranks. */
#define MAX_OPS (1U << 25)
#define MOST_NAMED_IN_CYCLE 8

/* A rank's part in a process group. */
struct user {
	u32 rank, slot;
	u32 *ops;
	u32 op_count;
};

struct process_group {
	char *name;
	u32 group; /* in the graph. It has no ranks yet if they must be told from its users. */
	enum parallelism parallelism;
	struct user *users; /* by rank */
	u32 user_count;
};

struct message {
	u32 from, to;
	u64 tag;
	u32 op;
};

struct messages {
	struct message *all;
	u32 count;
};

struct joiner {
	struct graph *graph;
	struct process_group *groups;
	u32 group_count;
	json_t *numbers; /* of groups, by name and ranks */
	struct messages sends, receives;
	u64 op_count;

	/* Of the rank that is being read. */
	u32 rank, slot_count;
	json_t *numbers_here; /* of groups, by name */
	u32 *slot_to;	      /* for each peer, its slot + 1 */
};

static void joiner_release(struct joiner *joiner)
{
	for (u32 i = 0; i < joiner->group_count; i++) {
		for (u32 j = 0; j < joiner->groups[i].user_count; j++)
			free(joiner->groups[i].users[j].ops);
		free(joiner->groups[i].users);
		free(joiner->groups[i].name);
	}
	free(joiner->groups);
	free(joiner->sends.all);
	free(joiner->receives.all);
	free(joiner->slot_to);
	json_decref(joiner->numbers);
	json_decref(joiner->numbers_here);
	graph_free(joiner->graph);
}

static struct op *op_at(const struct joiner *joiner, u32 rank, u32 op)
{
	return &joiner->graph->programs[rank].ops[op];
}

static u32 add_slot(struct joiner *joiner, u32 group)
{
	*ARRAY_APPEND(joiner->graph->ranks[joiner->rank].groups, joiner->slot_count) = group;
	return joiner->slot_count - 1;
}

/* Megatron describes its groups as "TENSOR_MODEL_PARALLEL_GROUP" and the like. */
static enum parallelism parallelism_of(const char *description)
{
	return strcasestr(description, "data")	     ? PARALLEL_DATA
	       : strcasestr(description, "tensor")   ? PARALLEL_TENSOR
	       : strcasestr(description, "expert")   ? PARALLEL_EXPERT
	       : strcasestr(description, "pipeline") ? PARALLEL_PIPELINE
						     : PARALLEL_OTHER;
}

/* PyTorch lists no ranks for the group of all. */
static int list_members(struct graph *graph, struct group *group, const json_t *declared,
			struct error *err)
{
	const json_t *ranks = json_object_get(declared, "ranks");
	size_t listed = json_array_size(ranks);
	u64 size = listed ?: json_get_count(declared, "group_size") ?: graph->rank_count;
	CLEANUP(freep) bool *seen = xcalloc(graph->rank_count, sizeof(*seen));

	for (u64 i = 0; i < size; i++) {
		const json_t *entry = json_array_get(ranks, i);
		u64 rank = listed ? (u64)json_integer_value(entry) : i;

		if (rank >= graph->rank_count)
			return refuse(err, "it includes rank %lld, which is missing: there are %u",
				      (long long)rank, graph->rank_count);
		if (seen[rank] || (listed && !json_is_integer(entry)))
			return refuse(err, "its ranks are not a list of different numbers");
		seen[rank] = true;
		group_add_rank(group, rank);
	}
	return 0;
}

/* Gives its number, or -1. */
static long find_group(struct joiner *joiner, const json_t *declared, const char *name,
		       struct error *err)
{
	bool all = !declared && (!*name || !strcmp(name, "0"));
	CLEANUP(freep) char *ranks = json_dumps(json_object_get(declared, "ranks"), JSON_COMPACT);
	CLEANUP(freep) char *key = xasprintf("%s %s", all ? "0" : name, ranks ?: "[]");
	const json_t *known = json_object_get(joiner->numbers, key);
	struct graph *graph = joiner->graph;

	if (known)
		return json_integer_value(known);
	json_object_set_new_nocheck(joiner->numbers, key, json_integer(joiner->group_count));

	struct process_group *group = ARRAY_APPEND(joiner->groups, joiner->group_count);

	group->name = *name ? xasprintf("process group '%.40s'", name)
			    : xstrdup("the group of all ranks");
	group->group = graph_add_group(graph);
	group->parallelism = parallelism_of(json_get_text(declared, "pg_desc"));
	if ((all || declared) && list_members(graph, &graph->groups[group->group], declared, err))
		return error_prefix(err, "%s: ", group->name);
	return joiner->group_count - 1;
}

static int join_collective(struct joiner *joiner, const struct chakra_file *file, const char *name,
			   u32 op, struct error *err)
{
	const json_t *known = json_object_get(joiner->numbers_here, name);
	long number = known ? json_integer_value(known)
			    : find_group(joiner, json_object_get(file->groups, name), name, err);

	if (number < 0)
		return -1;
	if (!known)
		json_object_set_new_nocheck(joiner->numbers_here, name, json_integer(number));

	struct process_group *group = &joiner->groups[number];

	if (!group->user_count || group->users[group->user_count - 1].rank != joiner->rank)
		*ARRAY_APPEND(group->users, group->user_count) =
			(struct user){ joiner->rank, add_slot(joiner, group->group) };

	struct user *user = &group->users[group->user_count - 1];

	if (user->op_count)
		program_order(&joiner->graph->programs[joiner->rank], user->ops[user->op_count - 1],
			      op);
	*ARRAY_APPEND(user->ops, user->op_count) = op;
	op_at(joiner, joiner->rank, op)->slot = user->slot;
	op_at(joiner, joiner->rank, op)->parallelism = group->parallelism;
	return 0;
}

static int join_message(struct joiner *joiner, const struct chakra_node *node, u32 op,
			struct error *err)
{
	struct graph *graph = joiner->graph;
	u32 rank = joiner->rank, peer = node->peer;

	if (peer >= graph->rank_count)
		return refuse(err, "its peer is rank %u, which is missing: there are %u", peer,
			      graph->rank_count);
	if (peer == rank)
		return refuse(err, "its peer is its own rank");
	if (node->op.kind == OP_RECEIVE) {
		*ARRAY_APPEND(joiner->receives.all, joiner->receives.count) =
			(struct message){ peer, rank, node->tag, op };
		return 0;
	}
	*ARRAY_APPEND(joiner->sends.all, joiner->sends.count) =
		(struct message){ rank, peer, node->tag, op };
	if (!joiner->slot_to[peer])
		joiner->slot_to[peer] = add_slot(joiner, graph_add_way(graph, rank, peer)) + 1;
	op_at(joiner, rank, op)->slot = joiner->slot_to[peer] - 1;
	return 0;
}

static u32 awaited(const void *context, u32 item, u32 nth)
{
	const struct chakra_node *node = &((const struct chakra_file *)context)->nodes[item];

	return nth < node->awaited_count ? node->awaited[nth] : ORDER_END;
}

static int refuse_cycle(const struct chakra_file *file, const struct order *cycle,
			struct error *err)
{
	refuse(err, "%s",
	       cycle->count > MOST_NAMED_IN_CYCLE ? "others" : file->nodes[cycle->items[0]].name);
	for (u32 i = min_u64(cycle->count, MOST_NAMED_IN_CYCLE); i--;)
		error_prefix(err, "%s waits for ", file->nodes[cycle->items[i]].name);
	return error_prefix(err, "its dependencies make a cycle: ");
}

static int add_program(struct joiner *joiner, const struct chakra_file *file, struct error *err)
{
	struct program *program = &joiner->graph->programs[joiner->rank];
	CLEANUP(order_free) struct order order = order_find(file->node_count, awaited, file);
	CLEANUP(freep) u32 *ops = xcalloc(file->node_count, sizeof(*ops));

	if (order.cycle)
		return refuse_cycle(file, &order, err);
	if ((joiner->op_count += file->node_count) > MAX_OPS)
		return refuse(err, "this brings the trace beyond the limit of %u nodes", MAX_OPS);
	for (u32 i = 0; i < order.count; i++) {
		const struct chakra_node *node = &file->nodes[order.items[i]];
		u32 op = ops[order.items[i]] = program_add(program, node->op);

		for (u32 j = 0; j < node->awaited_count; j++)
			program_order(program, ops[node->awaited[j]], op);
		if (node->op.kind == OP_COMPUTE)
			continue;
		program->ops[op].name = xstrdup(node->name);
		if (node->op.kind == OP_COLLECTIVE
			    ? join_collective(joiner, file, node->group, op, err)
			    : join_message(joiner, node, op, err))
			return error_prefix(err, "%s: ", node->name);
	}
	return 0;
}

static int add_rank(struct joiner *joiner, const struct chakra_source *source, struct error *err)
{
	CLEANUP(chakra_file_free) struct chakra_file file = { 0 };
	CLEANUP(freep) char *origin = NULL;
	size_t bytes;
	CLEANUP(freep) u8 *data = source->read(source->context, joiner->rank, &bytes, &origin, err);

	if (!data)
		return -1;
	joiner->graph->ranks[joiner->rank].program = joiner->rank;
	joiner->slot_count = 0;
	json_object_clear(joiner->numbers_here);
	memset(joiner->slot_to, 0, source->ranks * sizeof(*joiner->slot_to));
	if (chakra_file_read(&file, data, bytes, source->flops, err) ||
	    add_program(joiner, &file, err))
		return error_prefix(err, "%s: ", origin);
	joiner->graph->from_flops |= file.from_flops;
	return 0;
}

/* Members and users must be the same ranks. */
static int match_members(const struct joiner *joiner, const struct process_group *group,
			 struct error *err)
{
	struct group *members = &joiner->graph->groups[group->group];
	CLEANUP(freep) bool *unmatched = xcalloc(joiner->graph->rank_count, sizeof(*unmatched));
	const struct user *first = group->users;

	if (!members->count && group->user_count == 1)
		return refuse(err, "only rank %u uses it, and nothing lists its ranks",
			      first->rank);
	if (!members->count)
		for (u32 i = 0; i < group->user_count; i++)
			group_add_rank(members, group->users[i].rank);
	for (u32 i = 0; i < members->count; i++)
		unmatched[members->ranks[i]] = true;
	for (u32 i = 0; i < group->user_count; i++) {
		if (!unmatched[group->users[i].rank])
			return refuse(err, "rank %u uses it, and is not in it",
				      group->users[i].rank);
		unmatched[group->users[i].rank] = false;
	}
	for (u32 i = 0; i < members->count; i++)
		if (unmatched[members->ranks[i]])
			return refuse(err, "rank %u has nothing to match %s of rank %u",
				      members->ranks[i],
				      op_at(joiner, first->rank, first->ops[0])->name, first->rank);
	return 0;
}

static int match_calls(const struct joiner *joiner, const struct user *one,
		       const struct user *other, struct error *err)
{
	if (one->op_count > other->op_count)
		return match_calls(joiner, other, one, err);
	for (u32 i = 0; i < one->op_count; i++) {
		const struct op *a = op_at(joiner, one->rank, one->ops[i]);
		const struct op *b = op_at(joiner, other->rank, other->ops[i]);

		if (a->collective != b->collective || a->bytes != b->bytes)
			return refuse(err,
				      "%s of rank %u meets %s of rank %u, but they differ in %s",
				      a->name, one->rank, b->name, other->rank,
				      a->collective != b->collective ? "comm_type" : "comm_size");
	}
	if (one->op_count == other->op_count)
		return 0;
	return refuse(err, "rank %u has nothing to match %s of rank %u", one->rank,
		      op_at(joiner, other->rank, other->ops[one->op_count])->name, other->rank);
}

static int match_group(const struct joiner *joiner, const struct process_group *group,
		       struct error *err)
{
	if (match_members(joiner, group, err))
		return -1;
	for (u32 i = 1; i < group->user_count; i++)
		if (match_calls(joiner, group->users, &group->users[i], err))
			return -1;
	FOR_EACH_OF(user, group->users, group->user_count)
		for (u32 i = 0; i < user->op_count; i++) {
			struct op *op = op_at(joiner, user->rank, user->ops[i]);

			/* Chakra gives the size of the input, and nccl-tests that of the result. */
			if (op->collective == COLLECTIVE_ALL_GATHER ||
			    op->collective == COLLECTIVE_GATHER)
				op->bytes *= group->user_count;
			if (group->user_count == 1)
				op->bytes = 0;
		}
	return 0;
}

static int by_address(const struct message *a, const struct message *b)
{
	return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to) ?: COMPARE(a->tag, b->tag);
}

static int by_address_and_order(const void *left, const void *right)
{
	const struct message *a = left, *b = right;

	return by_address(a, b) ?: COMPARE(a->op, b->op);
}

static const struct message *sorted(struct messages *messages)
{
	if (messages->count)
		qsort(messages->all, messages->count, sizeof(*messages->all), by_address_and_order);
	/* An end that sorts after any message. */
	*ARRAY_APPEND(messages->all, messages->count) = (struct message){ .from = LAB_NONE };
	return messages->all;
}

static int match_messages(struct joiner *joiner, struct error *err)
{
	const struct message *send = sorted(&joiner->sends), *receive = sorted(&joiner->receives);

	for (; send->from != LAB_NONE || receive->from != LAB_NONE; send++, receive++) {
		if (by_address(send, receive) < 0)
			return refuse(err,
				      "%s of rank %u is an unmatched send: rank %u has no receive "
				      "for it with tag %lld",
				      op_at(joiner, send->from, send->op)->name, send->from,
				      send->to, (long long)send->tag);
		if (by_address(send, receive) > 0)
			return refuse(err,
				      "%s of rank %u is an unmatched receive: rank %u has no send "
				      "for it with tag %lld",
				      op_at(joiner, receive->to, receive->op)->name, receive->to,
				      receive->from, (long long)receive->tag);

		struct op *sent = op_at(joiner, send->from, send->op);
		const struct op *taken = op_at(joiner, send->to, receive->op);

		if (sent->bytes != taken->bytes)
			return refuse(
				err,
				"%s of rank %u sends %llu bytes, but %s of rank %u receives %llu",
				sent->name, send->from, sent->bytes, taken->name, send->to,
				taken->bytes);
		sent->receive = receive->op;
	}
	return 0;
}

struct graph *chakra_graph(const struct chakra_source *source, struct error *err)
{
	CLEANUP(joiner_release)
	struct joiner joiner = {
		.graph = graph_new(source->ranks, source->ranks),
		.numbers = json_object(),
		.numbers_here = json_object(),
		.slot_to = xcalloc(source->ranks, sizeof(u32)),
	};
	struct graph *graph = joiner.graph;

	for (; joiner.rank < source->ranks; joiner.rank++)
		if (add_rank(&joiner, source, err))
			return NULL;
	for (u32 i = 0; i < joiner.group_count; i++)
		if (match_group(&joiner, &joiner.groups[i], err)) {
			error_prefix(err, "%s: ", joiner.groups[i].name);
			return NULL;
		}
	if (match_messages(&joiner, err))
		return NULL;
	joiner.graph = NULL;
	return graph_finish(graph, err);
}
