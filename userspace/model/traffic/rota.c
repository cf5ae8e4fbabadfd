// SPDX-License-Identifier: MIT
#include "model/traffic/rota.h"

#include <stdlib.h>

#include "base/memory.h"

struct rota {
	const struct lab *lab;
	u8 **taken; /* [from][to]: the link of the latest QP, plus one. Rows are made when needed */
	struct opened {
		u64 sending, receiving;
	} *opened; /* QPs so far, by port */
};

struct rota *rota_new(const struct lab *lab)
{
	struct rota *rota = xcalloc(1, sizeof(*rota));

	rota->lab = lab;
	rota->taken = xcalloc(lab->host_count, sizeof(*rota->taken));
	rota->opened = xcalloc(lab->port_count, sizeof(*rota->opened));
	return rota;
}

void rota_free(struct rota *rota)
{
	for (u32 host = 0; host < rota->lab->host_count; host++)
		free(rota->taken[host]);
	free(rota->taken);
	free(rota->opened);
	free(rota);
}

static struct hop hop_on_link(const struct lab *lab, u32 from, u32 to, u32 link)
{
	struct hop hop = hop_between(lab, from, to);

	hop.from_port += link;
	hop.to_port += link % lab_host_links(lab, to);
	return hop;
}

/* Chance breaks a tie, or every pair of a regular pattern would start in the same plane. */
static u32 quietest_link(const struct rota *rota, u32 from, u32 to)
{
	u32 links = lab_host_links(rota->lab, from), best = 0;
	u64 random = mix64(rota->lab->seed) ^ ((u64)from << 32 | to), fewest = ~0ULL;
	u32 first = random_below(&random, links);

	for (u32 i = 0; i < links; i++) {
		u32 link = (first + i) % links;
		struct hop hop = hop_on_link(rota->lab, from, to, link);
		u64 qps = rota->opened[hop.from_port].sending + rota->opened[hop.to_port].receiving;

		if (qps < fewest) {
			fewest = qps;
			best = link;
		}
	}
	return best;
}

struct hop rota_next_hop(struct rota *rota, u32 from, u32 to)
{
	const struct lab *lab = rota->lab;
	struct hop hop = hop_between(lab, from, to);
	u32 links = lab_host_links(lab, from), link;
	u8 *taken;

	if (links == 1 || hop.from_port != lab_host_port(lab, from, 0))
		return hop;
	if (!rota->taken[from])
		rota->taken[from] = xcalloc(lab->host_count, sizeof(**rota->taken));
	taken = &rota->taken[from][to];
	link = *taken ? *taken % links : quietest_link(rota, from, to);
	*taken = link + 1;
	hop = hop_on_link(lab, from, to, link);
	rota->opened[hop.from_port].sending++;
	rota->opened[hop.to_port].receiving++;
	return hop;
}
