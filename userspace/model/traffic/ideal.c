// SPDX-License-Identifier: MIT
#include "model/traffic/ideal.h"

#include <math.h>
#include <rocelab/wire.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* What crossing one link, and the switch behind it if there is one, takes. */
struct crossing {
	u64 speed_bps; /* 0 for a link that is down */
	u64 delay_ps, latency_ps;
};

struct ideal {
	const struct lab *lab;
	struct crossing *crossings; /* by the port that sends */
	bool sprays;
	bool detours; /* routes need not be shortest, so longer paths count too */
	/* [from][to], over switches only. A path that was not found has no bottleneck. */
	struct ideal_path **between;
};

static u32 switch_count(const struct lab *lab)
{
	return lab->node_count - lab->host_count;
}

static struct crossing crossing_from(const struct lab *lab, u32 port)
{
	const struct lab_link *link = lab_port_link(lab, port);
	u32 peer = lab_peer_node(lab, port);

	return (struct crossing){ link->up ? link->speed_bps : 0, link->delay_ps,
				  lab_is_host(lab, peer) ? 0 : lab->nodes[peer].sw.latency_ps };
}

static bool sprays(const struct lab *lab)
{
	for (u32 i = 0; i < lab->node_count; i++)
		if (!lab_is_host(lab, i) && lab->nodes[i].sw.balancing.mode == BALANCE_SPRAY)
			return true;
	return false;
}

struct ideal *ideal_new(const struct lab *lab)
{
	struct ideal *ideal = xcalloc(1, sizeof(*ideal));

	ideal->lab = lab;
	ideal->crossings = xcalloc(lab->port_count, sizeof(*ideal->crossings));
	ideal->between = xcalloc(switch_count(lab), sizeof(*ideal->between));
	ideal->sprays = sprays(lab);
	ideal->detours =
		lab->route_count || (lab->is_infiniband && lab->infiniband.engine != ENGINE_MINHOP);
	for (u32 port = 0; port < lab->port_count; port++)
		ideal->crossings[port] = crossing_from(lab, port);
	return ideal;
}

struct ideal *ideal_improved(const struct ideal *ideal, const struct lab *changed)
{
	struct ideal *better = ideal_new(ideal->lab);

	better->sprays = ideal->sprays || sprays(changed);
	better->detours = ideal->detours;
	for (u32 port = 0; port < changed->port_count; port++) {
		struct crossing old = ideal->crossings[port], new = crossing_from(changed, port);

		better->crossings[port] =
			(struct crossing){ max_u64(old.speed_bps, new.speed_bps),
					   min_u64(old.delay_ps, new.delay_ps),
					   min_u64(old.latency_ps, new.latency_ps) };
		better->detours |= !old.speed_bps != !new.speed_bps &&
				   !lab_is_host(changed, changed->ports[port].node) &&
				   !lab_is_host(changed, lab_peer_node(changed, port));
	}
	return better;
}

bool ideal_is_same(const struct ideal *a, const struct ideal *b)
{
	return a->sprays == b->sprays && a->detours == b->detours &&
	       !memcmp(a->crossings, b->crossings, a->lab->port_count * sizeof(*a->crossings));
}

void ideal_free(struct ideal *ideal)
{
	if (!ideal)
		return;
	for (u32 i = 0; i < switch_count(ideal->lab); i++)
		free(ideal->between[i]);
	free(ideal->between);
	free(ideal->crossings);
	free(ideal);
}

void ideal_freep(struct ideal **ideal)
{
	ideal_free(*ideal);
}

static double byte_ps(u64 bps)
{
	return 8.0 * PS_PER_S / bps;
}

static struct ideal_path one_link(const struct ideal *ideal, u32 port)
{
	const struct crossing *crossing = &ideal->crossings[port];
	double each_ps = byte_ps(crossing->speed_bps);

	return (struct ideal_path){ .links = 1,
				    .bottleneck_bps = crossing->speed_bps,
				    .spread_bps = crossing->speed_bps,
				    .delay_ps = crossing->delay_ps + crossing->latency_ps,
				    .ps_per_byte = each_ps,
				    .head_ps_per_byte = each_ps,
				    .first_ps_per_byte = each_ps,
				    .last_ps_per_byte = each_ps };
}

static struct ideal_path joined(struct ideal_path path, struct ideal_path rest)
{
	if (rest.bottleneck_bps <= path.bottleneck_bps) {
		path.bottleneck_bps = rest.bottleneck_bps;
		path.head_ps_per_byte = path.ps_per_byte + rest.head_ps_per_byte;
	}
	path.links += rest.links;
	path.spread_bps = min_u64(path.spread_bps, rest.spread_bps);
	path.delay_ps += rest.delay_ps;
	path.ps_per_byte += rest.ps_per_byte;
	path.last_ps_per_byte = rest.last_ps_per_byte;
	return path;
}

/* Takes in another way between the same ends. Gives whether that has changed what they cost. */
static bool merge(const struct ideal *ideal, struct ideal_path *best, struct ideal_path way)
{
	bool gains = way.bottleneck_bps > best->bottleneck_bps || way.delay_ps < best->delay_ps ||
		     way.ps_per_byte < best->ps_per_byte ||
		     way.head_ps_per_byte < best->head_ps_per_byte;

	if (!way.bottleneck_bps ||
	    (best->bottleneck_bps && !ideal->detours && way.links > best->links))
		return false;
	if (!best->bottleneck_bps || (!ideal->detours && way.links < best->links)) {
		*best = way;
		return true;
	}
	best->links = min_u64(best->links, way.links);
	best->bottleneck_bps = max_u64(best->bottleneck_bps, way.bottleneck_bps);
	best->spread_bps = max_u64(best->spread_bps, way.spread_bps);
	best->delay_ps = min_u64(best->delay_ps, way.delay_ps);
	best->ps_per_byte = fmin(best->ps_per_byte, way.ps_per_byte);
	best->head_ps_per_byte = fmin(best->head_ps_per_byte, way.head_ps_per_byte);
	best->first_ps_per_byte = fmin(best->first_ps_per_byte, way.first_ps_per_byte);
	best->last_ps_per_byte = fmin(best->last_ps_per_byte, way.last_ps_per_byte);
	return gains;
}

/* The speed of a switch's links to other switches, together. */
static u64 trunks_bps(const struct ideal *ideal, const struct lab_node *node)
{
	u64 bps = 0;

	FOR_EACH_PORT(port, node)
		if (!lab_is_host(ideal->lab, lab_peer_node(ideal->lab, port)))
			bps += ideal->crossings[port].speed_bps;
	return bps;
}

/* Breadth first. A switch is looked at again if a detour has improved it since. */
static struct ideal_path *search(const struct ideal *ideal, u32 source)
{
	const struct lab *lab = ideal->lab;
	const struct lab_node *switches = &lab->nodes[lab->host_count];
	u32 count = switch_count(lab);
	struct ideal_path *paths = xcalloc(count, sizeof(*paths));
	CLEANUP(freep) u32 *queue = xcalloc(count, sizeof(*queue));
	CLEANUP(freep) bool *queued = xcalloc(count, sizeof(*queued));
	u64 source_bps = trunks_bps(ideal, &switches[source]);

	paths[source].bottleneck_bps = paths[source].spread_bps = ~0ULL;
	queue[0] = source;
	for (u64 taken = 0, added = 1; taken < added; taken++) {
		u32 at = queue[taken % count], first = switches[at].first_port;

		queued[at] = false;
		for (u32 port = first; port < first + switches[at].port_count; port++) {
			u32 next = lab_peer_node(lab, port) - lab->host_count;

			if (next >= count ||
			    !merge(ideal, &paths[next], joined(paths[at], one_link(ideal, port))) ||
			    queued[next])
				continue;
			queued[next] = true;
			queue[added++ % count] = next;
		}
	}
	for (u32 i = 0; i < count; i++)
		if (i != source)
			paths[i].spread_bps = min_u64(source_bps, trunks_bps(ideal, &switches[i]));
	return paths;
}

static struct ideal_path path_between(struct ideal *ideal, u32 from_port, u32 to_port)
{
	const struct lab *lab = ideal->lab;
	u32 first = lab_peer_node(lab, from_port), last = lab_peer_node(lab, to_port);
	struct ideal_path path = one_link(ideal, from_port);

	if (lab->ports[from_port].peer == to_port)
		return path;
	if (lab_is_host(lab, first) || lab_is_host(lab, last))
		return (struct ideal_path){ 0 };
	first -= lab->host_count;
	if (!ideal->between[first])
		ideal->between[first] = search(ideal, first);
	path = joined(path, ideal->between[first][last - lab->host_count]);
	return joined(path, one_link(ideal, lab->ports[to_port].peer));
}

/* How many ports, from `*port` on, can stand in for it. */
static u32 alternatives(const struct lab *lab, u32 *port)
{
	u32 host = lab->ports[*port].node, first = lab_host_port(lab, host, 0);

	if (*port - first >= lab_host_links(lab, host))
		return 1;
	*port = first;
	return lab_host_links(lab, host);
}

bool ideal_path(struct ideal *ideal, u32 from_port, u32 to_port, struct ideal_path *path)
{
	u32 froms = alternatives(ideal->lab, &from_port), tos = alternatives(ideal->lab, &to_port);

	*path = (struct ideal_path){ 0 };
	for (u32 i = 0; i < froms * tos; i++)
		merge(ideal, path, path_between(ideal, from_port + i / tos, to_port + i % tos));
	path->spread = ideal->sprays;
	path->overhead_bytes = lab_wire_overhead_bytes(ideal->lab);
	return path->bottleneck_bps;
}

/* A message on the wire, in bytes. Only its first packet can be longer than the last but one. */
struct train {
	double all, first, last_but_one, last;
};

/*
 * Packets in a row wait for each other. The first is stored and forwarded as far as some link, the
 * others follow it over that link, and the last then goes on alone or behind the last but one.
 */
static double in_a_row_ps(const struct ideal_path *path, struct train train)
{
	double head = path->head_ps_per_byte, tail = path->ps_per_byte - head;
	double last = path->last_ps_per_byte, narrowest = byte_ps(path->bottleneck_bps);
	double passed_ps = train.first * head + (train.all - train.first - train.last) * narrowest;

	return fmax(train.first * path->ps_per_byte + (train.all - train.first) * last,
		    passed_ps + fmax(train.last * (narrowest + tail),
				     train.last_but_one * tail + train.last * last));
}

/* The last link carries them all, from the moment when one of `bytes` has reached it. */
static double led_by_ps(const struct ideal_path *path, struct train train, double sent_before_bytes,
			double bytes)
{
	return sent_before_bytes * path->first_ps_per_byte + bytes * path->ps_per_byte +
	       (train.all - bytes) * path->last_ps_per_byte;
}

/* On several paths they may overtake each other, and share only the narrowest cut and both ends. */
static double spread_ps(const struct ideal_path *path, struct train train)
{
	double first = path->first_ps_per_byte, last = path->last_ps_per_byte;
	double rest = path->ps_per_byte - first, cut = byte_ps(path->spread_bps);
	double sent_ps = (train.all - train.last) * first +
			 fmax(train.last_but_one * rest, train.last * path->ps_per_byte);
	double taken_ps = fmin(fmin(led_by_ps(path, train, 0, train.first),
				    led_by_ps(path, train, train.first, train.last_but_one)),
			       led_by_ps(path, train, train.all - train.last, train.last));
	double cut_ps =
		train.all * cut + (cut > fmax(first, last) ? train.last * (first + last) : 0);

	return fmax(fmax(sent_ps, taken_ps), fmax(cut_ps, train.first * path->ps_per_byte));
}

/* What a message's first packet carries besides its payload, and what goes the other way. */
static const struct {
	u32 first_bytes, answer_bytes;
} extensions[] = {
	[OPERATION_WRITE] = { RETH_BYTES, AETH_BYTES },
	[OPERATION_SEND] = { 0, AETH_BYTES },
	[OPERATION_READ] = { AETH_BYTES, RETH_BYTES },
};

u64 ideal_delivery_ps(const struct ideal_path *path, u64 bytes, u32 mtu_bytes,
		      enum operation operation)
{
	u64 packets = (bytes + mtu_bytes - 1) / mtu_bytes;
	u32 extra_bytes = extensions[operation].first_bytes;
	struct train train = {
		.all = (double)bytes + (double)packets * path->overhead_bytes + extra_bytes,
		.first = min_u64(bytes, mtu_bytes) + path->overhead_bytes + extra_bytes,
		.last = (bytes - 1) % mtu_bytes + 1 + path->overhead_bytes,
	};

	if (packets <= 1)
		return path->delay_ps + llround(train.first * path->ps_per_byte);
	train.last_but_one = packets == 2 ? train.first : mtu_bytes + path->overhead_bytes;
	return path->delay_ps + llround(path->spread && path->links > 2 ? spread_ps(path, train)
									: in_a_row_ps(path, train));
}

u64 ideal_fct_ps(const struct ideal_path *path, u64 bytes, u32 mtu_bytes, enum operation operation)
{
	return ideal_delivery_ps(path, bytes, mtu_bytes, operation) + path->delay_ps +
	       llround((path->overhead_bytes + extensions[operation].answer_bytes) *
		       path->ps_per_byte);
}
