/* SPDX-License-Identifier: MIT */
/* A built-in host's sending end: segments messages into WRITEs or SENDs, and recovers from loss. */
#pragma once

#include "core/report.h"
#include "nic/host.h"
#include "nic/path.h"
#include "nic/transport/arbiter.h"
#include "nic/transport/numbers.h"

/* The agent keeps no more than this many messages posted on one QP. */
#define MAX_POSTED_MESSAGES 64

INLINE void requester_turn_to(struct dp_qp *qp, u32 message_slot)
{
	qp->sending_message = message_slot;
	qp->posted_ps = message_slot ? message_at(message_slot)->posted_ps : 0;
}

RARE_ROUTINE int requester_post(u32 slot, u32 message_slot, u32 bytes)
{
	struct dp_message *message = message_at(message_slot);
	struct dp_qp *qp = qp_at(slot);

	if (qp->state != QP_OPEN)
		return 0;
	message->next = 0;
	message->bytes = bytes;
	message->posted_ps = host_posted_ps(qp, bytes);
	message->first_packet = qp->posted_packets;
	qp->posted_packets += packets_for(bytes, qp->mtu_bytes);
	message->end_packet = qp->posted_packets;
	if (qp->oldest_message) {
		message_at(qp->newest_message)->next = message_slot;
	} else {
		qp->oldest_message = message_slot;
		qp->history.spell_ps = CLOCK->now_ps;
		qp->history.spells++;
	}
	qp->newest_message = message_slot;
	if (!qp->sending_message)
		requester_turn_to(qp, message_slot);
	return qp_review(slot);
}

INLINE u32 message_payload_bytes(const struct dp_qp *qp, const struct dp_message *message,
				 u32 number)
{
	return min_u64(message->bytes - (number - message->first_packet) * qp->mtu_bytes,
		       qp->mtu_bytes);
}

/* How long the next wait is if it is shorter than the timeout, and otherwise 0. */
INLINE u64 requester_early_ps(const struct dp_qp *qp, const struct nic_settings *settings)
{
	u64 first_ps = settings->early_resend_ps ?: settings->tail_probe_ps;

	return first_ps <= (settings->timeout_ps - 1) >> qp->early_resends
		       ? first_ps << qp->early_resends
		       : 0;
}

INLINE u64 requester_deadline_ps(const struct dp_qp *qp)
{
	const struct nic_settings *settings = &nic_at(qp->nic)->settings;

	return CLOCK->now_ps + (requester_early_ps(qp, settings) ?: settings->timeout_ps);
}

INLINE void requester_await_ack(struct dp_qp *qp, u32 number)
{
	count_through(&qp->ack_wanted_packets, number);
	if (qp->timeout_ps == NEVER_PS)
		qp->timeout_ps = requester_deadline_ps(qp);
}

/* Makes a new frame packet `number`. The IP ID counts transmissions, and so shows reordering. */
INLINE struct dp_packet *requester_packet(struct dp_qp *qp, u32 id, u8 opcode, u32 number,
					  u32 payload_bytes)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_packet *packet = &frame->packet;

	frame->priority = qp->priority;
	path_select(qp, packet);
	packet->opcode = opcode;
	packet->flags = -payload_bytes & PACKET_PAD_MASK;
	packet->bytes =
		ROCE_FRAME_OVERHEAD_BYTES + extension_bytes(opcode) + payload_bytes + packet->flags;
	packet->tos = qp->tos;
	packet->ttl = INITIAL_TTL;
	packet->source = nic_at(qp->nic)->address;
	packet->psn = (qp->first_psn + number) & PSN_MASK;
	packet->ip_id = ++qp->ip_id;
	packet->ip_offset = ETH_BYTES;
	return packet;
}

INLINE void requester_count(struct dp_qp *qp, u32 number, u32 payload_bytes)
{
	if (before(number, qp->sent_packets)) {
		qp->counters.retransmitted_packets++;
		nic_at(qp->nic)->counters.retransmitted_packets++;
	} else {
		qp->sent_packets = number + 1;
		qp->counters.sent_bytes += payload_bytes;
	}
}

ROUTINE u32 requester_build(u32 slot, u32 message_slot, u32 number, u32 wants_ack)
{
	const struct dp_message *message = message_at(message_slot);
	struct dp_qp *qp = qp_at(slot);
	u32 payload_bytes = message_payload_bytes(qp, message, number), id = frame_new();
	bool last = number + 1 == message->end_packet, rc = qp->transport == TRANSPORT_RC;
	u8 opcode = data_opcode(qp->operation, rc && number == message->first_packet, last);
	struct dp_packet *packet = requester_packet(qp, id, opcode, number, payload_bytes);

	packet->extension = opcode_has_reth(opcode) ? message->bytes : 0;
	if (UNLIKELY(qp->multipath))
		path_spray(qp, packet);
	if (rc && (wants_ack || last)) {
		packet->flags |= PACKET_ACK_REQUEST;
		requester_await_ack(qp, number);
	}
	requester_count(qp, number, payload_bytes);
	if (UNLIKELY(qp->signals))
		feedback_ask(qp, id);
	return id;
}

/* Takes every packet before number `acked` as delivered, and completes what messages that ends. */
ROUTINE int requester_advance(u32 slot, u32 acked)
{
	struct dp_qp *qp = qp_at(slot);
	u64 partial_bytes = 0;

	qp->acked_packets = acked;
	NO_UNROLL
	for (int i = 0; i <= MAX_POSTED_MESSAGES && qp->oldest_message; i++) {
		const struct dp_message *message = message_at(qp->oldest_message);

		if (before(acked, message->end_packet)) {
			partial_bytes = (u64)(acked - message->first_packet) * qp->mtu_bytes;
			break;
		}
		qp->completed_bytes += message->bytes;
		if (qp->transport == TRANSPORT_RC)
			qp->counters.acked_bytes = qp->completed_bytes;
		report_message(REPORT_COMPLETED, slot, qp->oldest_message);
		qp->oldest_message = message->next;
		if (!message->next)
			qp->history.busy_ps += CLOCK->now_ps - qp->history.spell_ps;
	}
	if (qp->transport == TRANSPORT_RC)
		qp->counters.acked_bytes = qp->completed_bytes + partial_bytes;
	return 0;
}

/* No ACK is owed for what will be sent again, however long a slow sender takes to get there. */
INLINE void requester_go_back(struct dp_qp *qp)
{
	qp->next_packet = qp->ack_wanted_packets = qp->acked_packets;
	requester_turn_to(qp, qp->oldest_message);
}

/* Goes back for a gap that the peer has shown. The timeout starts again with the next packet. */
INLINE void requester_restart(struct dp_qp *qp)
{
	requester_go_back(qp);
	qp->timeout_ps = NEVER_PS;
	qp->cut_off = false;
}

/* A QP that reads goes back once for each gap, however many packets show it. */
INLINE void requester_ask_again(struct dp_qp *qp)
{
	if (!qp->asked_again)
		requester_restart(qp);
	qp->asked_again = true;
}

/* The packet after the last that may be in flight. One that has gone back starts afresh. */
INLINE u32 requester_reach(const struct dp_qp *qp)
{
	return qp->selective ? qp->sent_packets : qp->next_packet;
}

/* Resends one packet, for a NAK or as a probe. Returns 0 if it has been acknowledged since. */
RARE_ROUTINE u32 requester_resend(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	u32 number, message_slot = qp->oldest_message;

	if (qp->frames.head) {
		u32 id = qp->frames.head;
		struct dp_frame *nak = frame_at(id);

		number = packet_number(nak->packet.psn, qp->first_psn, qp->acked_packets);
		qp->frames.head = nak->next;
		qp->waiting_resends--;
		frame_free(id, nak);
	} else {
		number =
			qp->probes_due & PROBE_OLDEST ? qp->acked_packets : requester_reach(qp) - 1;
		qp->probes_due &= qp->probes_due - 1;
	}
	if (before(number, qp->acked_packets))
		return 0;
	NO_UNROLL
	for (int i = 0; i < MAX_POSTED_MESSAGES && message_slot; i++) {
		const struct dp_message *message = message_at(message_slot);

		if (before(number, message->end_packet)) {
			if (qp->signals)
				qp->unrequested_packets = 0;
			return requester_build(slot, message_slot, number, true);
		}
		message_slot = message->next;
	}
	return 0;
}

/* The QP's next packet, or 0. */
ROUTINE u32 requester_next(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	const struct dp_nic *nic = nic_at(qp->nic);
	u32 number = qp->next_packet, id;
	const struct dp_message *message;
	bool wants_ack;

	/* Into a dead link send one packet, not a whole message, and await the timeout. */
	qp->cut_off = !port_at(qp->port)->up && qp->transport == TRANSPORT_RC;
	if (UNLIKELY(qp->frames.head || qp->probes_due)) {
		id = requester_resend(slot);
		qp->cut_off &= id != 0; /* with nothing sent, no timeout may be running */
		return id;
	}
	qp->next_packet++;
	wants_ack = ++qp->unrequested_packets >= nic->settings.ack_every || qp->cut_off ||
		    qp_window_full(qp) || qp_congestion_window_full(qp);
	if (wants_ack)
		qp->unrequested_packets = 0;
	id = requester_build(slot, qp->sending_message, number, wants_ack);
	message = message_at(qp->sending_message);
	if (qp->next_packet == message->end_packet)
		requester_turn_to(qp, message->next);
	if (qp->transport == TRANSPORT_UDP)
		requester_advance(slot, qp->next_packet);
	return id;
}

INLINE void requester_forget_frames(struct dp_qp *qp)
{
	if (qp->frames.head) {
		frames_free_later(qp->frames.head, frame_at(qp->frames.tail));
		qp->frames.head = qp->waiting_resends = 0;
	}
}

RARE_ROUTINE int requester_stop(u32 slot, u32 state)
{
	struct dp_qp *qp = qp_at(slot);

	qp->state = state;
	if (qp->oldest_message)
		qp->history.busy_ps += CLOCK->now_ps - qp->history.spell_ps;
	qp->oldest_message = qp->sending_message = 0;
	qp->timeout_ps = NEVER_PS;
	congestion_reset(slot);
	requester_forget_frames(qp);
	return qp_review(slot);
}

INLINE int requester_fail(u32 slot, const struct dp_qp *qp)
{
	report_message(REPORT_FAILED, slot, qp->oldest_message);
	return requester_stop(slot, QP_FAILED);
}

INLINE void requester_on_progress(u32 slot, struct dp_qp *qp, u32 acked)
{
	requester_advance(slot, acked);
	if (before(qp->next_packet, acked))
		requester_go_back(qp);
	qp->timeouts_in_a_row = qp->early_resends = 0;
	qp->cut_off = qp->asked_again = false;
	qp->timeout_ps =
		before(acked, qp->ack_wanted_packets) ? requester_deadline_ps(qp) : NEVER_PS;
}

/* An ACK names the last packet that was received, and a NAK the first that was not. */
STAGE requester_on_response(u32 slot, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_qp *qp = qp_at(slot);
	bool nak = frame->packet.extension >> 24 == SYNDROME_NAK_SEQUENCE;
	u32 acked = packet_number(frame->packet.psn, qp->first_psn, qp->acked_packets) + !nak;

	if (UNLIKELY(frame->packet.extension >> 24 == SYNDROME_NAK_INVALID)) {
		frame_free(id, frame);
		return requester_fail(slot, qp);
	}
	if (UNLIKELY(nic_at(qp->nic)->settings.tail_probe_ps))
		qp->answered_ps = CLOCK->now_ps;
	if (UNLIKELY(qp->multipath) && !nak)
		path_recycle(qp, &frame->packet);
	if (UNLIKELY(nak)) {
		nic_at(qp->nic)->counters.packet_seq_err++;
		qp->waiting_resends += qp->selective;
		congestion_tell(slot, qp, CC_LOSS);
	} else if (UNLIKELY(frame->packet.signals)) {
		feedback_take(slot, id);
	}
	if (UNLIKELY(nak && qp->selective)) {
		fifo_push(&qp->frames, id, frame);
		return qp_review(slot);
	}
	frame_free(id, frame);
	/* Only its responses tell a reader what has been delivered. */
	if (UNLIKELY(qp->operation == OPERATION_READ)) {
		requester_ask_again(qp);
		return qp_review(slot);
	}
	if (before(acked, qp->acked_packets) || before(qp->sent_packets, acked))
		return qp->signals ? qp_review(slot) : 0;
	if (acked != qp->acked_packets)
		requester_on_progress(slot, qp, acked);
	if (UNLIKELY(nak))
		requester_restart(qp);
	return qp_review(slot);
}
