/* SPDX-License-Identifier: MIT */
/*
 * A built-in host's receiving end. It either takes packets in order only and NAKs the first gap, or
 * places them as they come and NAKs each packet that stays missing for the reorder timeout. All
 * that it knows of the sender came with the connection or over the wire.
 */
#pragma once

#include "nic/transport/placed.h"

/*
 * The IP ID counts transmissions in 16 bits, so after the loss of half that many it seems to have
 * gone back. Then the PSN has leapt ahead, or a resend follows a silence long enough for them all.
 */
#define LONG_LOSS_PACKETS 32768

RARE_ROUTINE int responder_was_overtaken(u32 slot, u32 ip_id, u32 number)
{
	const struct dp_responder *responder = responder_at(slot);
	s32 id_step = (s16)(ip_id - responder->newest_ip_id);
	s32 step = (s32)(number - responder->newest_packet);
	u64 long_loss_ps = bytes_time_ps(port_at(responder->port)->byte_time,
					 (u64)(u16)id_step * responder->mtu_bytes);

	return id_step < 0 &&
	       (step == id_step ||
		(step < LONG_LOSS_PACKETS && CLOCK->now_ps - responder->newest_ps < long_loss_ps));
}

INLINE void responder_note_order(u32 slot, struct dp_responder *responder, u16 ip_id, u32 number)
{
	if (UNLIKELY(ip_id != (u16)(responder->newest_ip_id + 1)) &&
	    responder_was_overtaken(slot, ip_id, number)) {
		responder->reordered_packets++;
		nic_of(responder->port)->counters.reordered_packets++;
		return;
	}
	responder->newest_ip_id = ip_id;
	responder->newest_packet = number;
	responder->newest_ps = CLOCK->now_ps;
}

/* Whether the next packet in order fits its message, if a RETH said how long it would be. */
INLINE bool responder_fits(struct dp_responder *responder, const struct dp_packet *packet,
			   u32 payload_bytes)
{
	u32 awaited_bytes =
		opcode_has_reth(packet->opcode) ? packet->extension : responder->awaited_bytes;

	if (packet->opcode <= OP_SEND_ONLY)
		return true;
	if (opcode_ends_message(packet->opcode) ? payload_bytes != awaited_bytes
						: payload_bytes >= awaited_bytes)
		return false;
	responder->awaited_bytes = awaited_bytes - payload_bytes;
	return true;
}

/* One NAK for each gap, as specified. If it is lost, the sender times out. */
INLINE void responder_refuse(u32 slot, struct dp_responder *responder, u32 syndrome)
{
	if (!responder->nak_sent)
		responder_answer(slot, syndrome, responder->expected_packet, 0);
	responder->nak_sent = true;
}

/* Packet `ip_id` has been accepted. The one that was sent next may be known as trimmed. */
INLINE void responder_refuse_trimmed(u32 slot, struct dp_responder *responder, u16 ip_id)
{
	if (responder->trimmed_packet != responder->expected_packet)
		return;
	responder->trimmed = false;
	if ((u16)(ip_id + 1) == responder->trimmed_ip_id)
		responder_refuse(slot, responder, SYNDROME_NAK_SEQUENCE);
}

INLINE bool responder_takes(u32 slot, const struct dp_packet *packet)
{
	const struct dp_responder *responder = responder_at(slot);

	return slot && responder->qpn == packet->dest_qp &&
	       responder->peer_address == packet->source &&
	       (responder->source_port == packet->source_port || responder->multipath);
}

/*
 * A sender with signals counts what has arrived, so it is answered at once, gaps or not: when it
 * asks, at a mark, and for a packet that comes after the ACK that should have covered it.
 */
INLINE bool responder_owes_echo(const struct dp_responder *responder, u32 number, bool wants_ack)
{
	return UNLIKELY(responder->answering) &&
	       (wants_ack || feedback_is_marked(&frame_at(responder->answering)->packet) ||
		(responder->seen_packets && before(number, responder->ack_owed_packets)));
}

ROUTINE u64 responder_receive(u32 owner, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	const struct dp_packet *packet = &frame->packet;
	u32 slot = builtin_slot(packet);
	struct dp_responder *responder = responder_at(slot);
	struct dp_nic *nic = nic_at(owner);
	u32 number = packet_number(packet->psn, responder->first_psn, responder->expected_packet);
	u32 payload_bytes = builtin_payload_bytes(packet);
	bool wants_ack = packet->flags & PACKET_ACK_REQUEST, stream = packet->kind == PACKET_STREAM;
	bool last = opcode_ends_message(packet->opcode);
	bool next = number == responder->expected_packet, fits;
	u32 echo = responder->multipath && packet_is_marked(packet) ? PACKET_ECN_ECHO : 0;
	u16 ip_id = packet->ip_id;

	if (!responder_takes(slot, packet))
		return nic_discard(owner, id);
	path_follow(responder, packet);
	responder_note_order(slot, responder, ip_id, number);
	fits = next && responder_fits(responder, packet, payload_bytes);
	if (UNLIKELY(packet->signals))
		responder->answering = id;
	else
		frame_free(id, frame);
	if (stream) {
		responder->last_used_ps = CLOCK->now_ps;
		responder_accept(responder, nic, payload_bytes);
		report_if_drained(slot);
	} else if (nic->settings.tolerate_reordering) {
		/* Under multipath there is nearly always a gap, so an ACK cannot wait for it. */
		if (responder_place(slot, number, payload_bytes, wants_ack, last) ||
		    responder_catch_up(slot) || responder_owes_echo(responder, number, wants_ack) ||
		    (wants_ack && responder->multipath))
			responder_ack(slot, responder, echo);
		responder_watch_gaps(slot);
	} else if (fits) {
		responder_accept(responder, nic, payload_bytes);
		responder->nak_sent = false;
		responder_advance(slot, responder, last);
		if (wants_ack || responder_owes_echo(responder, number, false))
			responder_ack(slot, responder, echo);
		if (UNLIKELY(responder->trimmed))
			responder_refuse_trimmed(slot, responder, ip_id);
	} else if (before(number, responder->expected_packet)) {
		nic->counters.duplicate_request++;
		if (wants_ack)
			responder_ack(slot, responder, echo);
	} else {
		nic->counters.out_of_sequence += !next;
		responder_refuse(slot, responder,
				 next ? SYNDROME_NAK_INVALID : SYNDROME_NAK_SEQUENCE);
	}
	if (UNLIKELY(responder->answering)) {
		responder->answering = 0;
		frame_free(id, frame);
	}
	return STAGE_GONE;
}
