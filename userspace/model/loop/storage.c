// SPDX-License-Identifier: MIT
#include "model/loop/storage.h"

#include "model/loop/inputs.h"

/* Within what real hosts' frames leave free, so that those alone never raise the alarm. */
#define ALARM_FRAMES 2048
/* Growing loads the programs anew, so it goes in large steps. */
#define GROWTH_FACTOR 4

static u32 reachable_frames(const struct agent *agent)
{
	u32 most = agent->machine ? agent->machine->most_frames(agent) : 0;

	return max_u64(most, agent->fabric->tables->clock->frames.end);
}

int storage_review(struct agent *agent, struct error *err)
{
	struct dp_clock *state = agent->fabric->tables->clock;
	const struct dp_store *store = &state->frames;
	u32 frames;

	if (store->in_use + 2 * ALARM_FRAMES < store->end)
		state->frames_alarm = store->end - ALARM_FRAMES;
	if (store->in_use < state->frames_alarm)
		return 0;
	frames = min_u64((u64)GROWTH_FACTOR * store->end, reachable_frames(agent));
	if (frames > store->end + 2 * ALARM_FRAMES)
		return agent->machine->grow_frames(agent, frames, err) ? -1
								       : storage_review(agent, err);
	/* A workload that fails here leaves frames for a while, so the next alarm is higher. */
	state->frames_alarm = (store->in_use + store->end) / 2;
	if (!agent->options.persistent)
		return 0;
	if (store->end - store->in_use < ALARM_FRAMES / 32)
		return input_to_traffic(agent, ENTRY_STOP, 0, NULL, 0, err);
	return input_to_traffic(agent, ENTRY_SHED, 0, NULL, 0, err);
}

int storage_check(const struct agent *agent, const struct lab *changed, struct error *err)
{
	u64 needed = layout_needed_frames(changed);

	if (needed <= layout_needed_frames(agent->lab) || needed <= reachable_frames(agent))
		return 0;
	return refuse(
		err,
		"links and buffers would then hold %llu frames, and this lab has room for %u; "
		"use a shorter delay or a lower speed%s",
		needed, reachable_frames(agent),
		lab_has_routers(changed) || agent->options.engine == ENGINE_OFFLINE
			? ", or put the setting in the lab file"
			: "");
}
