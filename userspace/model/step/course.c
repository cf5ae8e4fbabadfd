// SPDX-License-Identifier: MIT
#include "model/step/course.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"

#define MOST_NAMED_AS_STUCK 6

/* The bits of a receive's mailbox. */
enum {
	REACHED = 1,
	DELIVERED = 2
};

static void queue_push(struct queue *queue, struct token token)
{
	if (queue->end == queue->room) {
		u32 count = queue->end - queue->first, room = 2 * count + 2;
		struct token *tokens = xcalloc(room, sizeof(*tokens));

		if (count)
			memcpy(tokens, queue->tokens + queue->first, count * sizeof(*tokens));
		free(queue->tokens);
		*queue = (struct queue){ tokens, 0, count, room };
	}
	queue->tokens[queue->end++] = token;
}

static struct token queue_pop(struct queue *queue)
{
	struct token token = queue->tokens[queue->first++];

	if (queue->first == queue->end)
		queue->first = queue->end = 0;
	return token;
}

static const struct op *op_of(const struct course *course, struct token token)
{
	return &rank_program(course->graph, token.rank)->ops[token.op];
}

/* Without a network, ranks that share a program do the same, and the first stands for all. */
static bool takes_part(const struct course *course, u32 rank)
{
	return course->make || rank_program(course->graph, rank)->first_rank == rank;
}

static void note(struct course *course, struct token token, int change)
{
	account_note(&course->runners[token.rank].account, op_of(course, token), change,
		     course->now_ps);
}

static void end_op(struct course *course, struct token token)
{
	note(course, token, -1);
	queue_push(&course->ended, token);
}

static void start_compute(struct course *course, struct unit *unit, struct trail trail)
{
	struct token *token = &unit->ready.tokens[unit->ready.first];
	u64 time_ps = op_of(course, *token)->time_ps;

	token->trail = trail;
	token->trail.compute_ps += time_ps;
	note(course, *token, 1);
	timers_set(&course->timers, &unit->timer, later_ps(course->now_ps, time_ps));
}

static void begin_compute(struct course *course, struct token token)
{
	struct runner *runner = &course->runners[token.rank];
	struct unit *unit = op_of(course, token)->work == WORK_HOST ? &runner->host : &runner->gpu;
	bool idle = !unit->ready.end;

	queue_push(&unit->ready, token);
	if (idle)
		start_compute(course, unit, token.trail);
}

static void end_compute(struct course *course, struct unit *unit)
{
	struct token token = queue_pop(&unit->ready);

	end_op(course, token);
	if (unit->ready.end)
		start_compute(course, unit, token.trail);
}

static void post(struct course *course, struct token receive, u32 news)
{
	u32 *mailbox = &course->runners[receive.rank].counters[op_of(course, receive)->mailbox];

	*mailbox |= news;
	if (*mailbox == (REACHED | DELIVERED))
		end_op(course, receive);
}

/* Most calls of a large job stay in a server and keep nobody waiting. Those leave no mark. */
static struct trail leave_mark(struct course *course, const struct transfer *transfer)
{
	struct token last = transfer->arrivals[transfer->arrived - 1];
	const struct op *op = op_of(course, last);
	const struct call *call = &transfer->call;
	u64 took_ps = course->now_ps - transfer->made_ps;
	u64 network_ps = call->network_bytes ? took_ps : 0;
	struct trail trail = last.trail;

	if (op->kind == OP_SEND || network_ps || transfer->reached_ps != transfer->made_ps) {
		*ARRAY_APPEND(course->marks, course->mark_count) =
			(struct mark){ last.trail, last.rank, call->slowest, network_ps };
		trail = (struct trail){ course->mark_count - 1 };
	}
	trail.scale_up_ps += took_ps - network_ps;
	return trail;
}

void course_transferred(struct course *course, struct transfer *transfer, u64 now_ps)
{
	const struct op *op = op_of(course, transfer->arrivals[0]);

	course->now_ps = now_ps;

	struct trail trail = leave_mark(course, transfer);

	for (u32 i = 0; i < transfer->arrived; i++) {
		transfer->arrivals[i].trail = trail;
		end_op(course, transfer->arrivals[i]);
	}
	if (op->kind == OP_SEND)
		post(course,
		     (struct token){ course->graph->groups[transfer->group].ranks[1], op->receive,
				     trail },
		     DELIVERED);
	LIST_REMOVE(transfer, link);
	free(transfer);
}

static struct transfer *new_transfer(struct course *course, const struct op *op, u32 group,
				     u32 ranks)
{
	struct transfer *transfer = xcalloc(1, sizeof(*transfer) + ranks * sizeof(struct token));

	transfer->call = (struct call){ .kind = op->collective,
					.bytes = op->bytes,
					.to = op->kind == OP_SEND };
	transfer->owner = course->owner;
	transfer->group = group;
	transfer->reached_ps = course->now_ps;
	LIST_INSERT_HEAD(&course->transfers, transfer, link);
	return transfer;
}

static u32 callers(const struct course *course, const struct group *group, const struct op *op)
{
	/* Ranks of one collective share a program, or else no two do. */
	if (op->kind == OP_SEND || !takes_part(course, group->ranks[group->count - 1]))
		return 1;
	return group->count;
}

static void reach_call(struct course *course, struct token token)
{
	const struct op *op = op_of(course, token);
	u32 group = course->graph->ranks[token.rank].groups[op->slot];
	u32 ranks = callers(course, &course->graph->groups[group], op);
	struct transfer *transfer =
		course->gathering[group] ?: new_transfer(course, op, group, ranks);

	transfer->arrivals[transfer->arrived++] = token;
	course->gathering[group] = transfer->arrived < ranks ? transfer : NULL;
	if (course->gathering[group])
		return;
	transfer->made_ps = course->now_ps;
	if (course->make && op->bytes)
		course->make(course->owner, transfer);
	else
		course_transferred(course, transfer, course->now_ps);
}

static void begin_op(struct course *course, struct token token)
{
	const struct op *op = op_of(course, token);

	if (op->kind == OP_COMPUTE) {
		if (op->time_ps)
			begin_compute(course, token);
		else
			queue_push(&course->ended, token);
		return;
	}
	note(course, token, 1);
	if (op->kind == OP_RECEIVE)
		post(course, token, REACHED);
	else
		reach_call(course, token);
}

/* With OP_NONE the rank sets out, and begins all that waits for nothing. */
static void go_on_from(struct course *course, struct token token)
{
	const struct program *program = rank_program(course->graph, token.rank);
	struct runner *runner = &course->runners[token.rank];

	if (token.op == OP_NONE) {
		for (token.op = 0; token.op < program->op_count; token.op++)
			if (!program->ops[token.op].awaited)
				begin_op(course, token);
		return;
	}
	runner->ops_left--;
	runner->end_ps = course->now_ps;
	runner->trail = token.trail;
	course->ops_left--;
	for (u32 i = program->ops[token.op].first_edge; i != OP_NONE; i = program->edges[i].next) {
		const struct op *next = &program->ops[program->edges[i].op];

		if (next->awaited > 1 && ++runner->counters[next->counter] < next->awaited)
			continue;
		begin_op(course, (struct token){ token.rank, program->edges[i].op, token.trail });
	}
}

u64 course_next_ps(const struct course *course)
{
	return course->ended.end ? course->now_ps : timers_next_ps(&course->timers);
}

void course_advance(struct course *course, u64 now_ps)
{
	course->now_ps = now_ps;
	while (course_next_ps(course) <= now_ps) {
		struct timer *timer = timers_first(&course->timers);

		if (!course->ended.end) {
			timers_cancel(&course->timers, timer);
			end_compute(course, CONTAINER_OF(timer, struct unit, timer));
		}
		go_on_from(course, queue_pop(&course->ended));
	}
}

struct course *course_new(const struct graph *graph,
			  void (*make)(void *owner, struct transfer *transfer), void *owner)
{
	struct course *course = xcalloc(1, sizeof(*course));

	*course = (struct course){ graph, make, owner };
	course->runners = xcalloc(graph->rank_count, sizeof(*course->runners));
	course->gathering = xcalloc(graph->group_count, sizeof(*course->gathering));
	*ARRAY_APPEND(course->marks, course->mark_count) = (struct mark){ 0 };
	for (u32 rank = 0; rank < graph->rank_count; rank++) {
		const struct program *program = rank_program(graph, rank);

		if (!takes_part(course, rank))
			continue;
		course->runners[rank].counters = xcalloc(program->counter_count, sizeof(u32));
		course->runners[rank].ops_left = program->op_count;
		course->op_count += program->op_count;
		queue_push(&course->ended, (struct token){ rank, OP_NONE });
	}
	course->ops_left = course->op_count;
	return course;
}

void course_free(struct course *course)
{
	if (!course)
		return;
	for (struct transfer *transfer = LIST_FIRST(&course->transfers), *next; transfer;
	     transfer = next) {
		next = LIST_NEXT(transfer, link);
		free(transfer);
	}
	for (u32 rank = 0; rank < course->graph->rank_count; rank++) {
		struct runner *runner = &course->runners[rank];

		free(runner->gpu.ready.tokens);
		free(runner->host.ready.tokens);
		free(runner->counters);
		free(runner->account.spells);
	}
	free(course->runners);
	free(course->gathering);
	free(course->timers.heap);
	free(course->ended.tokens);
	free(course->marks);
	free(course);
}

static bool waits_at(const struct course *course, struct token token)
{
	const struct op *op = op_of(course, token);

	if (op->kind == OP_RECEIVE)
		return course->runners[token.rank].counters[op->mailbox] == REACHED;
	if (op->kind != OP_COLLECTIVE)
		return false;

	const struct transfer *transfer =
		course->gathering[course->graph->ranks[token.rank].groups[op->slot]];

	for (u32 i = 0; transfer && i < transfer->arrived; i++)
		if (transfer->arrivals[i].rank == token.rank)
			return transfer->arrivals[i].op == token.op;
	return false;
}

static int refuse_stuck(const struct course *course, struct error *err)
{
	u32 named = 0;

	refuse(err, "the ranks wait for each other in a cycle");
	for (u32 rank = 0; rank < course->graph->rank_count && named < MOST_NAMED_AS_STUCK;
	     rank++) {
		struct token token = { rank };
		struct error before = *err;

		if (!course->runners[rank].ops_left)
			continue;
		while (!waits_at(course, token))
			token.op++;
		refuse(err, "%s%c rank %u at %s", before.text, named++ ? ',' : ':', rank,
		       op_of(course, token)->name);
	}
	return -1;
}

int course_rehearse(const struct graph *graph, u64 *time_ps, struct error *err)
{
	struct course *course = course_new(graph, NULL, NULL);
	int failed = 0;

	while (course_next_ps(course) <= LAB_MAX_TIME_PS)
		course_advance(course, course_next_ps(course));
	if (course->ops_left)
		failed = course_next_ps(course) == NEVER_PS
				 ? refuse_stuck(course, err)
				 : refuse(err, "it takes longer than the limit of %s",
					  spell_time(LAB_MAX_TIME_PS).text);
	*time_ps = course->now_ps;
	course_free(course);
	return failed;
}
