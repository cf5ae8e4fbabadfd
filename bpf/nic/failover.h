/* SPDX-License-Identifier: MIT */
/*
 * A NIC with several links. A QP sends on one at a time, and is answered on the one that its latest
 * packet came by. The NIC sees a link's own state, and hears from each leaf which hosts it has a
 * route to. Any other fault it can only find by a timeout.
 */
#pragma once

#include "nic/transport/read.h"
#include "nic/transport/timeout.h"

/* The port of another link that works, or else its own. The QPs of a lost link spread out. */
RARE_ROUTINE u32 failover_other_port(u32 slot)
{
	const struct dp_qp *qp = qp_at(slot);
	u32 first = nic_at(qp->nic)->port, count = qp->links.count, others = count - 1;
	u32 step = qp->links.shunned || !others ? 0 : qp->hash % others;

	NO_UNROLL
	for (u32 i = 0; i < MAX_NIC_LINKS && i < others; i++) {
		u32 port = first + (qp->port - first + 1 + (step + i) % others) % count;

		if (path_link_works(port, qp->peer_address))
			return port;
	}
	return qp->port;
}

/* failover_settle() must follow. */
RARE_ROUTINE int failover_move(u32 slot, u32 port)
{
	struct dp_qp *qp = qp_at(slot);

	if (port == qp->port)
		return 0;
	if (qp->ready)
		ring_leave(slot, qp);
	qp->port = port;
	qp->cut_off = false;
	nic_at(qp->nic)->counters.link_changes++;
	return 0;
}

/* The new link may have another speed. Done in the move, this would make calls too deep. */
INLINE void failover_settle(u32 slot)
{
	congestion_review(slot);
	qp_review(slot);
}

/* A link's state or the routes may have changed. What a lost link may have taken is sent again. */
RARE_ROUTINE int failover_review(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	u32 home = nic_at(qp->nic)->port + qp->links.home, was = qp->port;
	bool lost = !path_link_works(was, qp->peer_address);

	if (qp->state != QP_OPEN)
		return 0;
	if (!path_link_works(home, qp->peer_address))
		qp->links.shunned = false;
	else if (!qp->links.shunned)
		failover_move(slot, home);
	if (lost && qp->port == was)
		failover_move(slot, failover_other_port(slot));
	if (lost && qp->port != was && qp->oldest_message && qp->acked_packets != qp->sent_packets)
		requester_send_again(qp);
	return 0;
}

/* It tries its links in order, so that it comes to each. */
RARE_ROUTINE int failover_on_timeout(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);

	qp->links.shunned = true;
	failover_move(slot, failover_other_port(slot));
	qp->links.shunned = qp->port != nic_at(qp->nic)->port + qp->links.home;
	return 0;
}

/* A QP that is opened while its own link is lost starts on another, which is no change. */
RARE_ROUTINE int failover_open(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	const struct dp_nic *nic = nic_at(qp->nic);

	if (qp->port - nic->port >= nic->links)
		return 0;
	qp->links = (struct qp_links){ nic->links, qp->port - nic->port };
	if (!path_link_works(qp->port, qp->peer_address))
		qp->port = failover_other_port(slot);
	return 0;
}

/*
 * Packet `id` came in at `port`, so its ACK, its CNP and what it reads go out there. Gives the QP
 * that this has moved, or 0.
 */
RARE_ROUTINE u32 failover_follow(u32 port, u32 id)
{
	const struct dp_packet *packet = &frame_at(id)->packet;
	u32 slot = receiving_slot(packet);
	struct dp_responder *responder = responder_at(slot);
	struct dp_qp *answering = qp_at(responder->sender);

	if (!responder_takes(slot, packet))
		return 0;
	if (responder->port != port)
		responder->held_ack = 0;
	responder->port = port;
	if (packet->opcode != OP_READ_REQUEST || !answering->links.count ||
	    answering->qpn != responder->qpn)
		return 0;
	answering->links.home = port - nic_at(answering->nic)->port;
	if (answering->port == port)
		return 0;
	failover_move(responder->sender, port);
	return responder->sender;
}
