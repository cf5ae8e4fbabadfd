/* SPDX-License-Identifier: MIT */
/* A port's eight queues, and the scheduler that picks among them. */
#pragma once

#include "core/drop.h"
#include "core/stage.h"
#include "core/timer.h"

/* Deficits count in fractions of a byte, so that dividing by a weight loses nothing. */
#define WEIGHT_SCALE 256

#define KICK_OPEN 0xffffffffU
#define KICK_CLOSED 0xfffffffeU

/*
 * Makes sure that a port will look for something to send. The first idle port that an event wakes
 * is "kicked": it transmits right after that event, which saves a trip through the timers.
 */
INLINE void port_wake(u32 index, struct dp_port *port)
{
	if (port->waking)
		return;
	port->waking = true;
	if (port->busy_until_ps <= CLOCK->now_ps && CLOCK->kicked == KICK_OPEN)
		CLOCK->kicked = index;
	else
		timer_set(transmit_timer(index), max_u64(port->busy_until_ps, CLOCK->now_ps));
}

INLINE void port_offer(u32 index, struct dp_port *port, u32 priority)
{
	port->backlog_mask |= BIT(priority);
	if (!(port->blocked_mask & BIT(priority)))
		port_wake(index, port);
}

INLINE void watermark_raise(struct dp_watermark *watermark, u64 bytes)
{
	if (bytes > watermark->recent_bytes) {
		watermark->recent_bytes = bytes;
		watermark->peak_bytes = max_u64(watermark->peak_bytes, bytes);
	}
}

INLINE void queue_set_depth(struct dp_port *port, struct dp_queue *queue, u64 depth_bytes)
{
	u64 now_ps = CLOCK->now_ps;
	u64 held = (now_ps >> DEPTH_INTEGRAL_SHIFT) - (queue->changed_ps >> DEPTH_INTEGRAL_SHIFT);

	if (UNLIKELY(held >> DEPTH_CARRY_SHIFT | queue->depth_integral >> 63)) {
		queue->depth_carry += queue->depth_bytes * (held >> DEPTH_CARRY_SHIFT) +
				      (queue->depth_integral >> DEPTH_CARRY_SHIFT);
		queue->depth_integral %= BIT(DEPTH_CARRY_SHIFT);
		held %= BIT(DEPTH_CARRY_SHIFT);
	}
	queue->depth_integral += queue->depth_bytes * held;
	queue->changed_ps = now_ps;
	port->queued_bytes += depth_bytes - queue->depth_bytes;
	queue->depth_bytes = depth_bytes;
}

/* Queues a frame under its priority. A frame that no buffer was charged for has no buffer_bytes. */
ROUTINE u64 queue_push(u32 index, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_queue *queue = queue_at(class_index(index, frame->priority));
	struct dp_port *port = port_at(index);

	fifo_push(&queue->frames, id, frame);
	queue_set_depth(port, queue, queue->depth_bytes + frame->buffer_bytes);
	watermark_raise(&queue->watermark, queue->depth_bytes);
	port_offer(index, port, frame->priority);
	return STAGE_WAITING;
}

INLINE void queue_note_if_empty(struct dp_port *port, const struct dp_queue *queue, u32 priority)
{
	if (!queue->frames.head && !queue->ready_qp)
		port->backlog_mask &= ~BIT(priority);
}

/* Counts a drop against the queue that the frame was in or was bound for. */
INLINE void queue_count_drop(u32 index, const struct dp_frame *frame, u32 reason)
{
	struct dp_queue *queue = queue_at(class_index(index, frame->priority));

	queue->drop_frames++;
	queue->drop_bytes += frame_bytes_with_fcs(frame);
	queue->limit_drops += reason == DROP_QUEUE_LIMIT || reason == DROP_NIC_BUFFER;
	queue->watchdog_drops += reason == DROP_WATCHDOG;
	count_drop(frame, index, reason);
}

RARE_ROUTINE int queue_drop(u32 index, u32 id, u32 reason)
{
	struct dp_frame *frame = frame_at(id);

	queue_count_drop(index, frame, reason);
	frame_free(id, frame);
	return 0;
}

/* Of a non-zero mask of eight bits. clang 14 cannot count leading zeros for BPF. */
INLINE u32 highest_priority(u32 mask)
{
#ifdef __bpf__
	u32 high = (mask + 0xf0) >> 8 << 2;

	return high + (0xffffaa50U >> 2 * (mask >> high) & 3);
#else
	return 31 - __builtin_clz(mask);
#endif
}

/*
 * In each round the lightest of the waiting classes gets one longest frame, and the others get more
 * in proportion. So weights of 50 and 50 interleave as finely as 1 and 1.
 */
RARE_ROUTINE int schedule_begin_round(u32 index, u32 eligible_mask)
{
	struct dp_port *port = port_at(index);
	u32 least_weight = 0xff;

	NO_UNROLL
	for (u32 priority = 0; priority < PRIORITIES; priority++)
		if (eligible_mask & BIT(priority))
			least_weight =
				min_u64(least_weight, port->weights[bounded(priority, PRIORITIES)]);
	port->quantum_per_weight =
		WEIGHT_SCALE * (port->max_frame_bytes + FCS_BYTES + GAP_BYTES) / least_weight + 1;
	return 0;
}

/*
 * Deficit round robin. A class is charged after it sends, and may overdraw by one frame, so the
 * scheduler need not know the length of a packet that a NIC has yet to build. The first whole round
 * therefore finds a class.
 */
RARE_ROUTINE u32 schedule_weighted(u32 index, u32 eligible_mask)
{
	struct dp_port *port = port_at(index);

	NO_UNROLL
	for (int i = 0; i < 2 * PRIORITIES; i++) {
		u64 turn = bounded(port->turn, PRIORITIES);

		if (eligible_mask & BIT(turn) && port->deficits[turn] > 0)
			break;
		turn = bounded(turn + 1, PRIORITIES);
		port->turn = turn;
		if (!turn)
			schedule_begin_round(index, eligible_mask);
		/* What a class left unused when it ran empty is not saved up. */
		if (port->deficits[turn] > 0)
			port->deficits[turn] = 0;
		if (eligible_mask & BIT(turn))
			port->deficits[turn] += port->quantum_per_weight * port->weights[turn];
	}
	return port->turn;
}

INLINE void schedule_charge(struct dp_port *port, u32 priority, const struct dp_frame *frame)
{
	port->deficits[bounded(priority, PRIORITIES)] -= WEIGHT_SCALE * frame_wire_bytes(frame);
}

INLINE u32 port_eligible_mask(const struct dp_port *port)
{
	return port->transmit ? port->backlog_mask & ~port->blocked_mask : 0;
}

/* Whether the weighted classes have to share, and so pay for what they send. */
INLINE bool schedule_contended(const struct dp_port *port, u32 eligible_mask)
{
	/* More than one bit, in a form that clang does not turn into a slow count of them. */
	return (eligible_mask ^ (eligible_mask - 1)) < eligible_mask &&
	       !(eligible_mask & port->strict_mask);
}

INLINE u32 schedule_next(u32 index, const struct dp_port *port, u32 eligible_mask)
{
	u32 strict_mask = eligible_mask & port->strict_mask;

	if (UNLIKELY(schedule_contended(port, eligible_mask)))
		return schedule_weighted(index, eligible_mask);
	return highest_priority(strict_mask ? strict_mask : eligible_mask);
}
