/* SPDX-License-Identifier: MIT */
/*
 * The way in for frames from outside. They come on any CPU, even during a tick, so XDP only stages
 * them in a ring. The tick copies them into its own storage and gives them a fabric time.
 */
#pragma once

#include "packet/parse.h"
#include "port/link.h"

#define CLAIM_ATTEMPTS 16

/* Full barriers on both machines, and the strongest that BPF has on Linux 6.1. */
#define ATOMIC_READ(pointer) __sync_fetch_and_or(pointer, 0)
#define ATOMIC_WRITE(pointer, value) ((void)__sync_lock_test_and_set(pointer, value))

INLINE u64 edge_position(u32 frame_count, u32 chunk_count)
{
	return (u64)frame_count << 32 | chunk_count;
}

INLINE u32 edge_chunks_for(const struct dp_edge *edge, u32 bytes)
{
	return bytes > port_at(edge->port)->max_frame_bytes ? 0 : chunks_for(bytes);
}

/* Claims a frame with room for `bytes`, or counts a drop and returns 0. */
RARE_ROUTINE u32 edge_claim(u32 edge_index, u32 bytes)
{
	struct dp_edge *edge = edge_at(edge_index);
	u32 count = edge_chunks_for(edge, bytes);

	NO_UNROLL
	for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
		u64 released = ATOMIC_READ(&edge->released), claimed = ATOMIC_READ(&edge->claimed);
		u32 frame_number = claimed >> 32, chunk_number = claimed, id;

		if (frame_number - (u32)(released >> 32) > edge->frame_mask ||
		    chunk_number + count - (u32)released > edge->chunk_mask)
			break;
		if (__sync_val_compare_and_swap(
			    &edge->claimed, claimed,
			    edge_position(frame_number + 1, chunk_number + count)) != claimed)
			continue;
		id = edge->first_frame + (frame_number & edge->frame_mask);
		frame_at(id)->body =
			count ? edge->first_chunk + (chunk_number & edge->chunk_mask) : 0;
		frame_at(id)->flags = FRAME_RENDERED;
		return id;
	}
	__sync_fetch_and_add(drop_counter(edge->port, DROP_STAGING), 1);
	return 0;
}

/* Hands a claimed frame, its bytes now in place, to the tick. */
INLINE void edge_commit(u32 edge_index, u32 id, u32 bytes)
{
	frame_parse(id, id, bytes, port_at(edge_at(edge_index)->port)->max_frame_bytes);
	ATOMIC_WRITE(&frame_at(id)->staged, 1);
}

/* Frames arrive no faster than the port's speed, however fast the kernel handed them over. */
RARE_ROUTINE int edge_schedule(u32 edge_index, u32 id)
{
	struct dp_edge *edge = edge_at(edge_index);
	struct dp_frame *frame = frame_at(id);
	u64 start_ps = max_u64(CLOCK->limit_ps, edge->arrived_ps);

	edge->arrived_ps = start_ps + bytes_time_ps(edge->byte_time, frame_wire_bytes(frame));
	frame->due_ps = edge->arrived_ps +
			(frame->packet.kind == PACKET_PFC ? edge->response_ps : edge->latency_ps);
	if (++edge->scheduled_frames % EDGE_BATCH_FRAMES == 0) {
		edge->earlier_batch_end_ps = edge->batch_end_ps;
		edge->batch_end_ps = edge->arrived_ps + 1;
	}
	link_expect(edge->port, id);
	return link_list(edge->port, id, start_ps, true);
}

/* Copies out the next staged frame. Returns 0 if there is none, or if its wire is far behind. */
RARE_ROUTINE u32 edge_take(u32 edge_index)
{
	struct dp_edge *edge = edge_at(edge_index);
	u32 frame_number = edge->released >> 32, chunk_number = edge->released;
	u32 staged_id = edge->first_frame + (frame_number & edge->frame_mask), id;
	struct dp_frame *staged = frame_at(staged_id);

	if (!ATOMIC_READ(&staged->staged) || CLOCK->now_ps < edge->earlier_batch_end_ps ||
	    edge->arrived_ps > CLOCK->limit_ps + bytes_time_ps(edge->byte_time, EDGE_AHEAD_BYTES))
		return 0;
	id = frame_clone(staged_id);
	if (!id)
		(*drop_counter(edge->port, DROP_NO_STORAGE))++;
	chunk_number += staged->body ? chunks_for(staged->packet.bytes) : 0;
	staged->staged = 0;
	ATOMIC_WRITE(&edge->released, edge_position(frame_number + 1, chunk_number));
	return id;
}
