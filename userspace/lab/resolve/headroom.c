// SPDX-License-Identifier: MIT
#include "lab/resolve/headroom.h"

#include <rocelab/wire.h>

#define SMALLEST_FRAME_BYTES (MIN_FRAME_BYTES + FCS_BYTES)

static u64 scale_up(u64 value, u64 times, u64 over)
{
	return ((unsigned __int128)value * times + over - 1) / over;
}

u64 pause_response_ps(u64 speed_bps)
{
	/* As SONiC's headroom calculation for Spectrum lists them. */
	static const struct {
		u64 gbps, quanta;
	} bounds[] = { { 1, 2 },    { 10, 67 },	  { 25, 80 },	{ 40, 118 },
		       { 50, 147 }, { 100, 394 }, { 200, 453 }, { 400, 905 } };
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(bounds) && bounds[i].gbps * 1000000000 < speed_bps)
		i++;
	return scale_up(bounds[i].quanta * QUANTUM_BYTES * 8, PS_PER_S, speed_bps);
}

/*
 * Among frames of one cell count the shortest is worst, and from one cell count to the next the
 * ratio only rises or only falls. That leaves the smallest frame, and the first and last sizes
 * that spill one byte into a new cell.
 */
static void find_worst_frame(struct headroom_terms *terms)
{
	u32 cell = terms->cell_bytes, largest = terms->largest_frame_bytes;
	const u64 spilling[] = { whole_cells(SMALLEST_FRAME_BYTES, cell) + 1,
				 whole_cells(largest, cell) - cell + 1 };
	u64 worst = SMALLEST_FRAME_BYTES;

	for (size_t i = 0; i < ARRAY_SIZE(spilling); i++) {
		u64 size = spilling[i];

		if (size >= SMALLEST_FRAME_BYTES && size <= largest &&
		    whole_cells(size, cell) * (worst + GAP_BYTES) >
			    whole_cells(worst, cell) * (size + GAP_BYTES))
			worst = size;
	}
	terms->worst_frame_bytes = worst;
	terms->worst_frame_cost_bytes = whole_cells(worst, cell);
}

void headroom_derive(struct headroom_terms *terms)
{
	u64 wait_ps = 2 * terms->delay_ps + terms->response_ps + terms->latency_ps, cost_bytes;

	terms->in_flight_bytes = scale_up(wait_ps, terms->speed_bps, 8 * PS_PER_S);
	terms->window_bytes = terms->in_flight_bytes +
			      2 * (terms->largest_frame_bytes + GAP_BYTES) + SMALLEST_FRAME_BYTES +
			      GAP_BYTES;
	find_worst_frame(terms);
	cost_bytes = scale_up(terms->window_bytes, terms->worst_frame_cost_bytes,
			      terms->worst_frame_bytes + GAP_BYTES);
	terms->total_bytes = whole_cells(cost_bytes, terms->cell_bytes) +
			     whole_cells(terms->largest_frame_bytes, terms->cell_bytes);
}

/* A NIC's buffer counts plain bytes. */
static u32 cell_bytes_of(const struct lab *lab, u32 node)
{
	return lab_is_host(lab, node) ? 1 : lab->nodes[node].sw.cell_bytes;
}

u64 lab_frame_cost_bytes(const struct lab *lab, u32 node)
{
	return whole_cells(lab->max_frame_bytes + FCS_BYTES, cell_bytes_of(lab, node));
}

struct headroom_terms headroom_of_port(const struct lab *lab, u32 port)
{
	u32 node = lab->ports[port].node;
	struct headroom_terms terms = {
		.speed_bps = lab_port_link(lab, port)->speed_bps,
		.delay_ps = lab_port_link(lab, port)->delay_ps,
		.response_ps = lab->ports[lab->ports[port].peer].settings.response_ps,
		.latency_ps = (lab_is_host(lab, node) ? 0 : lab->nodes[node].sw.latency_ps) +
			      lab_port_link(lab, port)->jitter_ps,
		.cell_bytes = cell_bytes_of(lab, node),
		.largest_frame_bytes = lab->max_frame_bytes + FCS_BYTES,
	};

	headroom_derive(&terms);
	return terms;
}

/*
 * A pause is renewed half way through. The other half must cover the frame that the renewal may
 * have to wait for, and the jitter that it may meet.
 */
u64 pause_least_quanta(const struct lab *lab, u32 port)
{
	const struct lab_link *link = lab_port_link(lab, port);
	u64 late_bytes = lab->max_frame_bytes + FCS_BYTES + GAP_BYTES +
			 scale_up(link->jitter_ps, link->speed_bps, 8 * PS_PER_S);

	return scale_up(late_bytes, 2, QUANTUM_BYTES);
}

/*
 * A credit is away for the round trip and three frames: its own, on this link and on the next, and
 * the one that its update waits behind. A part of the buffer is also free, but not yet advertised.
 */
u64 credit_least_bytes(const struct lab *lab, u32 port)
{
	const struct lab_link *link = lab_port_link(lab, port);
	u32 node = lab->ports[port].node;
	u64 wire_bytes = lab->mtu_bytes + lab_wire_overhead_bytes(lab);
	u64 away_ps = 2 * (link->delay_ps + link->jitter_ps) +
		      (lab_is_host(lab, node) ? 0 : lab->nodes[node].sw.latency_ps);
	u64 frames = 3 + scale_up(away_ps, link->speed_bps, 8 * PS_PER_S) / wire_bytes;

	return whole_cells(scale_up(frames * whole_cells(wire_bytes, CREDIT_BLOCK_BYTES),
				    CREDIT_UPDATES_PER_BUFFER, CREDIT_UPDATES_PER_BUFFER - 1),
			   1024);
}

u64 credit_least_bytes_of_all(const struct lab *lab)
{
	u64 bytes = 0;

	for (u32 port = 0; port < lab->port_count; port++) {
		u32 node = lab->ports[port].node;

		if (lab_is_router(lab, node) && lab->ports[port].settings.credit_bytes)
			bytes = max_u64(bytes, credit_least_bytes(lab, port));
	}
	return bytes;
}
