/* SPDX-License-Identifier: MIT */
/* How a built-in host's receiving end accepts a packet, and builds its ACKs and NAKs. */
#pragma once

#include "core/report.h"
#include "nic/congestion/feedback.h"
#include "nic/path.h"
#include "nic/transport/numbers.h"
#include "port/queue.h"

INLINE struct dp_nic *nic_of(u32 port)
{
	return nic_at(port_at(port)->owner);
}

/* Not a drop: hardware too discards what arrives for a QP that has been closed. */
RARE_ROUTINE int nic_discard(u32 owner, u32 id)
{
	nic_at(owner)->counters.stale_packets++;
	frame_free(id, frame_at(id));
	return 0;
}

/* A packet that goes back to a built-in sender, still without its class and opcode. */
INLINE struct dp_frame *responder_reply(u32 id, const struct dp_responder *responder, u32 address)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_packet *packet = &frame->packet;

	path_select_reply(responder, packet);
	packet->ttl = INITIAL_TTL;
	packet->source = address;
	packet->ip_offset = ETH_BYTES;
	return frame;
}

/* A paused NIC keeps one ACK for each QP and brings that up to date, or they would pile up. */
RARE_ROUTINE int responder_hold_ack(u32 slot, u32 id)
{
	struct dp_responder *responder = responder_at(slot);
	struct dp_frame *frame = frame_at(id), *held = frame_at(responder->held_ack);
	const struct dp_queue *queue = queue_at(class_index(responder->port, frame->priority));
	u32 departures = queue->tx_frames + queue->drop_frames;

	if (responder->held_ack && responder->held_priority == frame->priority &&
	    responder->held_departures == departures &&
	    held->packet.signals == frame->packet.signals) {
		held->packet.flags |= frame->packet.flags;
		if (frame->packet.signals)
			*annex_at(responder->held_ack) = *annex_at(id);
		held->packet.psn = frame->packet.psn;
		held->packet.extension = frame->packet.extension;
		frame_free(id, frame);
		return true;
	}
	responder->held_ack = id;
	responder->held_priority = frame->priority;
	responder->held_departures = departures;
	return false;
}

ROUTINE int responder_answer(u32 slot, u32 syndrome, u32 number, u32 flags)
{
	const struct dp_responder *responder = responder_at(slot);
	const struct dp_port *port = port_at(responder->port);
	const struct dp_nic *nic = nic_at(port->owner);
	u32 id = frame_new();
	struct dp_frame *frame = responder_reply(id, responder, nic->address);

	frame->priority = responder->priority;
	frame->packet.tos = responder->tos;
	if (nic->settings.ack_priority != ACK_PRIORITY_OF_DATA) {
		frame->priority = nic->settings.ack_priority;
		frame->packet.tos = nic->ack_tos;
	}
	frame->packet.opcode = OP_ACK;
	frame->packet.flags = flags;
	frame->packet.bytes = ROCE_FRAME_OVERHEAD_BYTES + AETH_BYTES;
	frame->packet.psn = (responder->first_psn + number) & PSN_MASK;
	frame->packet.extension = syndrome << 24 | (responder->msn & PSN_MASK);
	if (UNLIKELY(responder->answering) && syndrome == SYNDROME_ACK)
		feedback_echo(slot, id);
	if (UNLIKELY(port->blocked_mask & BIT(frame->priority)) && syndrome == SYNDROME_ACK &&
	    responder_hold_ack(slot, id))
		return 0;
	return id && queue_push(responder->port, id);
}

INLINE void responder_ack(u32 slot, struct dp_responder *responder, u32 flags)
{
	responder->acked_packets = responder->expected_packet;
	responder_answer(slot, SYNDROME_ACK, responder->expected_packet - 1, flags);
}

/* Steps over the expected packet. */
INLINE void responder_advance(u32 slot, struct dp_responder *responder, bool ends_message)
{
	responder->expected_packet++;
	if (ends_message && !responder->closed) {
		report_delivered(slot);
		responder->msn++;
	}
}

INLINE void responder_accept(struct dp_responder *responder, struct dp_nic *nic, u32 payload_bytes)
{
	responder->received_bytes += payload_bytes;
	responder->arrived_packets++;
	nic->delivered_packets++;
}
