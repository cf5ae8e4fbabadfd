/* SPDX-License-Identifier: MIT */
/*
 * The way of a signal: a sender asks for it in a packet's annex, switches add their telemetry, the
 * receiver copies the annex into its ACK, and the sender's controller is told what came back.
 */
#pragma once

#include "nic/congestion/dispatch.h"
#include "packet/headers.h"

/* A hop is two words: 24 bits of clock in each, and half of the queue's 16 bits above them. */
#define HOP_QUEUE_UNIT_NS 8
#define HOP_QUEUE_MOST 0xffff

INLINE void feedback_ask(const struct dp_qp *qp, u32 id)
{
	struct dp_packet *packet = &frame_at(id)->packet;

	packet->signals = qp->signals & SIGNALS_ON_WIRE;
	packet->bytes += annex_bytes(packet);
	*annex_at(id) = (struct dp_annex){
		.sent_ps = { CLOCK->now_ps >> 32, CLOCK->now_ps },
		.route = nic_at(qp->nic)->settings.telemetry_unit_bytes / TELEMETRY_UNIT_BYTES << 8
	};
}

/* A unit of 0 is exact. */
INLINE u64 in_whole(u64 value, u64 unit)
{
	return unit ? value - value % unit : value;
}

/* A switch is about to send the packet. Those after the fifth find no room. */
RARE_ROUTINE int feedback_add_hop(u32 index, u32 id)
{
	const struct dp_port *port = port_at(index);
	struct dp_frame *frame = frame_at(id);
	const struct dp_queue *queue = queue_at(class_index(index, frame->priority));
	struct dp_annex *annex = annex_at(id);
	u64 count = annex->route & 0xff;
	u32 units = annex->route >> 8 & 0xff;
	u64 busy_ps = in_whole(port->busy_ps,
			       bytes_time_ps(port->byte_time, (u64)units * TELEMETRY_UNIT_BYTES));
	u64 queue_ps =
		bytes_time_ps(port->byte_time, in_whole(queue->depth_bytes,
							(u64)units * TELEMETRY_QUEUE_UNIT_BYTES));
	u32 queued = min_u64(queue_ps / (HOP_QUEUE_UNIT_NS * PS_PER_NS), HOP_QUEUE_MOST);

	OPAQUE(count);
	if (count >= CC_MAX_HOPS)
		return 0;
	annex->hops[count][0] = queued >> 8 << 24 | (CLOCK->now_ps / PS_PER_NS & CC_HOP_CLOCK_MASK);
	annex->hops[count][1] = queued << 24 | (busy_ps / PS_PER_NS & CC_HOP_CLOCK_MASK);
	annex->route =
		(mix64((u64)annex->route << 32 | index) & 0xffff0000) | units << 8 | (count + 1);
	frame->flags &= ~FRAME_RENDERED; /* the ICRC covers the annex */
	return 0;
}

/* Whether its ACK is to echo a mark. */
INLINE bool feedback_is_marked(const struct dp_packet *packet)
{
	return packet->signals & SIGNAL_ECN_ECHO && packet_is_marked(packet);
}

/* Makes ACK `id` the answer to the packet that the receiving end has in hand. */
RARE_ROUTINE int feedback_echo(u32 slot, u32 id)
{
	struct dp_responder *responder = responder_at(slot);
	const struct dp_packet *answered = &frame_at(responder->answering)->packet;
	struct dp_packet *packet = &frame_at(id)->packet;
	struct dp_annex *annex = annex_at(id);

	*annex = *annex_at(responder->answering);
	annex->arrived_packets = responder->reported_packets = responder->arrived_packets;
	packet->signals = answered->signals;
	packet->bytes += annex_bytes(packet);
	if (feedback_is_marked(answered))
		packet->flags |= PACKET_ECN_ECHO;
	return 0;
}

/* Puts what ACK `id` says where a controller reads it. */
RARE_ROUTINE int feedback_read(u32 slot, u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	const struct dp_annex *annex = annex_at(id);
	struct cc_ack *ack = &CLOCK->call.ack;
	struct dp_qp *qp = qp_at(slot);
	s32 packets = (s32)(annex->arrived_packets - qp->arrived_packets);

	*ack = (struct cc_ack){ .packets = packets > 0 ? packets : 0,
				.ecn_echo = packet->flags & PACKET_ECN_ECHO };
	qp->arrived_packets += ack->packets;
	if (packet->signals & SIGNAL_RTT)
		ack->rtt_ps = CLOCK->now_ps - ((u64)annex->sent_ps[0] << 32 | annex->sent_ps[1]);
	if (!(packet->signals & SIGNAL_TELEMETRY))
		return 0;
	ack->hop_count = annex->route & 0xff;
	ack->path = annex->route >> 16;
	for (int i = 0; i < CC_MAX_HOPS; i++) {
		const u32 *words = annex->hops[i];

		ack->hops[i] =
			(struct cc_hop){ words[0] & CC_HOP_CLOCK_MASK, words[1] & CC_HOP_CLOCK_MASK,
					 (words[0] >> 24 << 8 | words[1] >> 24) *
						 HOP_QUEUE_UNIT_NS };
	}
	return 0;
}

/* An ACK with other signals answers a packet of the controller that the QP had before. */
RARE_ROUTINE int feedback_take(u32 slot, u32 id)
{
	const struct dp_qp *qp = qp_at(slot);

	if (frame_at(id)->packet.signals != (qp->signals & SIGNALS_ON_WIRE))
		return 0;
	feedback_read(slot, id);
	if (nic_at(qp->nic)->settings.signals & SIGNAL_ACK)
		congestion_tell(slot, qp, CC_ACK);
	return 0;
}
