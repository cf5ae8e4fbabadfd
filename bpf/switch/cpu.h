/* SPDX-License-Identifier: MIT */
/*
 * What a switch hands to its CPU, which is Linux in a namespace of its own: frames that are meant
 * for it, and those that it may want to answer with an ICMP error.
 */
#pragma once

#include "core/report.h"
#include "core/stage.h"
#include "packet/headers.h"
#include "switch/tunnel.h"

/*
 * The agent reads the frame before the next tick frees it. This tick goes on, as one for each frame
 * could not keep up with BFD on a few hundred links.
 */
RARE_STAGE frame_punt(u32 index, u32 id)
{
	struct report *report = report_new(REPORT_PUNTED);
	struct dp_frame *frame = frame_at(id);

	/* Linux has no tunnels, so it gets the inner frame as if that had been sent to the port. */
	if (frame->packet.flags & PACKET_TUNNELLED) {
		tunnel_leave(id, &frame->packet);
		mac_copy(head_ethernet(head_at(id))->destination, port_at(index)->mac);
	}
	report->port = index;
	report->message = id;
	frames_free_later(id, frame);
	return STAGE_GONE;
}

/* A built-in host would not hear an answer, and can send far more than a CPU takes. */
INLINE bool cpu_takes(const struct dp_frame *frame)
{
	bool in_transit =
		frame->packet.flags & PACKET_TUNNELLED && !(frame->flags & FRAME_AT_TUNNEL_END);

	return port_at(frame->in_port)->ip_mtu_bytes && !in_transit &&
	       !(frame->flags & (FRAME_BUILT | FRAME_CORRUPT));
}

/* The switch will not forward this frame, and has counted it. Its CPU may still want to see it. */
INLINE u64 frame_offer(u32 id)
{
	struct dp_frame *frame = frame_at(id);

	if (cpu_takes(frame))
		return frame_punt(frame->in_port, id);
	frame_free(id, frame);
	return STAGE_GONE;
}

/* A drop that Linux answers with an ICMP error. */
RARE_STAGE frame_trap(u32 index, u32 id, u32 reason)
{
	count_drop(frame_at(id), index, reason);
	return frame_offer(id);
}

INLINE __be16 frame_type(u32 id)
{
	const struct ethernet *ethernet = head_ethernet(head_at(id));

	return frame_at(id)->packet.flags & PACKET_TAGGED ? ethernet->inner_type : ethernet->type;
}

/* A frame that a routed port cannot route: one for a group, or one that is not IP. */
RARE_STAGE cpu_receive_on_link(u32 index, u32 id)
{
	const struct dp_frame *frame = frame_at(id);
	bool arp = cpu_takes(frame) && frame_type(id) == SWAP16(ETHERTYPE_ARP);

	if (!arp && !(frame->packet.flags & PACKET_MULTICAST))
		return frame_drop(index, id,
				  frame->packet.kind == PACKET_ROCE_V1 ? DROP_ROCE_V1
								       : DROP_NOT_IP);
	counters_at(index)->link_local_frames += !arp;
	return frame_offer(id);
}

/* A packet whose route has no path. */
RARE_STAGE cpu_receive_unrouted(u32 index, u32 id, u32 route)
{
	if (route_at(route)->local && cpu_takes(frame_at(id)))
		return frame_punt(index, id);
	count_drop(frame_at(id), index, DROP_NO_ROUTE);
	return frame_offer(id);
}

INLINE bool exceeds_ip_mtu(const struct dp_port *out, const struct dp_frame *frame)
{
	return out->ip_mtu_bytes &&
	       frame_leaving_bytes(frame) > out->ip_mtu_bytes + frame->packet.ip_offset;
}

RARE_STAGE cpu_trap_oversize(u32 out, u32 id)
{
	queue_count_drop(out, frame_at(id), DROP_OVERSIZE);
	return frame_offer(id);
}
