/* SPDX-License-Identifier: MIT */
/*
 * Packet trimming. A frame that a lossy queue has no room for loses its payload, and its headers go
 * on under another DSCP, so that the receiver learns at once which packet to ask for.
 */
#pragma once

#include "port/buffer.h"
#include "port/ecn.h"

/* A real host's RoCE would take a header for a faulty packet, so its frames are dropped. */
INLINE bool switch_trims(const struct dp_switch *sw, const struct dp_frame *frame)
{
	const struct dp_packet *packet = &frame->packet;

	return sw->trims && frame->flags & FRAME_BUILT && packet->kind == PACKET_ROCE &&
	       packet->opcode < OP_ACK &&
	       builtin_payload_bytes(packet) > packet_tunnel_bytes(packet) &&
	       packet->tos >> 2 != sw->trim_dscp;
}

/* If there is no room for the header either, the whole frame counts as dropped. */
INLINE u64 trim(u32 out, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_packet *packet = &frame->packet;
	struct dp_queue *queue = queue_at(class_index(out, frame->priority));
	const struct dp_port *in = port_at(frame->in_port);
	const struct dp_switch *sw = switch_at(in->owner);
	u32 header_bytes = ROCE_FRAME_OVERHEAD_BYTES + extension_bytes(packet->opcode) +
			   annex_bytes(packet) + packet_tunnel_bytes(packet);
	u32 cells_bytes = whole_cells_bytes(max_u64(header_bytes, MIN_FRAME_BYTES) + FCS_BYTES,
					    in->cell_bytes);
	u64 limit_bytes;
	u8 priority;

	/* The header is marked as the frame would be if it left this queue now. */
	if (!ecn_passes(out, queue, id, false))
		return STAGE_GONE;
	priority = in->dscp_to_priority[bounded(sw->trim_dscp, DSCP_VALUES)];
	if (!account_charge(&queue_at(class_index(out, priority))->account, cells_bytes,
			    &limit_bytes))
		return queue_drop(out, id, DROP_QUEUE_LIMIT);
	queue->trimmed++;
	note_loss(frame, out, DROP_QUEUE_LIMIT);
	packet->bytes = header_bytes;
	packet->flags &= ~PACKET_PAD_MASK;
	packet->tos = sw->trim_dscp << 2 | (packet->tos & ECN_MASK);
	frame->priority = priority;
	frame->buffer_bytes = cells_bytes;
	frame->flags &= ~FRAME_RENDERED; /* it needs new lengths and a new ICRC */
	return go_to(STAGE_ENQUEUE, out);
}
