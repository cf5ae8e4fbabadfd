// SPDX-License-Identifier: MIT
/*
 * Taking over from a dead agent. The data plane stands as its last tick left it. The agent's own
 * state is rebuilt from the journal, and whatever the dead one may have half done is done again.
 */
#include <rocelab/version.h>
#include <string.h>

#include "agent/journal/persistent.h"
#include "base/json.h"
#include "base/memory.h"
#include "linux/hosts/program_runs.h"

static json_t *entry_json(const struct journal_entry *entry)
{
	return json_loadb(entry->data, strnlen(entry->data, entry->bytes), 0, NULL);
}

static int check_base(const struct agent *agent, const json_t *base, const struct lab *expected,
		      struct error *err)
{
	CLEANUP(freep) char *text = expected ? doc_text(expected->doc, err) : NULL;
	const char *name = runtime_name(agent->runtime);

	if (strcmp(json_get_text(base, "version"), ROCELAB_VERSION) != 0)
		return fail(err, "another version of rocelab brought %s up; take it down", name);
	if (expected && (!text || strcmp(text, json_get_text(base, "lab")) != 0))
		return refuse(err,
			      "a different lab named %s is up, without its agent; carry it on with "
			      "'rocelab up --resume --lab %s', or remove it with 'rocelab down %s'",
			      name, name, name);
	return 0;
}

static int load_lab(struct agent *agent, const struct lab *expected, struct error *err)
{
	json_auto_t *base = NULL;

	if (journal_load(agent->journal, err))
		return -1;
	base = entry_json(journal_peek(agent->journal));
	if (check_base(agent, base, expected, err))
		return -1;
	agent->loaded_lab = lab_from_text(json_get_text(base, "lab"), agent->journal->path, err);
	agent->first_lab = agent->lab = agent->loaded_lab;
	return agent->lab ? 0 : -1;
}

static void adopt(struct agent *agent, struct lab *lab, const json_t *noted, u64 now_ps)
{
	json_array_clear(agent->cut_links);
	json_array_extend(agent->cut_links, json_object_get(noted, "cut_links"));
	agent_adopt_lab(agent, lab, now_ps);
}

static int replay_base(struct agent *agent, const struct journal_entry *entry, struct error *err)
{
	json_auto_t *base = entry_json(entry);

	if (json_has(base, "settings")) {
		struct lab *lab =
			lab_from_text(json_get_text(base, "settings"), agent->journal->path, err);

		if (!lab)
			return -1;
		adopt(agent, lab, base, entry->now_ps);
	}
	agent->reroute_ps =
		json_has(base, "reroute_ps") ? json_get_count(base, "reroute_ps") : NEVER_PS;
	agent->pacer.dilation = json_get_real(base, "dilation");
	agent->pacer.paused = json_has(base, "paused");
	agent->options.journal_limit_bytes =
		agent->options.journal_limit_bytes ?: json_get_count(base, "limit_bytes");
	agent->forgotten_count = json_get_count(base, "forgotten");
	agent->journal->lacks_traffic = json_has(base, "lacks_traffic");
	return json_has(base, "own_traffic_over") ? agent_forget_traffic(agent, err) : 0;
}

static int replay_change(struct agent *agent, const struct journal_entry *entry, struct error *err)
{
	json_auto_t *change = entry_json(entry);
	const json_t *list = json_object_get(change, "assignments");
	CLEANUP(freep) char **assignments = xcalloc(json_array_size(list) + 1, sizeof(char *));
	struct lab *lab;

	for (size_t i = 0; i < json_array_size(list); i++)
		assignments[i] = (char *)json_string_value(json_array_get(list, i));
	lab = lab_change(agent->lab, assignments, json_array_size(list),
			 json_get_text_or_null(change, "node"), err);
	if (!lab)
		return -1;
	adopt(agent, lab, change, entry->now_ps);
	return 0;
}

static int replay(struct agent *agent, const struct journal_entry *entry, struct error *err)
{
	bool no_tick_since = entry->ticks == agent->fabric->tables->clock->ticks;

	agent->next_event = entry->next_event;
	agent->journal->next_command = entry->commands;
	switch (entry->kind) {
	case ENTRY_BASE:
		return replay_base(agent, entry, err);
	case ENTRY_REPORT:
		if (no_tick_since && agent->fabric->tables->clock->report_count)
			agent->reports_taken = entry->index + 1;
		return input_apply(agent, entry->kind, entry->data, entry->now_ps, err);
	case ENTRY_ADVANCE:
	case ENTRY_STOP:
	case ENTRY_SHED:
	case ENTRY_PROGRAM_BEGAN:
	case ENTRY_PROGRAM_ENDED:
		return input_apply(agent, entry->kind, entry->bytes ? entry->data : NULL,
				   entry->now_ps, err);
	case ENTRY_START:
		return agent_add_workload(agent, entry->data, entry->now_ps, err) ? 0 : -1;
	case ENTRY_CHANGE:
		return replay_change(agent, entry, err);
	case ENTRY_REROUTE:
		agent->reroute_ps = NEVER_PS;
		/* Routes that do not fit were left out the first time too. */
		if (no_tick_since)
			fabric_reroute(agent->fabric, agent->lab, err);
		return 0;
	case ENTRY_PACE:
		memcpy(&agent->pacer.dilation, entry->data, sizeof(agent->pacer.dilation));
		agent->pacer.paused = entry->index;
		return 0;
	case ENTRY_MARK:
		return 0;
	default:
		return fail(err, "it holds an entry out of place");
	}
}

/* The QPs that nobody now plays would go on sending what had been posted to them. */
static void close_unowned_qps(struct agent *agent)
{
	const struct dp_tables *tables = agent->fabric->tables;
	const struct dp_clock *state = tables->clock;
	u32 given = state->command_count;

	for (u32 number = state->commands_done; number != given; number++) {
		struct command command = tables->commands[number % COMMAND_SLOTS];

		if (command.kind == COMMAND_OPEN)
			fabric_submit(agent->fabric,
				      &(struct command){ COMMAND_CLOSE, command.qp });
	}
	for (u32 qp = 1; qp < agent->capacity.qps; qp++)
		if (tables->qps[qp].state == QP_OPEN)
			fabric_submit(agent->fabric, &(struct command){ COMMAND_CLOSE, qp });
	notice("the journal had outgrown its limit, so any traffic that was running has been "
	       "stopped");
}

/* They were waiting for a start that only the dead agent could give. */
static void release_held_qps(struct fabric *fabric)
{
	for (u32 qp = 1; qp < fabric->tables->sizes.qps; qp++)
		if (fabric->tables->qps[qp].held)
			fabric_submit(fabric, &(struct command){ COMMAND_RELEASE, qp });
}

/*
 * Whether settings were half written, or their commands died in the backlog. Then no event has run
 * since, and they can be applied again. At a later time that could nudge the order of packets.
 */
static bool is_half_applied(const struct agent *agent, const struct journal_entry *entry)
{
	const struct journal_entry *after =
		entry->kind == ENTRY_BASE ? entry : journal_peek(agent->journal);

	if (entry->kind != ENTRY_BASE && entry->kind != ENTRY_CHANGE)
		return false;
	return !after || (s32)(after->commands - agent->fabric->tables->clock->command_count) > 0;
}

/*
 * A replay gives only the commands that the dead agent had not. Any that were not traffic's and
 * died in its backlog are replaced by harmless ones, so that the journal's numbers stay true.
 */
static bool is_new_command(struct agent *agent)
{
	s32 ahead = (s32)(agent->journal->next_command++ - fabric_commands_given(agent->fabric));

	for (s32 i = 0; i < ahead; i++)
		fabric_submit(agent->fabric, &(struct command){ COMMAND_REVIEW_PORT });
	return ahead >= 0;
}

/* If the journal ends here, no tick has run since, so the tables still hold the answer. */
static const struct qp_counters *noted_counters(struct agent *agent)
{
	const struct journal_entry *next = journal_peek(agent->journal);

	if (!next || next->kind != ENTRY_COUNTERS || next->bytes != sizeof(struct qp_counters))
		return NULL;
	return (const void *)journal_next(agent->journal)->data;
}

static int replay_journal(struct agent *agent, struct error *err)
{
	static const struct replay from_journal = { is_new_command, noted_counters };
	struct fabric *fabric = agent->fabric;
	const struct journal_entry *entry;
	bool half_applied = false;

	agent->replay = &from_journal;
	while ((entry = journal_next(agent->journal))) {
		half_applied |= is_half_applied(agent, entry);
		if (replay(agent, entry, err))
			return error_prefix(err, "cannot replay %s: ", agent->journal->path);
	}
	agent->replay = NULL;
	journal_end_replay(agent->journal);
	fabric->tables->clock->agent_asleep = false;
	if (agent->journal->lacks_traffic)
		close_unowned_qps(agent);
	release_held_qps(fabric);
	if (half_applied)
		fabric_apply(fabric, agent->lab);
	input_note(agent, ENTRY_MARK, 0, NULL, 0);
	routing_free(fabric->routing);
	fabric->routing = routing_compute(agent->lab, err);
	return fabric->routing ? 0 : -1;
}

struct agent *agent_resume(const char *name, const struct lab *expected,
			   struct agent_options options, struct error *err)
{
	struct agent *agent;

	options.resumed = true;
	agent = agent_allocate(NULL, options);
	if (agent_find_runtime(agent, name, err) || journal_start(agent, err) ||
	    load_lab(agent, expected, err) || agent_find_fabric(agent, err) ||
	    replay_journal(agent, err) || agent_follow_namespaces(agent, err) ||
	    program_runs_start(agent, err))
		return agent_abandon(agent);
	return agent;
}
