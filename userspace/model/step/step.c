// SPDX-License-Identifier: MIT
#include "model/step/step.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/step/sources.h"

#define TIMELINE_ROWS 8

static struct graph *build_graph(const struct lab *lab, const struct workload *workload,
				 u64 *rehearsal_ps, struct error *err)
{
	double flops = lab->gpu.name ? (double)lab->gpu.flops * workload->efficiency : 0;
	struct graph *graph = workload->trace ? trace_graph(workload, flops, err)
					      : transformer_graph(workload, flops, err);

	if (graph && workload->efficiency_given && !graph->from_flops)
		refuse(err,
		       "'efficiency' has no use, since the trace gives every time; leave it out");
	else if (graph && !course_rehearse(graph, rehearsal_ps, err))
		return graph;
	graph_free(graph);
	error_prefix(err, "%s: %.60s: ", workload->place, workload->name);
	return NULL;
}

int step_verify(const struct lab *lab, const struct workload *workload, struct error *err)
{
	u64 rehearsal_ps;
	CLEANUP(graph_freep) struct graph *graph = build_graph(lab, workload, &rehearsal_ps, err);

	return graph ? 0 : -1;
}

/* The caller frees the nodes. */
static struct host_set hosts_of(const struct workload *workload, const struct group *group)
{
	struct host_set hosts = { xcalloc(group->count, sizeof(u32)), group->count };

	for (u32 i = 0; i < group->count; i++)
		hosts.nodes[i] = workload->from.nodes[group->ranks[i]];
	return hosts;
}

static void add_need(const struct lab *lab, const struct workload *workload,
		     const struct graph *graph, struct slot_need *need)
{
	for (u32 i = 0; i < graph->group_count; i++) {
		const struct group *group = &graph->groups[i];
		struct host_set hosts = hosts_of(workload, group);

		for (u32 kind = 0; group->collectives >> kind; kind++)
			if (group->collectives & BIT(kind))
				library_need(lab, workload, &hosts, kind, need);
		free(hosts.nodes);
	}
}

static void await_course(struct traffic *traffic, struct play *play)
{
	timers_set(&traffic->timers, &play->timer,
		   later_ps(play->job->start_ps, course_next_ps(play->step->course)));
}

static void add_volume(struct step *step, const struct transfer *transfer)
{
	const struct call *call = &transfer->call;
	struct token first = transfer->arrivals[0];
	struct volume *volume =
		&step->volumes[rank_program(step->graph, first.rank)->ops[first.op].parallelism];
	u32 ranks = step->graph->groups[transfer->group].count;

	volume->calls++;
	volume->bytes += (u64)llround((double)call->bytes * sizes_sent_among(call->kind, ranks));
	volume->network_bytes += call->network_bytes;
	volume->scale_up_bytes += call->scale_up_bytes;
}

/* The ranks go on from a timer, so that the library is never entered from within itself. */
static void call_done(struct traffic *traffic, struct call *call)
{
	struct transfer *transfer = CONTAINER_OF(call, struct transfer, call);
	struct step *step = transfer->owner;

	add_volume(step, transfer);
	course_transferred(step->course, transfer, traffic->now_ps - step->play->job->start_ps);
	await_course(traffic, step->play);
}

static void make_call(void *owner, struct transfer *transfer)
{
	struct step *step = owner;
	struct communicator **communicator = &step->communicators[transfer->group];

	if (!*communicator) {
		struct host_set hosts =
			hosts_of(step->play->workload, &step->graph->groups[transfer->group]);

		*communicator = library_communicator(step->play->job->library, &hosts);
		free(hosts.nodes);
	}
	transfer->call.done = call_done;
	communicator_call(*communicator, &transfer->call);
}

static int advance(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct play *play = CONTAINER_OF(timer, struct play, timer);
	struct job *job = play->job;
	struct course *course = play->step->course;

	(void)err;
	course_advance(course, traffic->now_ps - job->start_ps);
	if (course->ops_left) {
		await_course(traffic, play);
		return 0;
	}
	job_count_iteration(job, course->now_ps);
	job_end(traffic, play, FLOW_FINISHED);
	return 0;
}

/* Ranks with different programs, from the first to the last. */
static void choose_timeline(struct course *course)
{
	const struct graph *graph = course->graph;
	u32 rows = min_u64(graph->program_count, TIMELINE_ROWS);

	for (u32 row = 0; row < rows; row++) {
		u32 program = row * (graph->program_count - 1) / max_u64(rows - 1, 1);

		course->runners[graph->programs[program].first_rank].account.keeps_spells = true;
	}
}

static int start(struct traffic *traffic, struct play *play, struct error *err)
{
	struct step *step = play->step;
	struct job *job = play->job;

	job_start(traffic, play);
	job->library = library_new(traffic, play);
	step->communicators = xcalloc(step->graph->group_count, sizeof(*step->communicators));
	step->course = course_new(step->graph, make_call, step);
	choose_timeline(step->course);
	play->timer.fire = advance;
	play->timer.calm = true;
	return advance(traffic, &play->timer, err);
}

static double share_done(const struct traffic *traffic, const struct play *play)
{
	const struct course *course = play->step->course;

	(void)traffic;
	return course && course->op_count ? 1 - (double)course->ops_left / (double)course->op_count
					  : 0;
}

/* A trace is read once for its play, so that a file that changes later changes nothing. */
static int prepare(const struct lab *lab, struct play *play, struct error *err)
{
	u64 rehearsal_ps;
	struct graph *graph = build_graph(lab, play->workload, &rehearsal_ps, err);

	if (!graph)
		return -1;
	play->step = xcalloc(1, sizeof(*play->step));
	*play->step = (struct step){ play, graph, rehearsal_ps };
	add_need(lab, play->workload, graph, &play->need);
	job_prepare(play);
	return 0;
}

const struct player step_player = { prepare, start, job_stop, share_done };

void step_free(struct step *step)
{
	if (!step)
		return;
	course_free(step->course);
	graph_free(step->graph);
	free(step->communicators);
	free(step);
}
