/* SPDX-License-Identifier: MIT */
/* Every drop is counted here, under a reason from <rocelab/drops.h>. */
#pragma once

#include "core/report.h"
#include "core/store.h"
#include "packet/headers.h"

INLINE u64 *drop_counter(u32 port, u32 reason)
{
	return &counters_at(port)->drops[bounded(reason, DROP_SLOTS)];
}

/* In the history of its QP, if that is a built-in host's. */
INLINE void note_loss(const struct dp_frame *frame, u32 port, u32 reason)
{
	const struct dp_packet *packet = &frame->packet;
	u32 slot = builtin_slot(packet);
	struct dp_qp *qp;

	if (!(frame->flags & FRAME_BUILT) ||
	    (packet->kind > PACKET_STREAM && packet->kind != PACKET_FAULTY) ||
	    packet->opcode == OP_CNP || !slot)
		return;
	qp = qp_at(slot);
	if (qp->peer_qpn != (packet->dest_qp | 1))
		return;
	qp->history.lost_frames++;
	qp->history.loss_ps = clock_reported_ps(CLOCK);
	qp->history.loss_port = port;
	qp->history.loss_reason = reason;
	if (qp->transport == TRANSPORT_UDP) {
		qp->counters.dropped_bytes +=
			builtin_payload_bytes(packet) - packet_tunnel_bytes(packet);
		report_if_drained(slot);
	}
}

INLINE void count_drop(const struct dp_frame *frame, u32 port, u32 reason)
{
	(*drop_counter(port, reason))++;
	note_loss(frame, port, reason);
}

/* Returns 0, which is the verdict on a frame that is gone. */
RARE_ROUTINE int frame_drop(u32 port, u32 id, u32 reason)
{
	count_drop(frame_at(id), port, reason);
	frame_free(id, frame_at(id));
	return 0;
}
