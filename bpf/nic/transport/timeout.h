/* SPDX-License-Identifier: MIT */
/* What a built-in host's sending end does when no ACK comes: probes, resends, or gives up. */
#pragma once

#include "nic/transport/requester.h"

INLINE void requester_probe_both_ends(struct dp_qp *qp)
{
	qp->probes_due =
		PROBE_NEWEST | (requester_reach(qp) - qp->acked_packets > 1 ? PROBE_OLDEST : 0);
}

/* Gives up waiting for what is unacknowledged. */
INLINE void requester_send_again(struct dp_qp *qp)
{
	qp->timeout_ps = requester_deadline_ps(qp);
	qp->cut_off = false;
	if (qp->selective) {
		requester_probe_both_ends(qp);
		return;
	}
	requester_go_back(qp);
	/* The timer runs on, so the first packet to be sent again must ask for its ACK. */
	qp->unrequested_packets = nic_at(qp->nic)->settings.ack_every;
}

/*
 * Nothing has been acknowledged for a while. Unlike a timeout, a probe assumes no loss, and costs
 * two packets at most. While answers still come the tail is not at fault, though a resend may be.
 */
RARE_ROUTINE int requester_probe(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	struct dp_nic *nic = nic_at(qp->nic);
	bool silent = CLOCK->now_ps - qp->answered_ps >= nic->settings.tail_probe_ps;

	qp->early_resends++;
	qp->timeout_ps = requester_deadline_ps(qp);
	qp->cut_off = false;
	if (!silent && qp->frames.head)
		return 0;
	nic->counters.tail_probes++;
	if (qp->operation == OPERATION_READ)
		requester_go_back(qp);
	else if (silent)
		requester_probe_both_ends(qp);
	else
		qp->probes_due = PROBE_OLDEST;
	return 0;
}

INLINE bool requester_would_probe(const struct dp_qp *qp)
{
	const struct nic_settings *settings = &nic_at(qp->nic)->settings;

	return !settings->early_resend_ps && requester_early_ps(qp, settings);
}

RARE_ROUTINE int requester_on_timeout(u32 slot)
{
	struct dp_qp *qp = qp_at(slot);
	struct dp_nic *nic = nic_at(qp->nic);

	qp->counters.timeouts++;
	nic->counters.local_ack_timeout_err++;
	if (requester_early_ps(qp, &nic->settings)) {
		qp->early_resends++;
		nic->counters.roce_adp_retrans++;
	} else if (qp->timeouts_in_a_row++ >= nic->settings.retries) {
		return requester_fail(slot, qp);
	}
	congestion_tell(slot, qp, CC_TIMEOUT);
	requester_send_again(qp);
	return 0;
}
