// SPDX-License-Identifier: MIT
/* Sizes the data plane, schedules workloads, and hands time and reports to their players. */
#include "model/traffic/traffic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "model/nccl/benchmark.h"
#include "model/step/step.h"
#include "model/traffic/completions.h"
#include "model/traffic/job.h"
#include "model/traffic/sender.h"

/* Room for traffic started later: an all-to-all among all hosts twice over, within these bounds. */
#define MIN_SPARE_QPS 4096
#define MAX_SPARE_QPS 65536
#define SPARE_MESSAGES_PER_QP 8

static bool needs_library(const struct lab *lab, const struct workload *workload)
{
	return lab->gpu_kind || workload->max_size_bytes ||
	       workload->collective > COLLECTIVE_ALL_TO_ALL;
}

/* NULL for a workload that real hosts play. */
static const struct player *player_for(const struct lab *lab, const struct workload *workload)
{
	if (workload->from.count && lab->nodes[workload->from.nodes[0]].host_kind == HOST_SOFT_ROCE)
		return NULL;
	if (workload->kind == WORKLOAD_TRAINING || workload->kind == WORKLOAD_TRACE)
		return &step_player;
	if (workload->kind == WORKLOAD_COLLECTIVE)
		return needs_library(lab, workload) ? &benchmark_player : &collective_player;
	return workload->kind == WORKLOAD_POISSON ? &poisson_player : &flow_player;
}

static void play_free(struct play *play)
{
	senders_free(play);
	job_free(play->job);
	step_free(play->step);
	free(play->arrivals);
	free(play->followers);
	free(play);
}

static struct play *play_new(const struct lab *lab, const struct workload *workload, u32 number,
			     struct error *err)
{
	struct play *play = xcalloc(1, sizeof(*play));

	*play = (struct play){ workload, player_for(lab, workload), number };
	play->entropy = workload_stream(lab, number, STREAM_ENTROPY);
	TAILQ_INIT(&play->senders);
	if (!play->player || !play->player->prepare(lab, play, err))
		return play;
	play_free(play);
	return NULL;
}

int traffic_plan(const struct lab *lab, bool open_ended, struct traffic_capacity *capacity,
		 struct error *err)
{
	/* What is certain to be opened must fit. Room that is only in case is cut to the limit. */
	struct slot_need certain = { 0 }, room = { 0 };

	for (u32 i = 0; i < lab->workload_count; i++) {
		struct play *play = play_new(lab, &lab->workloads[i], i, err);
		struct slot_need *sum;

		if (!play)
			return -1;
		sum = play->player == &poisson_player ? &room : &certain;
		sum->qps += play->need.qps;
		sum->messages += play->need.messages;
		play_free(play);
		if (certain.qps > MAX_QPS)
			return refuse_qp_count(&lab->workloads[i], certain.qps, err);
	}
	if (open_ended) {
		u64 qps = 2ULL * lab->host_count * lab->host_count;

		qps = min_u64(max_u64(qps, MIN_SPARE_QPS), MAX_SPARE_QPS);
		room.qps += qps;
		room.messages += qps * SPARE_MESSAGES_PER_QP;
	}
	capacity->open_ended = open_ended;
	capacity->qps = 1 + min_u64(certain.qps + room.qps, MAX_QPS);
	capacity->messages =
		1 + certain.messages + min_u64(room.messages, SPARE_MESSAGES_PER_QP * MAX_QPS);
	return 0;
}

void traffic_free(struct traffic *traffic)
{
	if (!traffic)
		return;
	for (u32 i = 0; i < traffic->play_count; i++)
		play_free(traffic->plays[i]);
	completions_free(traffic);
	free(traffic->gpus);
	free(traffic->plays);
	json_decref(traffic->numbers);
	free(traffic->timers.heap);
	free(traffic->played_timers.heap);
	free(traffic->real_flows);
	eras_free(traffic->eras);
	rota_free(traffic->rota);
	spool_free(traffic->spool);
	slots_free(traffic->slots);
	free(traffic);
}

static int start_play(struct traffic *traffic, struct timer *timer, struct error *err)
{
	struct play *play = CONTAINER_OF(timer, struct play, timer);

	return play->player->start(traffic, play, err);
}

/* Refuses now what would otherwise fail when it starts. */
static int promise_slots(struct traffic *traffic, const struct workload *workload,
			 struct slot_need need, struct error *err)
{
	u64 free_qps = max_u64(traffic->capacity.qps, 1) - 1 - traffic->promised.qps -
		       traffic->poisson_qps;
	u64 free_messages = max_u64(traffic->capacity.messages, 1) - 1 - traffic->promised.messages;

	if (need.qps > free_qps || need.messages > free_messages)
		return refuse(
			err,
			"%s: %s needs %llu QPs and %llu message slots, and the lab has %llu and "
			"%llu free; stop other traffic, or put this in the lab file",
			workload->place, workload->name, need.qps, need.messages, free_qps,
			free_messages);
	traffic->promised.qps += need.qps;
	traffic->promised.messages += need.messages;
	return 0;
}

static int add_play(struct traffic *traffic, const struct workload *workload, struct error *err)
{
	struct play *play = play_new(traffic->lab, workload, traffic->play_count, err);

	if (!play)
		return -1;
	/* The bound for Poisson arrivals is far above what they use, so they take what is left. */
	if (play->player == &poisson_player)
		play->need = (struct slot_need){ 0 };
	if (promise_slots(traffic, workload, play->need, err)) {
		play_free(play);
		return -1;
	}
	*ARRAY_APPEND(traffic->plays, traffic->play_count) = play;
	if (!play->player)
		return 0;
	play->flows_unstarted = play->flows_planned;
	traffic->progress.flows_unfinished += play->flows_planned;
	play->holds = 1;
	play->player_holds = true;
	traffic->plays_unended++;
	play->timer.fire = start_play;
	return 0;
}

static void enter_name(struct traffic *traffic, const struct play *play)
{
	json_set_count(traffic->numbers, play->workload->name, play->number);
}

static struct play *find_play(const struct traffic *traffic, const char *name)
{
	const json_t *number = json_object_get(traffic->numbers, name);

	return number ? traffic->plays[json_integer_value(number)] : NULL;
}

static void schedule_after(struct traffic *traffic, struct play *play, u64 now_ps)
{
	for (u32 i = 0; i < play->workload->after_count; i++) {
		struct play *first = find_play(traffic, play->workload->after[i]);

		if (!first->holds)
			continue;
		*ARRAY_APPEND(first->followers, first->follower_count) = play;
		play->awaited++;
	}
	play->awaited += play->workload->during != NULL;
	play_schedule(traffic, play, now_ps);
}

struct traffic *traffic_new(const struct lab *lab, struct traffic_capacity capacity,
			    struct traffic_io io, struct error *err)
{
	struct traffic *traffic = xcalloc(1, sizeof(*traffic));

	traffic->lab = traffic->present_lab = lab;
	traffic->io = io;
	traffic->numbers = json_object();
	traffic->capacity = capacity;
	traffic->slots = slots_new(capacity);
	traffic->spool = spool_new(capacity.open_ended);
	traffic->eras = eras_new(lab);
	traffic->rota = rota_new(lab);
	for (u32 i = 0; i < lab->workload_count; i++) {
		if (add_play(traffic, &lab->workloads[i], err)) {
			traffic_free(traffic);
			return NULL;
		}
	}
	/* Only now, since an entry may wait for one that is written after it. */
	for (u32 i = 0; i < traffic->play_count; i++)
		enter_name(traffic, traffic->plays[i]);
	for (u32 i = 0; i < traffic->play_count; i++)
		schedule_after(traffic, traffic->plays[i], 0);
	return traffic;
}

int traffic_add(struct traffic *traffic, const struct workload *workload, u64 now_ps,
		struct error *err)
{
	if (workload->during)
		return refuse(err, "%s: 'during' is for the lab file; give a 'duration'",
			      workload->place);
	for (u32 i = 0; i < workload->after_count; i++) {
		const struct play *first = find_play(traffic, workload->after[i]);

		if (!first || !first->player)
			return refuse(err,
				      "%s: after: no traffic of built-in hosts is named '%.60s'",
				      workload->place, workload->after[i]);
	}
	if (add_play(traffic, workload, err))
		return -1;
	schedule_after(traffic, traffic->plays[traffic->play_count - 1], now_ps);
	enter_name(traffic, traffic->plays[traffic->play_count - 1]);
	return 0;
}

static int stop_play(struct traffic *traffic, struct play *play, struct error *err)
{
	if (!play->holds)
		return 0;
	timers_cancel(&traffic->timers, &play->timer);
	if (play->player->stop(traffic, play, err))
		return -1;
	play_close(traffic, play);
	return 0;
}

/* Not at once, since whoever found the failure was in the middle of that play's business. */
static int stop_failed_plays(struct traffic *traffic, struct error *err)
{
	for (u32 i = 0; traffic->plays_failing && i < traffic->play_count; i++)
		if (traffic->plays[i]->failure && stop_play(traffic, traffic->plays[i], err))
			return -1;
	traffic->plays_failing = false;
	return 0;
}

int traffic_fail_heaviest(struct traffic *traffic, u64 now_ps, struct error *err)
{
	CLEANUP(freep) u64 *packets = xcalloc(traffic->play_count, sizeof(*packets));
	struct play *heaviest = NULL;

	traffic->now_ps = max_u64(traffic->now_ps, now_ps);
	for (u32 qp = 1; qp < traffic->capacity.qps; qp++) {
		const struct connection *holder = slots_holder(traffic->slots, qp);
		struct play *play = holder ? holder->play : NULL;
		struct qp_counters counters;
		u64 done_bytes;

		if (!play || play->failure)
			continue;
		counters = traffic->io.read_counters(traffic->io.context, qp);
		done_bytes = play->workload->transport == TRANSPORT_UDP ? counters.received_bytes
									: counters.acked_bytes;
		if (counters.sent_bytes > done_bytes)
			packets[play->number] +=
				(counters.sent_bytes - done_bytes - 1) / play->workload->mtu_bytes +
				1;
		if (!heaviest || packets[play->number] > packets[heaviest->number])
			heaviest = play;
	}
	if (heaviest)
		play_fail(traffic, heaviest, "out_of_frames",
			  "the engine has room for no more frames, and this had most on their way");
	return stop_failed_plays(traffic, err);
}

void traffic_note_change(struct traffic *traffic, const struct lab *changed, u64 now_ps)
{
	traffic->present_lab = changed;
	eras_note_change(traffic->eras, changed, now_ps);
}

const char *traffic_failure(const struct traffic *traffic, u32 number)
{
	return number < traffic->play_count ? traffic->plays[number]->failure : NULL;
}

int traffic_stop(struct traffic *traffic, const char *name, u64 now_ps, struct error *err)
{
	bool known = !name;

	traffic->now_ps = max_u64(traffic->now_ps, now_ps);
	for (u32 i = 0; i < traffic->play_count; i++) {
		struct play *play = traffic->plays[i];

		if (name && strcmp(name, play->workload->name) != 0)
			continue;
		known = true;
		if (stop_play(traffic, play, err))
			return -1;
	}
	return known ? 0 : refuse(err, "no traffic is named \"%s\"", name);
}

int traffic_follow_program(struct traffic *traffic, const char *name, bool began, u64 now_ps,
			   struct error *err)
{
	traffic->now_ps = max_u64(traffic->now_ps, now_ps);
	for (u32 i = 0; i < traffic->play_count; i++) {
		struct play *play = traffic->plays[i];

		if (!play->holds || strcmp(play->workload->during ?: "", name) != 0)
			continue;
		if (began) {
			play->awaited--;
			play_schedule(traffic, play, now_ps);
		} else if (play->timer.fire != start_play) {
			timers_set(&traffic->timers, &play->timer, now_ps);
		} else if (stop_play(traffic, play, err)) {
			return -1;
		}
	}
	return 0;
}

u64 traffic_next_fixed_ps(const struct traffic *traffic)
{
	return timers_next_ps(&traffic->timers);
}

static u64 next_played_ps(const struct traffic *traffic)
{
	return later_ps(timers_next_ps(&traffic->played_timers), traffic->skipped_ps);
}

u64 traffic_next_ps(const struct traffic *traffic)
{
	return min_u64(traffic_next_fixed_ps(traffic), next_played_ps(traffic));
}

int traffic_advance(struct traffic *traffic, u64 now_ps, struct error *err)
{
	traffic->now_ps = max_u64(traffic->now_ps, now_ps);
	while (traffic_next_ps(traffic) <= now_ps) {
		bool played = next_played_ps(traffic) <= traffic_next_fixed_ps(traffic);
		struct timers *timers = played ? &traffic->played_timers : &traffic->timers;
		struct timer *timer = timers_first(timers);

		timers_cancel(timers, timer);
		if (!played && !timer->calm)
			fast_stir(traffic->fast);
		if (timer->fire(traffic, timer, err) || stop_failed_plays(traffic, err))
			return -1;
	}
	return 0;
}

void traffic_list_movers(const struct traffic *traffic, struct movers *movers)
{
	for (u32 i = 0; i < traffic->play_count; i++) {
		senders_list_movers(traffic->plays[i], movers);
		if (traffic->plays[i]->job && traffic->plays[i]->holds)
			job_list_movers(traffic->plays[i]->job, movers);
	}
}

int traffic_handle(struct traffic *traffic, const struct report *report, struct error *err)
{
	struct connection *connection = slots_holder(traffic->slots, report->qp);

	if (!connection || report->kind > REPORT_FAILED)
		return 0;
	traffic->now_ps = max_u64(traffic->now_ps, report->time_ps);
	return completions_take(traffic, connection, report, err) ? -1
								  : stop_failed_plays(traffic, err);
}

bool traffic_done(const struct traffic *traffic)
{
	return !traffic->plays_unended;
}

u64 traffic_done_ps(const struct traffic *traffic)
{
	return traffic->ended_ps;
}

bool traffic_is_playing(const struct traffic *traffic, u32 number)
{
	return number < traffic->play_count && traffic->plays[number]->holds;
}

int traffic_record(struct traffic *traffic, const struct flow_record *record, struct error *err)
{
	if (record->workload >= traffic->play_count || !lab_is_host(traffic->lab, record->from) ||
	    !lab_is_host(traffic->lab, record->to) || record->outcome > FLOW_FAILED)
		return fail(err, "a flow's record names an unknown workload, host or outcome");

	struct flow_record *place = ARRAY_APPEND(traffic->real_flows, traffic->real_flow_count);

	for (; place > traffic->real_flows && place[-1].start_ps > record->start_ps; place--)
		*place = place[-1];
	*place = *record;
	place->failure[sizeof(place->failure) - 1] = 0;
	traffic->progress.flows_unfinished++;
	if (record->outcome != FLOW_UNFINISHED)
		play_count_end(traffic, traffic->plays[record->workload], record->outcome);
	return 0;
}

struct traffic_progress traffic_progress(const struct traffic *traffic)
{
	struct traffic_progress progress = traffic->progress;
	double shares = 0;
	u32 played = 0;

	for (u32 i = 0; i < traffic->play_count; i++) {
		const struct play *play = traffic->plays[i];

		if (!play->player)
			continue;
		played++;
		shares += play->holds ? fmin(play->player->share_done(traffic, play), 1) : 1;
	}
	progress.share_done = played ? shares / played : 1;
	return progress;
}

bool traffic_qp_owner(const struct traffic *traffic, u32 qp, struct qp_owner *owner)
{
	const struct connection *connection = slots_holder(traffic->slots, qp);

	if (!connection)
		return false;

	struct pair ends = connection_ends(connection, qp);

	*owner = (struct qp_owner){ connection->play->workload->name, ends.from, ends.to,
				    connection->play->job != NULL };
	return true;
}
