/* SPDX-License-Identifier: MIT */
/*
 * Path selection: with what entropy a QP's packets leave, for the switches to hash. A QP keeps one
 * UDP source port for life, in both directions. Under multipath each packet has its own, and
 * answers carry it back.
 */
#pragma once

#include "packet/headers.h"
#include "switch/route.h"

#define FIRST_SOURCE_PORT 49152

/* Whether a NIC's link is up, and its leaf announces a route to `address`. */
INLINE bool path_link_works(u32 port_index, u32 address)
{
	const struct dp_port *port = port_at(port_index);
	const struct dp_switch *leaf = switch_at(port_at(port->peer)->owner);

	return port->up && route_at(leaf->first_route + prefix_of_ipv4(address))->path_count;
}

INLINE u16 path_source_port(u32 entropy)
{
	return FIRST_SOURCE_PORT | mix64(entropy) >> 50;
}

INLINE void path_open_sender(struct dp_qp *qp, const struct command *command, u32 address)
{
	bool rc = command->open.transport == TRANSPORT_RC;

	qp->source_port = path_source_port(command->open.entropy);
	if (rc && qp->operation < OPERATION_READ)
		qp->multipath = nic_at(qp->nic)->settings.multipath;
	qp->hash = flow_hash(address, qp->peer_address, IP_PROTOCOL_UDP, qp->source_port,
			     rc ? UDP_PORT_ROCE : UDP_PORT_STREAM);
}

INLINE void path_open_responder(struct dp_responder *responder, const struct command *command,
				u32 address)
{
	responder->source_port = path_source_port(command->open.entropy);
	responder->hash = roce_hash(address, responder->peer_address, responder->source_port);
}

/* Gives a QP's next packet its destination and its entropy. */
INLINE void path_select(const struct dp_qp *qp, struct dp_packet *packet)
{
	packet->kind = qp->transport == TRANSPORT_RC ? PACKET_ROCE : PACKET_STREAM;
	packet->destination = qp->peer_address;
	packet->dest_qp = qp->peer_qpn;
	packet->source_port = qp->source_port;
	packet->hash = qp->hash;
}

/* Any of the QP's source ports, which lie in a row, for its nth transmission. */
INLINE u16 path_random_port(const struct dp_qp *qp, u16 nth)
{
	u32 offset = (u32)mix64((u64)qp->hash << 32 | nth) % nic_at(qp->nic)->settings.entropies;

	return FIRST_SOURCE_PORT | (qp->source_port + offset);
}

/*
 * Gives a packet that has its addresses an entropy of its own. REPS (Bonato et al., "Recycled
 * Entropy Packet Spraying") takes the oldest that has proved good, or else one at random.
 */
INLINE void path_spray(struct dp_qp *qp, struct dp_packet *packet)
{
	struct qp_recycled *recycled = &qp->recycled;

	if (recycled->count)
		packet->source_port = recycled->ports[bounded(recycled->next - recycled->count--,
							      RECYCLED_PORTS)];
	else
		packet->source_port = path_random_port(qp, packet->ip_id);
	packet->hash = roce_hash(packet->source, packet->destination, packet->source_port);
}

INLINE void path_recycle(struct dp_qp *qp, const struct dp_packet *ack)
{
	struct qp_recycled *recycled = &qp->recycled;

	if (qp->multipath != MULTIPATH_REPS || ack->flags & PACKET_ECN_ECHO)
		return;
	recycled->ports[bounded(recycled->next++, RECYCLED_PORTS)] = ack->source_port;
	recycled->count += recycled->count < RECYCLED_PORTS;
}

/* From now on a receiving end answers with the entropy of this packet. */
INLINE void path_follow(struct dp_responder *responder, const struct dp_packet *packet)
{
	if (!UNLIKELY(responder->multipath))
		return;
	responder->source_port = packet->source_port;
	responder->hash = roce_hash(packet->destination, packet->source, packet->source_port);
}

/* Gives an ACK or a CNP its destination and its entropy. */
INLINE void path_select_reply(const struct dp_responder *responder, struct dp_packet *packet)
{
	packet->kind = PACKET_ROCE;
	packet->destination = responder->peer_address;
	packet->dest_qp = responder->peer_qpn;
	packet->source_port = responder->source_port;
	packet->hash = responder->hash;
}
