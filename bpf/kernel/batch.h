/* SPDX-License-Identifier: MIT */
/*
 * Divides the outbox into batches, one for each carrier. A large fabric's veths do not fit the
 * cache, so its outbox is long, and each link's frames are taken together. An outbox of one batch
 * keeps its order, so that a frame's slot is its position.
 */
#pragma once

#include "packet/render.h"

static long batch_add(u32 step __attribute__((unused)), void *unused __attribute__((unused)))
{
	struct dp_batching *batching = &CLOCK->batching;
	struct dp_crossing *crossing = crossing_at(batching->same_link ?: batching->cursor++);

	if (crossing->taken)
		return 0;
	crossing->taken = true;
	batching->same_link = crossing->same_link;
	port_at(crossing->port)->last_crossing = 0;
	*batch_at(batching->count) = *crossing;
	crossing_render(crossing, batching->count++);
	return !--batching->unsent || batching->count == BATCH_SLOTS;
}

INLINE void batch_fill(void)
{
	CLOCK->batching.count = 0;
	CLOCK->batching.batches++;
	if (CLOCK->batching.unsent)
		bpf_loop(MAX_OUTBOX_SLOTS + BATCH_SLOTS, batch_add, NULL, 0);
}
