/* SPDX-License-Identifier: MIT */
/* What a receiving end does with the header of a packet that a switch has trimmed. */
#pragma once

#include "nic/transport/read.h"

/* An empty message has no payload either, but comes with the DSCP of its QP. */
INLINE bool packet_is_trimmed(const struct dp_packet *packet)
{
	return UNLIKELY(packet->bytes <= HEAD_BYTES) && !builtin_payload_bytes(packet) &&
	       (packet->tos ^ responder_at(receiving_slot(packet))->tos) & ~ECN_MASK;
}

/* Each header gets a NAK, for a resend may be trimmed too. */
INLINE void trimmed_ask_for(u32 slot, struct dp_responder *responder, u32 number)
{
	struct dp_placed_word *word = placed_word(slot, number);

	if (word->came & placed_bit(number))
		return;
	word->last |= placed_bit(number);
	count_through(&responder->seen_packets, number);
	responder_answer(slot, SYNDROME_NAK_SEQUENCE, number, 0);
	responder_watch_gaps(slot);
}

/*
 * A header overtakes the packets before it, and a go-back-N NAK would have those sent again. So it
 * is noted, and responder_refuse_trimmed() sends the NAK once they have come.
 */
INLINE void trimmed_note(struct dp_responder *responder, u32 number, u16 ip_id)
{
	if (!responder->trimmed ||
	    (u16)(ip_id - responder->trimmed_ip_id) != (u16)(number - responder->trimmed_packet) ||
	    before(responder->trimmed_packet, responder->expected_packet)) {
		responder->trimmed = true;
		responder->trimmed_packet = number;
		responder->trimmed_ip_id = ip_id;
	}
}

/* A sender with a window may be waiting for the count of arrivals that this packet asked for. */
INLINE void trimmed_report_arrivals(u32 slot, struct dp_responder *responder, u32 id, u32 number)
{
	count_through(&responder->ack_owed_packets, number);
	if (responder->reported_packets == responder->arrived_packets)
		return;
	responder->answering = id;
	responder_ack(slot, responder, 0);
	responder->answering = 0;
}

RARE_STAGE trimmed_receive(u32 owner, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	const struct dp_packet *packet = &frame->packet;
	u32 slot = receiving_slot(packet), reader = builtin_slot(packet);
	struct dp_responder *responder = responder_at(slot);
	struct dp_nic *nic = nic_at(owner);
	u32 number = packet_number(packet->psn, responder->first_psn, responder->expected_packet);

	if (!responder_takes(slot, packet))
		return nic_discard(owner, id);
	nic->counters.trimmed_received++;
	path_follow(responder, packet);
	if (opcode_is_read_response(packet->opcode)) {
		read_take_header(reader, packet->psn);
	} else if (before(number, responder->expected_packet)) {
		if (packet->flags & PACKET_ACK_REQUEST)
			responder_ack(slot, responder, responder->multipath ? PACKET_ECN_ECHO : 0);
	} else if (nic->settings.tolerate_reordering) {
		trimmed_ask_for(slot, responder, number);
	} else if (number == responder->expected_packet) {
		responder->nak_sent = false;
		responder_refuse(slot, responder, SYNDROME_NAK_SEQUENCE);
	} else {
		trimmed_note(responder, number, packet->ip_id);
	}
	if (packet->signals && packet->flags & PACKET_ACK_REQUEST)
		trimmed_report_arrivals(slot, responder, id, number);
	frame_free(id, frame);
	return STAGE_GONE;
}
