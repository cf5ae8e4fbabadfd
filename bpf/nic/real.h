/* SPDX-License-Identifier: MIT */
/*
 * The NIC of a real host: a bump in the wire that learns the host's QPs from its frames, paces each
 * one, and runs a controller for it. The signals are CNPs, NAKs, ACKs and their delay.
 */
#pragma once

#include "nic/congestion/notify.h"
#include "nic/learn.h"

/* Above any QP number: stands for all of a priority's frames that are not RoCE. */
#define QPN_OTHER_TRAFFIC BIT(24)

/* What a frame takes of the host-side buffer: the storage that it really needs. */
INLINE u32 host_buffer_bytes(const struct dp_frame *frame)
{
	return max_u64(chunks_for(frame->packet.bytes), 1) * CHUNK_BYTES;
}

/* A frame comes to an empty QP. The wait for a resend is the fabric's doing, and is left out. */
RARE_ROUTINE int real_note_starvation(u32 slot, u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	struct dp_qp *qp = qp_at(slot);
	u64 free_ps = max_u64(port_at(qp->port)->busy_until_ps, qp_paced_until_ps(qp));

	free_ps = max_u64(free_ps, queue_at(class_index(qp->port, qp->priority))->paused_until_ps);
	if (qp->sent_packets && free_ps < CLOCK->now_ps && !opcode_is_response(packet->opcode) &&
	    packet_number(packet->psn, qp->first_psn, qp->sent_packets) == qp->sent_packets)
		qp->starved_ps += CLOCK->now_ps - free_ps;
	return 0;
}

/* A real host cannot be told to wait, so its frames queue here until their QP may send. */
RARE_STAGE real_from_host(u32 index, u32 id)
{
	u32 owner = port_at(index)->owner, slot;
	struct dp_frame *frame = frame_at(id);
	bool roce = frame->packet.kind == PACKET_ROCE;
	struct dp_nic *nic = nic_at(owner);
	struct dp_qp *qp;

	if (nic->host_used_bytes + host_buffer_bytes(frame) > nic->settings.host_buffer_bytes)
		return frame_drop(index, id, DROP_HOST_BUFFER);
	slot = learn_sender(owner, roce ? frame->packet.destination : 0,
			    roce ? frame->packet.dest_qp : QPN_OTHER_TRAFFIC, frame->priority);
	if (!slot)
		return frame_drop(index, id, DROP_HOST_QPS);
	qp = qp_at(slot);
	if (!qp->last_used_ps)
		congestion_tell(slot, qp, CC_START);
	if (roce && !qp->last_used_ps)
		qp->held = CLOCK->hold_new_qps && !opcode_is_response(frame->packet.opcode);
	qp->last_used_ps = CLOCK->now_ps + 1;
	qp->hash = frame->packet.hash; /* lets the agent work out its path */
	if (roce)
		learn_from(owner, slot, id, true);
	if (roce && !qp->frames.head)
		real_note_starvation(slot, id);
	nic->host_used_bytes += host_buffer_bytes(frame);
	nic->host_peak_bytes = max_u64(nic->host_peak_bytes, nic->host_used_bytes);
	fifo_push(&qp->frames, id, frame);
	return qp_review(slot);
}

/*
 * What stands between the BTH and the payload. An opcode's low five bits are its operation, and the
 * two constants have a hex digit for each, from the right: its headers' length in words.
 */
INLINE u32 real_extension_bytes(u8 opcode)
{
	u64 words = opcode & 0x10 ? 0x11077311ULL : 0x1014541004101000ULL;

	return 4 * (words >> 4 * (opcode & 0xf) & 0xf) + (opcode >= OP_UD_SEND ? DETH_BYTES : 0);
}

INLINE u32 real_payload_bytes(const struct dp_packet *packet)
{
	u32 overhead_bytes = packet->ip_offset +
			     (packet->flags & PACKET_IPV6 ? IPV6_BYTES : IPV4_BYTES) + UDP_BYTES +
			     BTH_BYTES + real_extension_bytes(packet->opcode) +
			     (packet->flags & PACKET_PAD_MASK) + ICRC_BYTES;

	return packet->bytes > overhead_bytes ? packet->bytes - overhead_bytes : 0;
}

/* A packet whose PSN does not advance has been sent before. Only RC sends anything twice. */
INLINE bool real_is_new(struct dp_qp *qp, const struct dp_packet *packet)
{
	u32 number;

	if (packet->opcode >= OP_RC_END)
		return true;
	if (opcode_is_response(packet->opcode)) {
		if (qp->newest_response &&
		    (s32)packet_number(packet->psn, qp->newest_response, 0) < 0)
			return false;
		qp->newest_response = packet->psn + 1;
		return true;
	}
	if (!qp->sent_packets)
		qp->first_psn = packet->psn;
	number = packet_number(packet->psn, qp->first_psn, qp->sent_packets);
	if (before(number, qp->sent_packets))
		return false;
	qp->sent_packets = qp->next_packet = number + 1;
	if (!qp->timed_ps && packet->flags & PACKET_ACK_REQUEST) {
		qp->timed_packet = number;
		qp->timed_ps = CLOCK->now_ps + 1;
	}
	return true;
}

RARE_ROUTINE u32 real_next(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	struct dp_nic *nic = nic_at(qp->nic);
	u32 id = qp->frames.head;
	const struct dp_frame *frame = frame_at(id);

	qp->frames.head = frame->next;
	nic->host_used_bytes -= host_buffer_bytes(frame);
	if (frame->packet.kind != PACKET_ROCE || frame->packet.opcode == OP_ACK ||
	    frame->packet.opcode == OP_ATOMIC_ACK || frame->packet.opcode >= OP_CNP)
		return id;
	if (real_is_new(qp, &frame->packet)) {
		qp->counters.sent_bytes += real_payload_bytes(&frame->packet);
	} else {
		qp->timed_ps = 0; /* an ACK could then be for either copy */
		qp->counters.retransmitted_packets++;
		nic->counters.retransmitted_packets++;
	}
	return id;
}

/* The sending end of the QP whose receiving end this is, or 0 if that is not known. */
INLINE u32 real_sender_of(const struct dp_responder *responder)
{
	const struct dp_qp *qp = qp_at(responder->sender);

	return qp->peer_qpn == responder->peer_qpn && qp->peer_address == responder->peer_address
		       ? responder->sender
		       : 0;
}

/* A controller that needs the RTT hears only of the ACKs that give one. */
INLINE bool real_describe_ack(struct dp_qp *qp)
{
	bool timed = qp->timed_ps && before(qp->timed_packet, qp->acked_packets);

	if (!qp->signals || (qp->signals & SIGNAL_RTT && !timed))
		return false;
	CLOCK->call.ack = (struct cc_ack){ .rtt_ps = timed ? CLOCK->now_ps + 1 - qp->timed_ps : 0,
					   .packets = qp->acked_packets - qp->arrived_packets };
	qp->arrived_packets = qp->acked_packets;
	qp->timed_ps = 0;
	return true;
}

/* Only an ACK that acknowledges something new moves the time of the last one. */
RARE_ROUTINE int real_note_ack(u32 sender, u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	struct dp_qp *qp = qp_at(sender);
	u32 acked = packet_number(packet->psn, qp->first_psn, qp->acked_packets) + 1;

	if (packet->extension >> 24 == SYNDROME_NAK_SEQUENCE) {
		nic_at(qp->nic)->counters.packet_seq_err++;
		congestion_tell(sender, qp, CC_LOSS);
	} else if (packet->extension >> 24 <= SYNDROME_ACK && before(qp->acked_packets, acked)) {
		qp->acked_packets = acked;
		qp->last_ack_ps = CLOCK->now_ps;
		if (real_describe_ack(qp))
			congestion_tell(sender, qp, CC_ACK);
	}
	return qp->congestion.controller > CONTROLLER_DCQCN ? qp_review(sender) : 0;
}

/* A built-in host's data ends in the NIC, which answers as a built-in one does. */
INLINE bool real_keeps(const struct dp_frame *frame)
{
	return frame->flags & FRAME_BUILT && frame->packet.kind <= PACKET_STREAM &&
	       frame->packet.opcode != OP_CNP;
}

RARE_STAGE real_receive(u32 index, u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	u32 owner = port_at(index)->owner;
	struct dp_nic *nic = nic_at(owner);

	if (real_keeps(frame_at(id)))
		return go_to(STAGE_BUILTIN_NIC, index);
	if (packet->kind == PACKET_ROCE) {
		u32 slot = learn_responder(owner, packet->source, packet->dest_qp);
		struct dp_responder *responder = responder_at(slot);

		responder->last_used_ps = CLOCK->now_ps + 1;
		if (packet->opcode == OP_CNP)
			return go_to(STAGE_CONTROLLER, real_sender_of(responder));
		learn_from(owner, slot, id, false);
		if (packet->opcode == OP_ACK && real_sender_of(responder))
			real_note_ack(responder->sender, id);
		if (is_marked_data(packet))
			notify_congestion(owner, slot, id);
	}
	nic->delivered_packets++;
	return go_to(STAGE_ADMIT, nic->host_port);
}
