// SPDX-License-Identifier: MIT
#include "model/fabric/layout.h"

#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/resolve/headroom.h"
#include "model/fabric/attachments.h"

#define SHORTEST_FRAME_BYTES (MIN_FRAME_BYTES + FCS_BYTES)
/* For pauses, CNPs and ACKs that wait at NICs, where no buffer bounds them. */
#define SPARE_FRAMES 65536
/* The kernel's tables are all resident, so at first: at most 2 GiB of frames, and 1 of bodies. */
#define MAX_KERNEL_FRAMES (1U << 23)
#define MAX_CHUNK_COUNT (1U << 21)
/* For routes that users and their daemons add. */
#define SPARE_PREFIXES 1024
/* Offline, only address space is reserved. */
#define OFFLINE_SPARE_FRAMES (1U << 22)

u32 layout_learnt_qps(const struct lab_node *host)
{
	if (host->host_kind == HOST_BUILTIN)
		return 0;
	return host->host_kind == HOST_SOFT_ROCE ? 4096 : 1024;
}

u32 layout_flowlets(const struct lab *lab, u32 node)
{
	const struct lab_node *sw = &lab->nodes[node];
	u32 ways = 0; /* ports that a route may have a choice among */

	FOR_EACH_PORT(port, sw) {
		u32 peer = lab_peer_node(lab, port);

		ways += !lab_is_host(lab, peer) ||
			(lab->topology == TOPOLOGY_EXPLICIT && lab_host_links(lab, peer) > 1);
	}
	return ways > 1 || lab->route_count || lab_has_routers(lab) ? sw->sw.balancing.table_entries
								    : 0;
}

u64 layout_all_flowlets(const struct lab *lab)
{
	u64 entries = 0;

	for (u32 node = lab->host_count; node < lab->node_count; node++)
		entries += layout_flowlets(lab, node);
	return entries;
}

static u32 levels_for(u64 leaves)
{
	u32 levels = 1;

	while (1ULL << levels < leaves)
		levels++;
	return levels;
}

/* What a node's port can have on its way to it, or in a NIC's receive buffer. */
static u64 port_holding_bytes(const struct lab *lab, u32 port)
{
	const struct lab_node *node = &lab->nodes[lab->ports[port].node];
	const struct lab_link *link = lab_port_link(lab, port);
	double flight_s =
		(double)(link->delay_ps + link->jitter_ps + node->sw.latency_ps) / PS_PER_S;
	u64 bytes = (u64)(flight_s * (double)link->speed_bps / 8) + lab->max_frame_bytes;

	/* A receive buffer fills only for a slow host, and in few classes at once. */
	if (node->tier == TIER_HOST &&
	    (node->nic.receive_rate_bps != RECEIVE_RATE_UNLIMITED || node->nic.pcie_bps))
		for (u32 priority = 0; priority < PRIORITIES; priority++) {
			const struct class_buffer *buffer =
				&lab->ports[port].settings.classes[priority].buffer;

			bytes += buffer->static_bytes + buffer->headroom_bytes;
		}
	return bytes;
}

/* The most frames, none shorter than `frame_bytes`, that the fabric can hold at once. */
static u64 most_frames(const struct lab *lab, u32 frame_bytes)
{
	u64 frames = 0;

	for (u32 port = 0; port < lab->port_count; port++)
		frames += port_holding_bytes(lab, port) / frame_bytes;
	for (u32 index = 0; index < lab->node_count; index++) {
		const struct lab_node *node = &lab->nodes[index];
		const struct switch_settings *sw = &node->sw;

		if (!lab_is_host(lab, index))
			frames += max_u64(sw->buffer_bytes, sw->pool_bytes + sw->lossy_pool_bytes) /
				  whole_cells(frame_bytes, sw->cell_bytes);
		else if (lab_lacks_nic(lab, index))
			frames += EDGE_AHEAD_BYTES / frame_bytes + MAX_HELD_FRAMES * MAX_CHUNKS;
		else if (node->host_kind != HOST_BUILTIN)
			frames += node->nic.host_buffer_bytes / CHUNK_BYTES;
	}
	return frames;
}

static u64 most_chunks(const struct lab *lab)
{
	u64 chunks = most_frames(lab, HEAD_BYTES + 1);

	/* Where cells are larger than chunks, long frames are the worse case. */
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (lab->nodes[node].sw.cell_bytes > CHUNK_BYTES / 2)
			chunks += lab->nodes[node].sw.buffer_bytes / CHUNK_BYTES;
	return chunks;
}

u64 layout_needed_frames(const struct lab *lab)
{
	return most_frames(lab, lab->max_frame_bytes);
}

/* Under whichever settings of its timeline hold most. Each event was tried as the lab was read. */
static u64 most_frames_ever(const struct lab *lab)
{
	u64 frames = most_frames(lab, SHORTEST_FRAME_BYTES);
	CLEANUP(lab_freep) struct lab *now = NULL;

	for (u32 i = 0; i < lab->event_count; i++) {
		const struct lab_event *event = &lab->events[i];
		struct lab *next =
			lab_change_quietly(now ?: lab, event->assignments, event->assignment_count,
					   NULL, &(struct error){ 0 });

		lab_free(now);
		now = next;
		frames = max_u64(frames, most_frames(now ?: lab, SHORTEST_FRAME_BYTES));
	}
	return frames;
}

static u64 first_frames(const struct layout *layout, const struct lab *lab, enum engine_kind engine)
{
	if (engine == ENGINE_OFFLINE)
		return most_frames(lab, SHORTEST_FRAME_BYTES) + OFFLINE_SPARE_FRAMES;
	/* Real hosts write into the table at any moment, so no larger one can replace it. */
	if (layout->real_frames)
		return most_frames_ever(lab);
	/* Enough that few labs have to grow: packets that are half full, and an ACK for each. */
	return most_frames(lab, SHORTEST_FRAME_BYTES + lab->mtu_bytes / 4);
}

static void plan_storage(struct layout *layout, const struct lab *lab, enum engine_kind engine)
{
	u64 incoming = 2ULL * EDGE_BATCH_FRAMES * layout->edge_count;
	u64 chunks = most_chunks(lab) + incoming * chunks_for(lab->max_frame_bytes);

	layout->frames = min_u64(first_frames(layout, lab, engine) + incoming + SPARE_FRAMES,
				 engine == ENGINE_KERNEL ? MAX_KERNEL_FRAMES : MAX_FRAMES);
	layout->chunks = layout->real_frames ? min_u64(chunks, MAX_CHUNK_COUNT) : 1;
	/* 16 MiB for each of a few hosts rides out a long stall of the agent; many share less. */
	layout->staged_frames = layout->edge_count <= 16 ? 8192 : 1024;
	layout->staged_chunks = 4 * layout->staged_frames;
	layout->sizes.frames = layout->frames + layout->edge_count * layout->staged_frames;
	layout->sizes.heads = layout->real_frames ? layout->sizes.frames : BATCH_SLOTS;
	layout->sizes.annexes = lab->signals & SIGNAL_ACK ? layout->sizes.frames : 0;
	layout->sizes.tunnels = lab->tenant_count ? layout->sizes.frames : 0;
	layout->sizes.chunks = layout->chunks + layout->edge_count * layout->staged_chunks;
}

static void plan_nodes(struct layout *layout, const struct lab *lab)
{
	struct dp_sizes *sizes = &layout->sizes;

	sizes->qps = layout->builtin_qps;
	for (u32 host = 0; host < lab->host_count; host++) {
		sizes->qps += layout_learnt_qps(&lab->nodes[host]);
		layout->edge_count += lab->nodes[host].host_kind != HOST_BUILTIN;
		if (lab->nodes[host].nic.tolerate_reordering)
			sizes->placed = layout->builtin_qps;
	}
	sizes->flowlets = layout_all_flowlets(lab);
	sizes->responders = sizes->qps;
	sizes->nics = lab->host_count;
	sizes->switches = lab->node_count - lab->host_count;
	sizes->pools = lab->node_count * POOLS;
	sizes->edges = layout->edge_count;
	sizes->requests = layout->edge_count ? REQUEST_SLOTS : 0;
}

/* Routers add their own addresses: an IPv6 one in each subnet can take eight nodes of the trie. */
static void plan_routes(struct layout *layout, const struct lab *lab, const struct routing *routing)
{
	u32 addresses = layout->real_frames ? lab->host_count + routing->prefix_count : 0;
	u32 spare = layout->real_frames ? SPARE_PREFIXES : 0;
	struct dp_sizes *sizes = &layout->sizes;

	sizes->trie = routing->trie_count + 8 * (layout->edge_count + spare);
	sizes->routes = routing->route_count + sizes->switches * (addresses + spare);
	sizes->tenant_routes = lab->tenant_count ? routing->prefix_count + addresses + spare : 0;
	/* Failed links make more sets of paths than a whole fabric has. */
	sizes->paths = min_u64(16ULL * (lab->port_count + routing->path_count) + 16384, ~0U);
}

/* Where a batch holds few frames for each link, a longer outbox lets them go together. */
static u32 outbox_slots(const struct layout *layout, const struct lab *lab, enum engine_kind engine)
{
	bool large = lab->port_count > BATCH_SLOTS / 2;

	return engine == ENGINE_KERNEL && !layout->real_frames && large ? MAX_OUTBOX_SLOTS
									: BATCH_SLOTS;
}

u64 tables_bytes(const struct dp_sizes *sizes)
{
	u64 bytes = 0;

#define ADD_TABLE(name, accessor, type) bytes += (u64)sizes->name * sizeof(type);
	FOR_EACH_TABLE(ADD_TABLE)
#undef ADD_TABLE
	return bytes;
}

void layout_plan(struct layout *layout, const struct lab *lab, const struct routing *routing,
		 enum engine_kind engine, u32 qps, u32 messages)
{
	struct dp_sizes *sizes = &layout->sizes;

	*layout = (struct layout){ .builtin_qps = max_u64(qps, 1),
				   .real_frames = lab_has_routers(lab) };
	plan_nodes(layout, lab);
	plan_storage(layout, lab, engine);
	sizes->ports = sizes->port_counters = lab->port_count + lab->host_count;
	sizes->wires = lab->port_count;
	sizes->queues = sizes->groups = sizes->ports * CLASS_SLOTS;
	layout->port_timer_levels = levels_for(2 * sizes->ports);
	layout->slow_timer_levels = levels_for(sizes->ports + sizes->nics + 2 * sizes->qps);
	sizes->timers = 2U << max_u64(layout->port_timer_levels, layout->slow_timer_levels);
	plan_routes(layout, lab, routing);
	sizes->messages = messages;
	attachments_size(sizes, lab);
	sizes->crc_shifts = CRC_SHIFTS;
	sizes->commands = COMMAND_SLOTS;
	sizes->reports = REPORT_SLOTS;
	sizes->samples = lab->sflow.enabled ? REPORT_SLOTS : 0;
	sizes->batch = BATCH_SLOTS;
	sizes->outbox = outbox_slots(layout, lab, engine);
	/* A map cannot be empty. */
#define AT_LEAST_ONE(name, accessor, type) sizes->name += !sizes->name;
	FOR_EACH_TABLE(AT_LEAST_ONE)
#undef AT_LEAST_ONE
}
