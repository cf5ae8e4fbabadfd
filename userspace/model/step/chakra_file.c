// SPDX-License-Identifier: MIT
/* A file is a header and then nodes, each a protobuf message behind its length. */
#include "model/step/chakra_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "base/json.h"
#include "base/memory.h"

/* Generated from chakra.proto. Nothing else uses it. */
#include <chakra.pb-c.c> // NOLINT(bugprone-suspicious-include)

#define MAX_NODES (1U << 24)
/* PyTorch's barrier is an all-reduce of one number. */
#define BARRIER_BYTES 4

enum node_type {
	NODE_METADATA = 1,
	NODE_MEMORY_LOAD,
	NODE_MEMORY_STORE,
	NODE_COMPUTE,
	NODE_SEND,
	NODE_RECEIVE,
	NODE_COLLECTIVE,
};

/* By `comm_type`. */
static const struct {
	const char *unplayed;
	enum collective_kind kind;
	bool barrier;
} collectives[] = {
	{ .kind = COLLECTIVE_ALL_REDUCE },
	{ "reduce" },
	{ .kind = COLLECTIVE_ALL_GATHER },
	{ .kind = COLLECTIVE_GATHER },
	{ "scatter" },
	{ .kind = COLLECTIVE_BROADCAST },
	{ .kind = COLLECTIVE_ALL_TO_ALL },
	{ .kind = COLLECTIVE_REDUCE_SCATTER },
	{ .kind = COLLECTIVE_REDUCE_SCATTER },
	{ .kind = COLLECTIVE_ALL_REDUCE, .barrier = true },
};

struct bytes {
	const u8 *data;
	size_t count;
};

static bool next_message(struct bytes *rest, struct bytes *message)
{
	u64 length = 0;

	for (u32 i = 0; i < 5 && i < rest->count; i++) {
		length |= (u64)(rest->data[i] & 0x7f) << 7 * i;
		if (rest->data[i] & 0x80)
			continue;
		if (length > rest->count - i - 1)
			return false;
		*message = (struct bytes){ rest->data + i + 1, length };
		*rest = (struct bytes){ message->data + length, rest->count - i - 1 - length };
		return true;
	}
	return false;
}

static const Chakra__Attribute *attribute(const Chakra__Node *node, const char *name)
{
	for (size_t i = 0; i < node->n_attributes; i++)
		if (node->attributes[i]->name && !strcmp(node->attributes[i]->name, name))
			return node->attributes[i];
	return NULL;
}

/* Writers differ in the type that they give a number. Those that are absent read as 0. */
static bool find_number(const Chakra__Node *node, const char *name, u64 *number)
{
	const Chakra__Attribute *found = attribute(node, name);

	if (!found || !(found->has_as_int32 || found->has_as_int64 || found->has_as_uint32 ||
			found->has_as_uint64 || found->has_as_sint32 || found->has_as_sint64 ||
			found->has_as_bool))
		return false;
	*number = (u64)found->as_int32 | (u64)found->as_int64 | found->as_uint32 |
		  found->as_uint64 | (u64)found->as_sint32 | (u64)found->as_sint64 |
		  (u64)found->as_bool;
	return true;
}

static int need_number(const Chakra__Node *node, const char *name, u64 most, u64 *number,
		       struct error *err)
{
	if (!find_number(node, name, number))
		return refuse(err, "it has no whole number as its %s", name);
	if (*number > most)
		return refuse(err, "its %s is %lld, and must be from 0 to %llu", name,
			      (long long)*number, most);
	return 0;
}

/* A list in JSON, inside a string, inside a list as Python prints it. */
static int read_groups(struct chakra_file *file, const char *values, struct error *err)
{
	size_t length = strlen(values), i;
	json_auto_t *groups = length > 4 ? json_loadb(values + 2, length - 4, 0, NULL) : NULL;
	json_t *group;

	if (!json_is_array(groups))
		return refuse(err, "its inputs are not PyTorch's list of process groups");
	json_array_foreach(groups, i, group)
		json_object_set(file->groups, json_get_text(group, "pg_name"), group);
	return 0;
}

static int read_compute(struct chakra_file *file, const Chakra__Node *node, bool on_host,
			double flops, struct op *op, struct error *err)
{
	u64 operations = 0;

	op->work = on_host ? WORK_HOST : WORK_GPU;
	op->time_ps = compute_ps((double)node->duration_us * PS_PER_US);
	if (node->duration_us || on_host || !find_number(node, "num_ops", &operations) ||
	    !operations)
		return 0;
	if (flops <= 0)
		return refuse(err, "it has num_ops and no duration; give the lab a 'gpu'");
	op->time_ps = compute_ps((double)operations / flops * PS_PER_S);
	file->from_flops = true;
	return 0;
}

static int read_collective(const Chakra__Node *node, struct chakra_node *out, struct error *err)
{
	const Chakra__Attribute *group = attribute(node, "pg_name");
	u64 type = 0, number;

	if (need_number(node, "comm_type", ARRAY_SIZE(collectives) - 1, &type, err))
		return -1;
	if (collectives[type].unplayed)
		return refuse(err, "a %s is not modelled", collectives[type].unplayed);
	out->op = (struct op){ OP_COLLECTIVE, .collective = collectives[type].kind,
			       .bytes = BARRIER_BYTES };
	out->group = find_number(node, "pg_name", &number)
			     ? xasprintf("%llu", number)
			     : xstrdup(group && group->as_string ? group->as_string : "");
	if (collectives[type].barrier)
		return 0;
	return need_number(node, "comm_size", LAB_MAX_FLOW_BYTES, &out->op.bytes, err);
}

static int read_message(const Chakra__Node *node, struct chakra_node *out, struct error *err)
{
	bool sends = node->type == NODE_SEND;
	u64 peer = 0;

	out->op = (struct op){ sends ? OP_SEND : OP_RECEIVE, .parallelism = PARALLEL_PIPELINE,
			       .collective = COLLECTIVE_SEND };
	find_number(node, "comm_tag", &out->tag);
	if (need_number(node, sends ? "comm_dst" : "comm_src", LAB_MAX_HOSTS - 1, &peer, err))
		return -1;
	out->peer = peer;
	return need_number(node, "comm_size", LAB_MAX_FLOW_BYTES, &out->op.bytes, err);
}

static int read_op(struct chakra_file *file, const Chakra__Node *node, double flops,
		   struct chakra_node *out, struct error *err)
{
	u64 on_host = 0;

	find_number(node, "is_cpu_op", &on_host);
	if (node->type > NODE_COLLECTIVE)
		return refuse(err, "its type, %u, is unknown", node->type);
	if (node->name && strstr(node->name, "process_group:init") && node->inputs &&
	    node->inputs->values)
		return read_groups(file, node->inputs->values, err);
	if (node->type <= NODE_METADATA)
		return 0;
	/* PyTorch records a call twice: on the CPU at its launch, and on the GPU with a size. */
	if (node->type <= NODE_COMPUTE || (on_host && !attribute(node, "comm_size")))
		return read_compute(file, node, on_host, flops, &out->op, err);
	return node->type == NODE_COLLECTIVE ? read_collective(node, out, err)
					     : read_message(node, out, err);
}

static int read_node(struct chakra_file *file, const Chakra__Node *node, double flops,
		     struct error *err)
{
	struct chakra_node *out = ARRAY_APPEND(file->nodes, file->node_count);

	out->id = node->id;
	out->name = xasprintf("node %llu (%.48s)", out->id, node->name ?: "");
	for (size_t i = 0; i < node->n_data_dependencies; i++)
		*ARRAY_APPEND(out->awaited, out->awaited_count) = node->data_dependencies[i];
	out->data_count = out->awaited_count;
	for (size_t i = 0; i < node->n_control_dependencies; i++)
		*ARRAY_APPEND(out->awaited, out->awaited_count) = node->control_dependencies[i];
	file->from_pytorch |= attribute(node, "rf_id") != NULL;
	return read_op(file, node, flops, out, err) ? error_prefix(err, "%s: ", out->name) : 0;
}

struct place {
	u64 id;
	u32 node;
};

static int by_id(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return COMPARE(a->id, b->id);
}

static int resolve_ids(struct chakra_file *file, struct error *err)
{
	CLEANUP(freep) struct place *places = xcalloc(file->node_count, sizeof(*places));

	for (u32 i = 0; i < file->node_count; i++)
		places[i] = (struct place){ file->nodes[i].id, i };
	qsort(places, file->node_count, sizeof(*places), by_id);
	for (u32 i = 0; i < file->node_count; i++) {
		struct chakra_node *node = &file->nodes[i];

		if (i && places[i].id == places[i - 1].id)
			return refuse(err, "two nodes have the id %llu", places[i].id);
		/* PyTorch's control dependency is the caller, which ends after the node does. */
		if (file->from_pytorch)
			node->awaited_count = node->data_count;
		for (u32 j = 0; j < node->awaited_count; j++) {
			const struct place *found =
				bsearch(&(struct place){ node->awaited[j] }, places,
					file->node_count, sizeof(*places), by_id);

			if (!found)
				return refuse(err,
					      "%s depends on node %llu, which is not in the file",
					      node->name, node->awaited[j]);
			node->awaited[j] = found->node;
		}
	}
	return 0;
}

static bool skip_header(struct bytes *rest)
{
	struct bytes message;
	Chakra__Header *header = next_message(rest, &message)
					 ? chakra__header__unpack(NULL, message.count, message.data)
					 : NULL;

	chakra__header__free_unpacked(header, NULL);
	return header;
}

int chakra_file_read(struct chakra_file *file, const u8 *data, size_t bytes, double flops,
		     struct error *err)
{
	struct bytes rest = { data, bytes }, message;

	file->groups = json_object();
	if (!skip_header(&rest))
		return refuse(err,
			      "this is not a Chakra trace in protobuf; chakra_converter makes one "
			      "from PyTorch's JSON");
	while (rest.count) {
		size_t offset = bytes - rest.count;
		Chakra__Node *node =
			next_message(&rest, &message)
				? chakra__node__unpack(NULL, message.count, message.data)
				: NULL;

		if (!node)
			return refuse(err,
				      "the node at byte %zu is cut short or damaged, or this is "
				      "not a Chakra trace in protobuf",
				      offset);
		int failed = read_node(file, node, flops, err);

		chakra__node__free_unpacked(node, NULL);
		if (failed)
			return -1;
		if (file->node_count > MAX_NODES)
			return refuse(err, "it has more than the limit of %u nodes", MAX_NODES);
	}
	return file->node_count ? resolve_ids(file, err) : refuse(err, "it has no nodes");
}

void chakra_file_free(struct chakra_file *file)
{
	for (u32 i = 0; i < file->node_count; i++) {
		free(file->nodes[i].name);
		free(file->nodes[i].group);
		free(file->nodes[i].awaited);
	}
	free(file->nodes);
	json_decref(file->groups);
}
