/* SPDX-License-Identifier: MIT */
/*
 * A tunnel's two ends. The look-up decides, but a frame gains or loses its outer headers only as it
 * leaves, so a buffer is charged for the bytes that arrived, as headroom and credits assume.
 */
#pragma once

#include "packet/vxlan.h"
#include "port/queue.h"

#define TUNNEL_TTL 64

INLINE void tunnel_plan(u32 id, u32 source, const struct dp_tenant_route *route)
{
	struct dp_tunnel *tunnel = tunnel_at(id);

	tunnel->source = source;
	tunnel->destination = route->vtep;
	tunnel->vni = route->vni;
	frame_at(id)->flags |= FRAME_AT_TUNNEL_END;
}

/* The outer header copies the DSCP, and the ECN with any mark (RFC 6040, 4.1, normal mode). */
INLINE void tunnel_enter(u32 id, const struct dp_packet *packet)
{
	struct dp_tunnel *tunnel = tunnel_at(id);

	tunnel->source_port = tunnel_source_port(packet->hash);
	tunnel->other_hash = tunnel_hash(tunnel->source, tunnel->destination, tunnel->source_port);
	tunnel->other_tos = packet->tos;
	tunnel->other_ttl = TUNNEL_TTL;
	tunnel_flip(id);
}

/*
 * The inner header takes the outer's TOS. An outer ECN field is the inner one, or CE over an ECT
 * one, since a switch marks nothing else; for those pairs RFC 6040's figure 4 gives the outer.
 * The look-up has already put the inner TTL back.
 */
INLINE void tunnel_leave(u32 id, struct dp_packet *packet)
{
	packet->flags &= ~PACKET_TUNNELLED;
	packet->bytes -= TUNNEL_BYTES;
	packet->hash = tunnel_at(id)->other_hash;
}

/* The length that a frame will have on its next link. */
INLINE u32 frame_leaving_bytes(const struct dp_frame *frame)
{
	if (!(frame->flags & FRAME_AT_TUNNEL_END))
		return frame->packet.bytes;
	return frame->packet.bytes + TUNNEL_BYTES - 2 * packet_tunnel_bytes(&frame->packet);
}

/* Returns 0 if the frame was dropped instead. */
RARE_ROUTINE int tunnel_rewrite(u32 out, u32 id)
{
	struct dp_frame *frame = frame_at(id);

	if (frame_leaving_bytes(frame) > port_at(out)->max_frame_bytes)
		return queue_drop(out, id, DROP_OVERSIZE);
	frame->flags &= ~FRAME_AT_TUNNEL_END;
	if (frame->packet.flags & PACKET_TUNNELLED)
		tunnel_leave(id, &frame->packet);
	else
		tunnel_enter(id, &frame->packet);
	return 1;
}

INLINE bool tunnel_passes(u32 out, u32 id)
{
	return !MAY_NEED(tunnels) || !UNLIKELY(frame_at(id)->flags & FRAME_AT_TUNNEL_END) ||
	       tunnel_rewrite(out, id);
}
