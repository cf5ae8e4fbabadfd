/* SPDX-License-Identifier: MIT */
/*
 * Credit-based flow control, after InfiniBand's mechanism. The receiver advertises the blocks it
 * has freed plus the size of its buffer, and the sender never lets its count of blocks sent pass
 * that.
 */
#pragma once

#include "port/queue.h"

INLINE u32 credit_blocks(u32 bytes)
{
	return (bytes + CREDIT_BLOCK_BYTES - 1) / CREDIT_BLOCK_BYTES;
}

/*
 * A class may start a frame only with credit for the longest, which spares a look at its head. Time
 * without credit counts as time paused, so that the two mechanisms can be compared.
 */
INLINE void credit_review(struct dp_port *port, struct dp_queue *queue, u32 priority)
{
	u32 needed_blocks = credit_blocks(port->max_frame_bytes + CLOCK->framing.check_bytes);
	bool starved = port->up && before(queue->limit_blocks, queue->sent_blocks + needed_blocks);

	if (starved == !!(port->paused_mask & BIT(priority)))
		return;
	if (starved)
		queue->paused_since_ps = CLOCK->now_ps;
	else
		queue->paused_ps += CLOCK->now_ps - queue->paused_since_ps;
	port->paused_mask ^= BIT(priority);
	port->blocked_mask = port->paused_mask;
}

/* How many bytes of credit an arriving frame has cost its sender. */
INLINE u32 credit_taken_bytes(const struct dp_port *port, const struct dp_frame *frame)
{
	return port->credit_mask & BIT(frame->priority) && frame->packet.kind != PACKET_CREDIT
		       ? frame_bytes_with_fcs(frame)
		       : 0;
}

RARE_ROUTINE int credit_spend(u32 index, u32 priority, u32 bytes)
{
	struct dp_queue *queue = queue_at(class_index(index, priority));
	struct dp_port *port = port_at(index);

	queue->sent_blocks += credit_blocks(bytes);
	credit_review(port, queue, priority);
	return 0;
}

/* Gives back the credit of a frame that came in through `index` and is no longer held. */
RARE_ROUTINE int credit_return(u32 index, u32 priority, u32 bytes)
{
	struct dp_group *group = group_at(class_index(index, priority));
	u32 buffer_blocks = group->account.reserved_bytes / CREDIT_BLOCK_BYTES;
	struct dp_port *port = port_at(index);

	group->freed_blocks += credit_blocks(bytes);
	if (group->freed_blocks + buffer_blocks - group->advertised_blocks >=
	    buffer_blocks / CREDIT_UPDATES_PER_BUFFER) {
		port->credit_due_mask |= BIT(priority);
		port_wake(index, port);
	}
	return 0;
}

RARE_ROUTINE u32 credit_build(u32 index)
{
	struct dp_port *port = port_at(index);
	u32 priority = highest_priority(port->credit_due_mask);
	struct dp_group *group = group_at(class_index(index, priority));
	u32 id = frame_new();
	struct dp_packet *packet = &frame_at(id)->packet;

	port->credit_due_mask &= ~BIT(priority);
	group->advertised_blocks =
		group->freed_blocks + group->account.reserved_bytes / CREDIT_BLOCK_BYTES;
	packet->kind = PACKET_CREDIT;
	packet->bytes = CLOCK->infiniband ? ENVELOPE_BYTES + FLOW_CONTROL_BYTES : MIN_FRAME_BYTES;
	packet->credit.sent_blocks = queue_at(class_index(index, priority))->sent_blocks;
	packet->credit.priority = priority;
	packet->credit.limit_blocks = group->advertised_blocks;
	counters_at(index)->credit_frames++;
	return id;
}

RARE_ROUTINE int credit_receive(u32 index, u32 priority, u32 limit_blocks)
{
	struct dp_queue *queue = queue_at(class_index(index, priority));
	struct dp_port *port = port_at(index);

	queue->limit_blocks = limit_blocks;
	credit_review(port, queue, priority);
	if (port_eligible_mask(port))
		port_wake(index, port);
	return 0;
}
