/* SPDX-License-Identifier: MIT */
/* CNPs: the notification point that answers marked packets, and their way to a controller. */
#pragma once

#include "nic/transport/arbiter.h"
#include "nic/transport/responder.h"
#include "packet/render.h"

/* A real sender may use IPv6 or a VLAN, so its CNP mirrors the marked packet's addresses. */
RARE_ROUTINE int cnp_mirror(u32 id, u32 marked_id)
{
	const struct dp_packet *marked = &frame_at(marked_id)->packet;
	struct dp_head *head = head_at(id), *marked_head = head_at(marked_id);
	struct dp_frame *frame = frame_at(id);
	struct dp_packet *packet = &frame->packet;

	head_clear(head);
	frame->flags |= FRAME_ADDRESSED;
	mac_copy(head_ethernet(head)->destination, head_ethernet(marked_head)->source);
	mac_copy(head_ethernet(head)->source, head_ethernet(marked_head)->destination);
	packet->flags = marked->flags & (PACKET_TAGGED | PACKET_IPV6);
	packet->source = marked->destination;
	packet->source_port = marked->source_port;
	packet->hash = roce_hash(packet->source, packet->destination, packet->source_port);
	if (packet->flags & PACKET_TAGGED) {
		packet->vlan_tci = frame->priority << PCP_SHIFT | (marked->vlan_tci & VLAN_ID_MASK);
		packet->ip_offset += VLAN_BYTES;
		packet->bytes += VLAN_BYTES;
	}
	if (packet->flags & PACKET_IPV6) {
		const struct ipv6 *from = head_header(marked_head, marked->ip_offset);
		struct ipv6 *to = head_header(head, packet->ip_offset);

		packet->bytes += IPV6_BYTES - IPV4_BYTES;
		for (int i = 0; i < 4; i++) {
			to->source[i] = from->destination[i];
			to->destination[i] = from->source[i];
		}
	}
	return 0;
}

ROUTINE int notify_congestion(u32 owner, u32 slot, u32 marked_id)
{
	struct dp_responder *responder = responder_at(slot);
	struct dp_nic *nic = nic_at(owner);
	u8 signals = frame_at(marked_id)->packet.signals;
	struct dp_frame *frame;
	u32 id;

	nic->counters.np_ecn_marked_roce_packets++;
	if (nic->settings.controller == CONTROLLER_NONE || (signals && !(signals & SIGNAL_CNP)) ||
	    CLOCK->now_ps < responder->next_cnp_ps)
		return 0;
	if (!responder->peer_qpn) {
		nic->counters.np_cnp_unaddressed++;
		return 0;
	}
	responder->next_cnp_ps = CLOCK->now_ps + nic->settings.dcqcn.min_time_between_cnps_ps;
	id = frame_new();
	frame = responder_reply(id, responder, nic->address);
	frame->priority = nic->settings.dcqcn.cnp_802p_prio;
	frame->packet.tos = nic->settings.dcqcn.cnp_dscp << 2 | ECN_ECT0;
	frame->packet.opcode = OP_CNP;
	frame->packet.bytes = ROCE_FRAME_OVERHEAD_BYTES + CNP_PAD_BYTES;
	if (slot >= CLOCK->builtin_qps)
		cnp_mirror(id, marked_id);
	if (!id || !nic->settings.cnp_delay_ps)
		return id && queue_push(responder->port, id);
	frame->in_port = responder->port;
	frame->due_ps = CLOCK->now_ps + nic->settings.cnp_delay_ps;
	if (!nic->delayed_cnps.head)
		timer_set(nic_timer(owner), frame->due_ps);
	fifo_push(&nic->delayed_cnps, id, frame);
	return 0;
}

/* The first of a NIC's delayed CNPs is due at the port that took the marked packet. */
RARE_ROUTINE int notify_on_timer(u32 owner)
{
	struct dp_fifo *delayed = &nic_at(owner)->delayed_cnps;
	u32 id = delayed->head;

	delayed->head = frame_at(id)->next;
	timer_set(nic_timer(owner),
		  delayed->head ? max_u64(frame_at(delayed->head)->due_ps, CLOCK->now_ps)
				: NEVER_PS);
	return queue_push(frame_at(id)->in_port, id);
}

/* Consumes a CNP for the sending end in `slot`, which is 0 if there is none. */
RARE_STAGE notify_sender(u32 slot, u32 id)
{
	struct dp_nic *nic = nic_of(frame_at(id)->in_port);
	struct dp_qp *qp = qp_at(slot);

	frame_free(id, frame_at(id));
	if (!slot || qp->congestion.controller == CONTROLLER_NONE ||
	    !(nic->settings.signals & SIGNAL_CNP)) {
		nic->counters.rp_cnp_ignored++;
		return 0;
	}
	nic->counters.rp_cnp_handled++;
	qp->counters.cnps++;
	congestion_tell(slot, qp, CC_CNP);
	return qp_review(slot);
}

INLINE bool is_marked_data(const struct dp_packet *packet)
{
	return packet_is_marked(packet) && packet->kind == PACKET_ROCE && packet->opcode != OP_ACK;
}
