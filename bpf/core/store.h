/* SPDX-License-Identifier: MIT */
/* Allocating, listing, copying and freeing frames. */
#pragma once

#include "core/platform.h"

INLINE void fifo_push(struct dp_fifo *fifo, u32 id, struct dp_frame *frame)
{
	frame->next = 0;
	if (fifo->head)
		frame_at(fifo->tail)->next = id;
	else
		fifo->head = id;
	fifo->tail = id;
}

/* As a MAC pads them, short frames count at the minimum length. */
INLINE u32 frame_bytes_with_fcs(const struct dp_frame *frame)
{
	u32 bytes = frame->packet.bytes, shortest_bytes = CLOCK->framing.shortest_bytes;

	return (bytes > shortest_bytes ? bytes : shortest_bytes) + CLOCK->framing.check_bytes;
}

INLINE u32 frame_wire_bytes(const struct dp_frame *frame)
{
	return frame_bytes_with_fcs(frame) + CLOCK->framing.gap_bytes;
}

/* Running out is a fault that ends the run. It must not pass for a drop in hardware. */
INLINE u32 frame_new(void)
{
	struct dp_store *store = &CLOCK->frames;
	u32 id = store->free;

	if (id) {
		store->free = frame_at(id)->next;
	} else if (store->fresh < store->end) {
		id = store->fresh++;
	} else {
		CLOCK->fault = FAULT_STORAGE;
		CLOCK->stopped = true;
		return 0;
	}
	if (UNLIKELY(++store->in_use == CLOCK->frames_alarm))
		CLOCK->stopped = true;
	*frame_at(id) = (struct dp_frame){ .flags = FRAME_BUILT };
	return id;
}

RARE_ROUTINE int body_free(u32 first)
{
	struct dp_store *store = &CLOCK->chunks;
	u32 id = first;

	NO_UNROLL
	for (int i = 0; i < MAX_CHUNKS && id; i++) {
		struct dp_chunk *chunk = chunk_at(id);
		u32 next = chunk->next;

		chunk->next = store->free;
		store->free = id;
		store->in_use--;
		id = next;
	}
	return 0;
}

INLINE u32 frame_body(const struct dp_frame *frame)
{
	return frame->flags & FRAME_BUILT ? 0 : frame->body;
}

INLINE void frame_free(u32 id, struct dp_frame *frame)
{
	struct dp_store *store = &CLOCK->frames;

	if (UNLIKELY(frame_body(frame)))
		body_free(frame->body);
	frame->next = store->free;
	store->free = id;
	store->in_use--;
}

/* Has the next tick free a list of frames, which may be one. */
INLINE void frames_free_later(u32 first, struct dp_frame *last)
{
	last->next = CLOCK->spent_frames;
	CLOCK->spent_frames = first;
}

RARE_ROUTINE u32 chunk_clone(u32 original)
{
	struct dp_store *store = &CLOCK->chunks;
	u32 id = store->free ? store->free : store->fresh++;
	struct dp_chunk *chunk = chunk_at(id);

	if (store->free)
		store->free = chunk->next;
	store->in_use++;
	__builtin_memcpy(chunk->words, chunk_at(original)->words, CHUNK_BYTES);
	chunk->next = 0;
	return id;
}

/* Real hosts leave this many frames free for the pauses and CNPs that the fabric must send. */
#define FRAMES_KEPT_BACK 4096

INLINE bool store_has(const struct dp_store *store, u32 count)
{
	return store->in_use + count < store->end;
}

/* A copy of a frame that has bytes, or 0 if there is no room. */
RARE_ROUTINE u32 frame_clone(u32 original_id)
{
	const struct dp_frame *original = frame_at(original_id);
	u32 count = frame_body(original) ? chunks_for(original->packet.bytes) : 0;
	u32 id, from = original->body, last = 0;

	if (!store_has(&CLOCK->frames, FRAMES_KEPT_BACK) || !store_has(&CLOCK->chunks, count))
		return 0;
	id = frame_new();
	*frame_at(id) = *original;
	__builtin_memcpy(__builtin_assume_aligned(head_at(id), 8),
			 __builtin_assume_aligned(head_at(original_id), 8), sizeof(struct dp_head));
	NO_UNROLL
	for (u32 i = 0; i < MAX_CHUNKS && i < count; i++) {
		u32 copy = chunk_clone(from);

		if (last)
			chunk_at(last)->next = copy;
		else
			frame_at(id)->body = copy;
		last = copy;
		from = chunk_at(from)->next;
	}
	return id;
}
