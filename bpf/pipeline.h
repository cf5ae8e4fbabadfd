/* SPDX-License-Identifier: MIT */
/*
 * An arriving frame's way to a queue or to a NIC's transport. There is one, for every port of every
 * node. The stages are called as siblings, so that each has all the call depth that is left.
 */
#pragma once

#include "nic/builtin.h"
#include "nic/real.h"
#include "port/admit.h"
#include "port/receive.h"
#include "switch/attached.h"
#include "switch/infiniband.h"
#include "switch/sample.h"
#include "switch/tenants.h"

#define RUN_STAGE(stage, routine)                                                                  \
	(verdict = verdict_stage(verdict) == (stage) ? routine(verdict_operand(verdict), id)       \
						     : verdict)

/* From the choice of an egress port into its queue. */
INLINE u64 pipeline_egress(u32 id, u64 verdict)
{
	if (MAY_NEED(outside)) {
		RUN_STAGE(STAGE_NEIGHBOUR, neighbour_resolve);
		RUN_STAGE(STAGE_TAG, attached_tag);
	}
	RUN_STAGE(STAGE_ADMIT, port_admit);
	RUN_STAGE(STAGE_OVERFLOW, port_overflow);
	RUN_STAGE(STAGE_ENQUEUE, queue_push);
	return verdict;
}

/* The last port of a flood takes the frame itself, and the others take copies. */
INLINE u64 pipeline_flood(u32 vlan, u32 id)
{
	u32 index = frame_at(id)->in_port, out = bridge_flood_next(index, vlan, 0);

	if (out == NO_PORT)
		return frame_end_on_link(index, id);
	NO_UNROLL
	for (int i = 0; i < MAX_ATTACHMENTS && out != NO_PORT; i++) {
		u32 next = bridge_flood_next(index, vlan, port_at(out)->attachment);
		u32 copy = next == NO_PORT ? id : frame_clone(id);

		if (copy)
			pipeline_egress(copy, go_to_tag(out, vlan));
		else
			(*drop_counter(out, DROP_NO_STORAGE))++;
		out = next;
	}
	return STAGE_WAITING;
}

INLINE u64 pipeline_nic(u32 id, u64 verdict)
{
	if (MAY_NEED(outside)) {
		RUN_STAGE(STAGE_FROM_HOST, real_from_host);
		RUN_STAGE(STAGE_REAL_NIC, real_receive);
	}
	RUN_STAGE(STAGE_BUILTIN_NIC, builtin_receive);
	RUN_STAGE(STAGE_DELIVER, builtin_deliver);
	RUN_STAGE(STAGE_TRIMMED, trimmed_receive);
	RUN_STAGE(STAGE_READ, read_take_request);
	RUN_STAGE(STAGE_REQUESTER, requester_on_response);
	RUN_STAGE(STAGE_CONTROLLER, notify_sender);
	return verdict;
}

/* A port is unusual if it samples, or starts elsewhere than at the plain look-up. */
INLINE u64 pipeline_unusual(u32 index, u32 id)
{
	if (CLOCK->infiniband)
		return lid_look_up(index, id);
	if (MAY_NEED(tunnels) && CLOCK->has_tenants)
		return tenant_look_up(index, id);
	if (MAY_NEED(outside) && port_at(index)->attachment)
		return attached_receive(index, id);
	return go_to(STAGE_LOOK_UP, index);
}

INLINE u64 pipeline_switch(u32 id, u64 verdict)
{
	u32 sample = 0;

	if (UNLIKELY(verdict_stage(verdict) == STAGE_UNUSUAL)) {
		u32 index = verdict_operand(verdict);

		sample = MAY_NEED(samples) && CLOCK->sample_rate ? sample_take(index, id) : 0;
		verdict = pipeline_unusual(index, id);
	}
	RUN_STAGE(STAGE_LOOK_UP, switch_look_up);
	RUN_STAGE(STAGE_CHOOSE_PATH, switch_choose_path);
	if (UNLIKELY(sample))
		sample_note_way(sample - 1, verdict);
	if (MAY_NEED(outside))
		RUN_STAGE(STAGE_FLOOD, pipeline_flood);
	return verdict;
}

/* The first frame in flight towards a port is due. If it stays nowhere, its credit goes back. */
INLINE void on_arrival(u32 index)
{
	const struct dp_port *port = port_at(index);
	u32 id = port->arriving.head, owed_bytes = 0, priority = 0;
	u64 verdict;

	if (UNLIKELY(port->credit_mask)) {
		priority = frame_at(id)->priority;
		owed_bytes = credit_taken_bytes(port, frame_at(id));
	}
	verdict = port_arrive(index, id);
	RUN_STAGE(STAGE_CLASSIFY, port_classify);
	verdict = verdict_stage(verdict) < STAGE_UNUSUAL ? pipeline_nic(id, verdict)
							 : pipeline_switch(id, verdict);
	if (pipeline_egress(id, verdict) == STAGE_GONE && owed_bytes)
		credit_return(index, priority, owed_bytes);
}
