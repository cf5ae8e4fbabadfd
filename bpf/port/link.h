/* SPDX-License-Identifier: MIT */
/* The wire: how long a frame takes, when it arrives, and what may befall it. */
#pragma once

#include "packet/render.h"
#include "port/pfc.h"

/*
 * Pause frames have a list of their own: they skip the forwarding latency, but act only after the
 * response time. If a setting shortens the link, a frame still waits for those ahead of it.
 */
INLINE void link_expect(u32 index, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_port *port = port_at(index);
	bool pause = frame->packet.kind == PACKET_PFC;
	struct dp_fifo *fifo = pause ? &port->pauses_arriving : &port->arriving;

	if (!fifo->head && pause)
		timer_no_later_than(pause_timer(index), frame->due_ps);
	else if (!fifo->head)
		timer_set(arrival_timer(index), frame->due_ps);
	fifo_push(fifo, id, frame);
}

/* Lists a frame for the engine to move, and holds the clock short of its arrival until then. */
RARE_ROUTINE int link_list(u32 index, u32 id, u64 time_ps, u32 inbound)
{
	u32 position = CLOCK->outbox_count++;

	*crossing_at(position) =
		(struct dp_crossing){ time_ps, id, .port = index, .inbound = inbound };
	if (CLOCK->outbox_slots > BATCH_SLOTS) {
		struct dp_port *port = port_at(index);

		if (port->last_crossing)
			crossing_at(port->last_crossing - 1)->same_link = position;
		port->last_crossing = position + 1;
	}
	CLOCK->horizon_ps = min_u64(CLOCK->horizon_ps, frame_at(id)->due_ps);
	if (CLOCK->outbox_count == CLOCK->outbox_slots)
		CLOCK->horizon_ps = 0;
	return 0;
}

INLINE void link_occupy(struct dp_port *port, const struct dp_frame *frame)
{
	u64 counted_bytes = frame_bytes_with_fcs(frame), bytes = frame_wire_bytes(frame);
	u64 fraction = bytes * (port->byte_time & BYTE_TIME_FRACTION) + port->busy_fraction;
	u64 time_ps = bytes * (port->byte_time >> BYTE_TIME_SHIFT) + (fraction >> BYTE_TIME_SHIFT);

	port->busy_fraction = fraction & BYTE_TIME_FRACTION;
	port->busy_until_ps = CLOCK->now_ps + time_ps;
	port->busy_ps += time_ps;
	port->tx_frames++;
	port->tx_bytes += counted_bytes;
}

/* What a cut-through switch waits for. In a tunnel, it reads the inner headers too. */
INLINE u32 frame_head_bytes(const struct dp_frame *frame)
{
	return CLOCK->framing.head_bytes + packet_tunnel_bytes(&frame->packet);
}

INLINE void link_set_arrival(struct dp_port *port, struct dp_frame *frame)
{
	if (UNLIKELY(frame->packet.kind == PACKET_PFC)) {
		frame->due_ps = port->busy_until_ps + port->pause_flight_ps;
	} else if (UNLIKELY(port->peer_cuts_through)) {
		frame->flags |= FRAME_HEAD_ONLY;
		frame->due_ps = CLOCK->now_ps + port->flight_ps +
				bytes_time_ps(port->byte_time, frame_head_bytes(frame));
	} else {
		frame->due_ps = port->busy_until_ps + port->flight_ps;
	}
	if (UNLIKELY(port->jitters) && frame->packet.kind != PACKET_PFC)
		frame->due_ps += random_next(&port->link_random) % port->jitter_ps;
}

/*
 * A real host's packet is whole in the tables, and XDP would only read it back into the same place.
 * So while the clock is behind the wall, and nobody listens on a veth, it stays there. One in a
 * tunnel does not, since frame_rewrite() knows of no outer header.
 */
INLINE bool link_skips_veth(const struct dp_port *port, const struct dp_frame *frame)
{
	return MAY_NEED(outside) && UNLIKELY(CLOCK->hurried) && port->kind == PORT_FABRIC &&
	       !(frame->flags & FRAME_BUILT) && frame->packet.kind <= PACKET_IP &&
	       !(frame->packet.flags & PACKET_TUNNELLED) && ++CLOCK->hurried_hops % HURRIED_HOPS;
}

/* Starts a frame on an idle port that has a wire. */
ROUTINE int link_send(u32 index, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_port *port = port_at(index);

	link_occupy(port, frame);
	if (port->kind == PORT_FABRIC) {
		link_set_arrival(port, frame);
		link_expect(port->peer, id);
	} else {
		frame->due_ps = NEVER_PS;
		frames_free_later(id, frame);
	}
	if (!CLOCK->wired)
		return 0;
	return link_skips_veth(port, frame) ? frame_rewrite(id, index)
					    : link_list(index, id, CLOCK->now_ps, false);
}

/* Plays out an impaired link on an arriving frame. Returns 0 if the frame is gone. */
RARE_ROUTINE int link_survive(u32 index, u32 id)
{
	struct dp_frame *frame = frame_at(id);
	struct dp_port *port = port_at(index);

	/* InfiniBand repeats its updates, so losing one costs nothing worth modelling. */
	if (frame->packet.kind == PACKET_CREDIT)
		return 1;
	if (!port->up)
		return frame_drop(index, id, DROP_LINK_DOWN);
	if (random_next(&port->link_random) >> 1 < port->loss_chance)
		return frame_drop(index, id, DROP_LINK_LOSS);
	if (random_next(&port->link_random) >> 1 < port->corruption_chance)
		frame->flags |= FRAME_CORRUPT;
	return 1;
}
