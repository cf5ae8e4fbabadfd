// SPDX-License-Identifier: MIT
/*
 * The agent's loop. It decides things only at fabric times that the lab determines, never at the
 * end of a tick, which is why a result does not depend on the engine or on the machine's load.
 */
#include "model/loop/agent.h"

#include "base/clock.h"
#include "base/memory.h"
#include "model/loop/inputs.h"
#include "model/loop/storage.h"

#define SERVE_INTERVAL_NS 2000000ULL
#define LONGEST_SLEEP_NS 100000000ULL
/* With a high dilation, events this close in fabric time share a waking. */
#define SLEEP_GRAIN_PS 100000
#define LONGEST_GRAIN_NS 500000
#define FIRST_DRAIN_STEP_PS PS_PER_US
/* Such a lab may hold frames on purpose, to see what fits. It runs to its duration. */
#define SHORT_DURATION_PS PS_PER_S

static u64 next_event_ps(const struct agent *agent)
{
	const struct lab *lab = agent->first_lab;

	return agent->next_event < lab->event_count ? lab->events[agent->next_event].at_ps
						    : NEVER_PS;
}

static int play_timeline(struct agent *agent, struct error *err)
{
	u64 now_ps = agent_now_ps(agent);

	while (next_event_ps(agent) <= now_ps) {
		const struct lab_event *event = &agent->first_lab->events[agent->next_event++];

		if (!agent_change(agent, event->assignments, event->assignment_count, NULL, err))
			continue;
		/* It was checked at load, so a live change has since made it impossible. */
		if (!agent->options.persistent)
			return -1;
		notice("an event of the lab was left out: %s", err->text);
		input_note(agent, ENTRY_MARK, 0, NULL, 0);
	}
	if (agent->reroute_ps > now_ps)
		return 0;
	agent->reroute_ps = NEVER_PS;
	fast_forget(agent->fast);
	input_note(agent, ENTRY_REROUTE, 0, NULL, 0);
	if (!fabric_reroute(agent->fabric, agent->lab, err))
		return 0;
	if (!agent->options.persistent)
		return -1;
	notice("%s, so the old ones stay", err->text);
	return 0;
}

static bool services_busy(const struct agent *agent)
{
	FOR_EACH_SERVICE(service, agent)
		if (service->busy)
			return true;
	return false;
}

/* When traffic is over, frames may still be on their way. They are given time in growing steps. */
static void watch_for_end(struct agent *agent)
{
	u64 now_ps = agent_now_ps(agent), waited_ps;
	bool waits_for_duration = !agent->lab->workload_count &&
				  agent->lab->duration_ps != NEVER_PS &&
				  !lab_awaits_programs(agent->lab);

	if (now_ps >= agent->lab->duration_ps) {
		agent->ending =
			agent->traffic_end_ps == NEVER_PS ? ENDING_DURATION : ENDING_FINISHED;
		return;
	}
	if (!traffic_done(agent->traffic) || services_busy(agent) || waits_for_duration)
		return;
	if (agent->traffic_end_ps == NEVER_PS) {
		bool only_builtin = agent->lab->workload_count && !lab_has_real_hosts(agent->lab);

		agent->traffic_end_ps = only_builtin ? traffic_done_ps(agent->traffic) : now_ps;
		agent->drain_ps = now_ps + FIRST_DRAIN_STEP_PS;
	}
	if (now_ps < agent->drain_ps)
		return;
	waited_ps = now_ps - agent->traffic_end_ps;
	agent->drain_ps = now_ps + waited_ps;
	if (!agent->fabric->tables->clock->frames.in_use || agent->pacer.dilation > 0)
		agent->ending = ENDING_FINISHED;
}

/* Whether any event that is still to come changes a setting. */
static bool timeline_matters(struct agent *agent)
{
	CLEANUP(lab_freep) struct lab *ahead = NULL;

	for (u32 i = agent->next_event;
	     i < agent->first_lab->event_count && agent->events_that_matter <= agent->next_event;
	     i++) {
		const struct lab_event *event = &agent->first_lab->events[i];
		struct error err;
		struct lab *lab = lab_change_quietly(ahead ?: agent->lab, event->assignments,
						     event->assignment_count, NULL, &err);

		if (!lab || !lab_is_unchanged(agent->lab, lab))
			agent->events_that_matter = i + 1;
		lab_freep(&ahead);
		ahead = lab;
	}
	return agent->events_that_matter > agent->next_event;
}

static enum ending ending_for(const struct agent *agent, enum verdict verdict)
{
	if (verdict == VERDICT_DEADLOCK)
		return ENDING_DEADLOCK;
	if (agent->traffic_end_ps != NEVER_PS)
		return ENDING_FINISHED;
	if (agent->lab->duration_ps <= SHORT_DURATION_PS || !agent->lab->workload_count)
		return ENDING_NONE;
	return ENDING_STALLED;
}

static void check_health(struct agent *agent)
{
	u64 wake_ps = min_u64(agent->reroute_ps, traffic_next_ps(agent->traffic));
	struct outlook outlook = { wake_ps, next_event_ps(agent), agent->fast };
	enum verdict verdict = health_check(&agent->health, agent->lab, agent->fabric, outlook);

	if (verdict != VERDICT_MOVING && !agent->options.persistent && wake_ps == NEVER_PS &&
	    ending_for(agent, verdict) && !timeline_matters(agent))
		agent->ending = ending_for(agent, verdict);
}

static int do_what_is_due(struct agent *agent, struct error *err)
{
	u64 now_ps = agent_now_ps(agent);

	if (play_timeline(agent, err))
		return -1;
	if (traffic_next_ps(agent->traffic) <= now_ps &&
	    input_to_traffic(agent, ENTRY_ADVANCE, 0, NULL, 0, err))
		return -1;
	FOR_EACH_SERVICE(service, agent) {
		if (!service->due_ps || service->due_ps > now_ps)
			continue;
		if (service->reads_counters)
			fast_settle(agent->fast);
		if (service->on_time(service, agent, err))
			return -1;
	}
	if (agent->health.due_ps <= agent->fabric->tables->clock->now_ps)
		check_health(agent);
	if (!agent->options.persistent && !agent->ending)
		watch_for_end(agent);
	return 0;
}

/* Of the things that keep their times while `--fast` holds the data plane still. */
static u64 next_fixed_stop_ps(const struct agent *agent)
{
	u64 stop_ps = min_u64(next_event_ps(agent), traffic_next_fixed_ps(agent->traffic));

	stop_ps = min_u64(stop_ps, agent->reroute_ps);
	if (!agent->options.persistent)
		stop_ps = min_u64(stop_ps, min_u64(agent->drain_ps, agent->lab->duration_ps));
	FOR_EACH_SERVICE(service, agent)
		if (service->due_ps)
			stop_ps = min_u64(stop_ps, service->due_ps);
	return stop_ps;
}

static u64 next_stop_ps(const struct agent *agent)
{
	u64 health_ps = agent->health.due_ps + agent->fabric->tables->clock->skipped_ps;

	return min_u64(next_fixed_stop_ps(agent),
		       min_u64(traffic_next_ps(agent->traffic), health_ps));
}

static void share_frame(void *context, const struct dp_crossing *crossing, const u8 *bytes,
			u32 length)
{
	struct agent *agent = context;

	FOR_EACH_SERVICE(service, agent)
		if (service->wants_frames)
			service->on_frame(service, agent, crossing, bytes, length);
}

static int take_reports(struct agent *agent, struct error *err)
{
	const struct dp_tables *tables = agent->fabric->tables;

	for (u32 i = agent->reports_taken; i < tables->clock->report_count; i++) {
		const struct report *report = &tables->reports[i];

		if (report->kind <= REPORT_FAILED &&
		    input_to_traffic(agent, ENTRY_REPORT, i, report, sizeof(*report), err))
			return -1;
		if (report->kind == REPORT_STORM_DETECTED)
			health_note_storm(&agent->health, tables, report);
		FOR_EACH_SERVICE(service, agent)
			if (service->on_report)
				service->on_report(service, agent, report);
	}
	tables->clock->report_count = agent->reports_taken = 0;
	return 0;
}

static int tick(struct agent *agent, struct error *err)
{
	struct fabric *fabric = agent->fabric;
	u64 limit_ps = next_stop_ps(agent);

	if (fast_is_coasting(agent->fast)) {
		fast_coast(agent->fast, next_fixed_stop_ps(agent));
		return 0;
	}
	if (pacer_holds(&agent->pacer)) {
		u64 due_ps = min_u64(limit_ps, fabric_next_event_ps(fabric));

		limit_ps = min_u64(limit_ps,
				   pacer_limit_ps(&agent->pacer, agent_now_ps(agent), due_ps));
	}
	if (storage_review(agent, err))
		return -1;
	fabric->on_frame = NULL;
	fabric->frame_context = agent;
	FOR_EACH_SERVICE(service, agent)
		if (service->wants_frames)
			fabric->on_frame = share_frame;
	fabric->late = agent->pacer.late;
	return fabric_advance(fabric, limit_ps, err) ? -1 : take_reports(agent, err);
}

static u64 idle_ns(const struct agent *agent)
{
	u64 due_ps = min_u64(next_stop_ps(agent), fabric_next_ps(agent->fabric));
	u64 wait_ns = pacer_wait_ns(&agent->pacer, due_ps, LONGEST_SLEEP_NS);
	u64 grain_ns = (u64)(agent->pacer.dilation * SLEEP_GRAIN_PS / PS_PER_NS);

	return wait_ns ? max_u64(wait_ns, min_u64(grain_ns, LONGEST_GRAIN_NS)) : 0;
}

/* Sleeps if fabric time has caught up with the wall. Returns whether a descriptor woke it. */
static bool rest(struct agent *agent)
{
	u32 *asleep = &agent->fabric->tables->clock->agent_asleep;
	bool woken = false, rung;
	u64 wait_ns;

	if (!agent->machine || !pacer_holds(&agent->pacer) || idle_ns(agent) < SHORTEST_SLEEP_NS)
		return false;
	/* Look again after setting the flag, or a frame that came just before it would not ring. */
	__atomic_store_n(asleep, !agent->pacer.paused, __ATOMIC_SEQ_CST);
	wait_ns = idle_ns(agent);
	if (wait_ns)
		woken = agent->machine->sleep(agent, wait_ns);
	rung = !__atomic_exchange_n(asleep, 0, __ATOMIC_SEQ_CST) && !agent->pacer.paused;
	return woken && !rung;
}

static int serve(struct agent *agent, bool woken, struct error *err)
{
	u64 now_ns = wall_ns();

	woken |= agent->fabric->tables->clock->failed_port != 0;
	if (!woken && now_ns - agent->served_wall_ns < SERVE_INTERVAL_NS)
		return 0;
	agent->served_wall_ns = now_ns;
	if (agent_interrupted)
		agent->ending = ENDING_INTERRUPTED;
	FOR_EACH_SERVICE(service, agent)
		if (service->serve && service->serve(service, agent, err))
			return -1;
	return 0;
}

/* An `until_wall_ns` of 0 is never. */
static int run_until(struct agent *agent, u64 until_wall_ns, struct error *err)
{
	pacer_set(&agent->pacer, agent->pacer.dilation, agent->pacer.paused, agent_now_ps(agent));
	/* Those of a dead agent's last tick. */
	if (agent->options.resumed && take_reports(agent, err))
		return -1;
	for (u32 turn = 0; !agent->ending; turn++) {
		bool paced = pacer_holds(&agent->pacer);

		if (do_what_is_due(agent, err))
			return -1;
		if (agent->ending)
			break;
		/* Reading the wall clock after every tick would show in the speed of small ones. */
		if ((paced || turn % 16 == 0) && serve(agent, rest(agent), err))
			return -1;
		if (tick(agent, err))
			return -1;
		if (until_wall_ns && turn && wall_ns() > until_wall_ns)
			break;
	}
	return 0;
}

int agent_try(struct agent *agent, struct error *err)
{
	return run_until(agent, wall_ns() + SERVE_INTERVAL_NS, err);
}

int agent_run(struct agent *agent, struct error *err)
{
	struct error later_err;
	int failed = run_until(agent, 0, err);

	if (failed)
		agent->ending = ENDING_ERROR;
	FOR_EACH_SERVICE(service, agent)
		if (service->finish && service->finish(service, agent, failed ? &later_err : err))
			failed = -1;
	return failed;
}
