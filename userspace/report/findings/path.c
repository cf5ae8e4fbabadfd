// SPDX-License-Identifier: MIT
#include "report/findings/path.h"

#include "lab/topology/address.h"

u32 qp_next_used(const struct dp_tables *tables, u32 slot)
{
	u32 builtin_end = tables->clock->builtin_qps;

	/* Built-in slots are first used in order, and one that has been used keeps a number. */
	if (++slot < builtin_end && tables->qps[slot].qpn)
		return slot;
	for (slot = max_u64(slot, builtin_end); slot < tables->sizes.qps; slot++)
		if (tables->qps[slot].counters.sent_bytes)
			return slot;
	return 0;
}

u64 qp_identity(const struct dp_qp *qp)
{
	return (u64)qp->peer_qpn << 32 | qp->first_psn;
}

const struct dp_qp *qp_requester(const struct dp_tables *tables, const struct dp_qp *qp)
{
	const struct dp_qp *reader;

	if (qp->operation != OPERATION_READ_RESPONSE)
		return qp;
	reader = &tables->qps[qp->peer_qpn >> 1 & QPN_SLOT_MASK];
	return reader->qpn == qp->peer_qpn ? reader : qp;
}

bool qp_is_busy(const struct dp_qp *qp)
{
	bool real_awaits_ack = qp->last_ack_ps && qp->sent_packets != qp->acked_packets;

	return qp->state == QP_OPEN && (qp->oldest_message || qp->frames.head || real_awaits_ack);
}

u32 qp_receiver(const struct lab *lab, const struct dp_qp *qp)
{
	return address_to_host(lab, qp->peer_address);
}

struct host_pair qp_users(const struct lab *lab, const struct dp_qp *qp)
{
	return (struct host_pair){ qp->nic + qp->history.from_sharer,
				   qp_receiver(lab, qp) + qp->history.to_sharer };
}
