// SPDX-License-Identifier: MIT
/*
 * What `--fast` needs of a call: all that it uses, and its lanes as movers. A lane is shortened by
 * moving its end, so that the slices under way and the order of the rest stay as they are.
 */
#include "model/nccl/wire.h"

#include "base/each.h"

static u64 lane_pipe_bytes(const struct pipe *pipe)
{
	return pipe->from->bytes * max_u64(pipe->from->execution->steps - 1, 1);
}

void execution_survey(struct execution *execution, struct footprint *footprint)
{
	const struct lab *lab = execution->traffic->lab;

	FOR_EACH_OF(pipe, execution->pipes, execution->pipe_count) {
		u64 bytes = lane_pipe_bytes(pipe);
		u32 stop = pipe_first_stop(lab, pipe);

		if (pipe->wire)
			wire_survey(pipe->wire, pipe,
				    protocol_bytes(execution->plan.protocol, bytes), footprint);
		if (stop != pipe->from->host) {
			footprint_add_scale_up(footprint, pipe->from->host, bytes);
			footprint_add_scale_up(footprint, stop, 0);
		}
		footprint_add_volumes(footprint, pipe->wire ? bytes : 0,
				      stop != pipe->from->host ? bytes : 0);
	}
	FOR_EACH_OF(worker, execution->workers, execution->worker_count)
		for (u32 i = 0; worker->reach && i < worker->server->count; i++) {
			footprint_add_scale_up(footprint, worker->server->hosts[i], worker->bytes);
			footprint_add_volumes(footprint, 0, i ? worker->bytes : 0);
		}
}

#define FOR_EACH_OF_LANE(worker, first) FOR_EACH_OF(worker, first, (first)->lane_workers)

/* How many slices a worker puts into a pipe if it stops before slice `end`. */
static u64 slices_put(const struct execution *execution, u64 end)
{
	u64 steps = end / execution->plan.slices;

	if (execution->steps == 1 || !steps)
		return end;
	return (steps - 1 - (steps - 1) / execution->steps) * execution->plan.slices;
}

/* The user data in a pipe's first `slices`, which end with a whole step. */
static u64 bytes_put(const struct worker *worker, u64 slices)
{
	const struct execution *execution = worker->execution;
	u64 steps = slices / execution->plan.slices, chunk = execution->plan.chunk_bytes;
	u64 per_chunk = max_u64(execution->steps - 1, 1);
	u64 before = min_u64(steps / per_chunk * chunk, worker->bytes);

	return before * per_chunk + steps % per_chunk * min_u64(worker->bytes - before, chunk);
}

static u64 bytes_until(const struct worker *worker, u64 end)
{
	return bytes_put(worker, slices_put(worker->execution, end));
}

/* No worker may have begun its last step, nor any receiver have cleared a slot past the end. */
static u64 earliest_end(const struct worker *first)
{
	const struct plan *plan = &first->execution->plan;
	u64 end = 0, cleared = 0;

	FOR_EACH_OF_LANE(worker, first) {
		end = max_u64(end, (worker->slice / plan->slices + 2) * plan->slices);
		for (u32 i = 0; i < worker->ins; i++)
			cleared = max_u64(cleared, worker->in[i]->taken + plan->slots);
	}
	while (slices_put(first->execution, end) < cleared)
		end += plan->slices;
	return min_u64(end, first->slices);
}

/* A lane goes at the pace of its slowest pipe. */
static struct pace read_pace(const struct dp_tables *tables, const struct traffic *traffic,
			     const void *item)
{
	const struct worker *first = item;
	const struct plan *plan = &first->execution->plan;
	double user_share = 3840.0 / (double)protocol_bytes(plan->protocol, 3840);
	struct pace pace = { ~0ULL,
			     bytes_until(first, first->slices) -
				     bytes_until(first, earliest_end(first)),
			     plan->chunk_bytes / plan->slices };
	u64 inside_bytes = ~0ULL;

	(void)tables;
	FOR_EACH_OF_LANE(worker, first)
		for (u32 i = 0; i < worker->outs; i++) {
			const struct pipe *pipe = worker->out[i];

			if (pipe->wire)
				pace.moved_bytes =
					min_u64(pace.moved_bytes,
						(u64)(user_share * (double)wire_call_bytes(
									   traffic, pipe->wire)));
			else
				inside_bytes =
					min_u64(inside_bytes, pipe->taken * pace.grain_bytes);
		}
	pace.moved_bytes = pace.moved_bytes == ~0ULL ? inside_bytes : pace.moved_bytes;
	return pace;
}

/* Whole steps go. What is left over is taken from the next lane, which often shares its links. */
static void shorten(const struct dp_tables *tables, struct traffic *traffic, void *item, u64 bytes)
{
	struct worker *first = item;
	struct execution *execution = first->execution;
	u64 step = execution->plan.slices, end = first->slices, earliest = earliest_end(first);

	(void)tables, (void)traffic;
	execution->owed_bytes += (s64)bytes;
	for (; end > earliest; end -= step) {
		s64 cut = (s64)(bytes_until(first, end) - bytes_until(first, end - step));

		if (2 * execution->owed_bytes <= cut)
			break;
		execution->owed_bytes -= cut;
	}
	FOR_EACH_OF_LANE(worker, first) {
		worker->slices = end;
		for (u32 i = 0; i < worker->outs; i++)
			worker->out[i]->slices = slices_put(execution, end);
	}
}

static bool lane_is_over(const struct worker *first)
{
	FOR_EACH_OF_LANE(worker, first) {
		if (worker->slice < worker->slices)
			return false;
		for (u32 i = 0; i < worker->outs; i++)
			if (worker->out[i]->freed < worker->out[i]->slices)
				return false;
	}
	return true;
}

void execution_list_movers(struct execution *execution, struct movers *movers)
{
	static const struct mover_ops ops = { read_pace, shorten };

	FOR_EACH_OF(first, execution->workers, execution->worker_count) {
		if (!first->lane_workers || (lane_is_over(first) && execution->waits))
			continue;
		movers_add(movers, &ops, first);
		FOR_EACH_OF_LANE(worker, first)
			for (u32 i = 0; i < worker->outs; i++)
				if (worker->out[i]->wire)
					wire_watch(worker->out[i]->wire, movers);
	}
}
