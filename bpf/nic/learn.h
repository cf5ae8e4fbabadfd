/* SPDX-License-Identifier: MIT */
/*
 * How the NIC of a real host learns that host's QPs. A packet names only the QP that it goes to,
 * but a CNP must name the QP that the data came from. So the NIC matches a response with its
 * request by PSN, and thereby pairs the two numbers.
 */
#pragma once

#include "nic/transport/arbiter.h"

#define LEARN_PROBES 16

INLINE u32 learn_slot(const struct dp_nic *nic, u32 address, u32 qpn, u32 probe)
{
	return nic->first_qp + ((mix64((u64)address << 32 | qpn) + probe) & nic->qp_mask);
}

INLINE void learn_new_sender(u32 slot, u32 owner, u32 address, u32 qpn, u32 priority)
{
	struct dp_qp *qp = qp_at(slot);

	qp_init(slot, qp, nic_at(owner)->port, 0);
	qp->peer_address = address;
	qp->peer_qpn = qpn;
	qp->priority = priority;
	qp->mtu_bytes = nic_at(owner)->mtu_bytes;
	congestion_reset(slot);
}

/* A destination's sending end; a new one replaces the longest idle. 0 if all are busy. */
RARE_ROUTINE u32 learn_sender(u32 owner, u32 address, u32 qpn, u32 priority)
{
	u64 oldest_ps = NEVER_PS;
	u32 spare = 0;

	NO_UNROLL
	for (u32 probe = 0; probe < LEARN_PROBES; probe++) {
		u32 slot = learn_slot(nic_at(owner), address, qpn, probe);
		const struct dp_qp *qp = qp_at(slot);

		if (qp->state == QP_OPEN && qp->peer_address == address && qp->peer_qpn == qpn &&
		    qp->priority == priority)
			return slot;
		if (!qp->frames.head && qp->last_used_ps < oldest_ps) {
			oldest_ps = qp->last_used_ps;
			spare = slot;
		}
	}
	if (spare)
		learn_new_sender(spare, owner, address, qpn, priority);
	return spare;
}

RARE_ROUTINE u32 learn_responder(u32 owner, u32 address, u32 qpn)
{
	struct dp_responder *responder;
	u64 oldest_ps = NEVER_PS;
	u32 spare = 0;

	NO_UNROLL
	for (u32 probe = 0; probe < LEARN_PROBES; probe++) {
		u32 slot = learn_slot(nic_at(owner), address, qpn, probe);

		responder = responder_at(slot);
		if (responder->last_used_ps && responder->peer_address == address &&
		    responder->qpn == qpn)
			return slot;
		if (responder->last_used_ps < oldest_ps) {
			oldest_ps = responder->last_used_ps;
			spare = slot;
		}
	}
	responder = responder_at(spare);
	__builtin_memset(responder, 0, sizeof(*responder));
	responder->port = nic_at(owner)->port;
	responder->peer_address = address;
	responder->qpn = qpn;
	return spare;
}

INLINE bool opcode_is_response(u8 opcode)
{
	return opcode >= OP_READ_RESPONSE_FIRST && opcode <= OP_ATOMIC_ACK;
}

INLINE struct dp_request *request_for(u64 key)
{
	return request_at(mix64(key) % REQUEST_SLOTS);
}

INLINE void learn_pair(u32 sender, u32 responder_slot)
{
	struct dp_responder *responder = responder_at(responder_slot);
	struct dp_qp *qp = qp_at(sender);

	if (qp->peer_address != responder->peer_address)
		return;
	responder->sender = sender;
	responder->peer_qpn = qp->peer_qpn;
	qp->qpn = responder->qpn;
}

/* `slot` is the packet's sending end if it comes from the host, and else its receiving end. */
RARE_ROUTINE int learn_from(u32 owner, u32 slot, u32 id, u32 from_host)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	bool response = opcode_is_response(packet->opcode);
	u64 peer = from_host ? packet->destination : packet->source;
	u64 key = mix64(peer << 32 | (u64)(!from_host == response) << 24 | packet->psn) + owner;
	struct dp_request *request = request_for(key);

	if (packet->opcode >= OP_RC_END)
		return 0;
	if (!response && (packet->flags & PACKET_ACK_REQUEST || packet->opcode == OP_READ_REQUEST))
		*request = (struct dp_request){ key, slot };
	else if (response && request->key == key)
		learn_pair(from_host ? slot : request->slot, from_host ? request->slot : slot);
	return 0;
}
