// SPDX-License-Identifier: MIT
#include "model/fast/footprint.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/fabric/path.h"
#include "model/fabric/read.h"
#include "model/traffic/group.h"

static void shape_add(struct footprint *footprint, u64 value)
{
	footprint->shape = mix64(footprint->shape + 1) ^ value;
}

static void shape_add_bytes(struct footprint *footprint, const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		shape_add(footprint, ((const u8 *)bytes)[i]);
}

/* The settings that its frames meet as they leave by `index` and come in at the far end. */
static void shape_add_link(struct footprint *footprint, u32 index)
{
	const struct dp_tables *tables = footprint->fast->tables;
	const struct dp_port *port = tables_port(tables, index);
	const struct dp_port *ends[] = { port, tables_port(tables, port->peer) };
	const struct dp_queue *queue = tables_queue(tables, index, footprint->workload->priority);
	const struct dp_group *group =
		tables_group(tables, port->peer, footprint->workload->priority);
	const u64 settings[] = { port->speed_bps,
				 port->flight_ps,
				 port->jitter_ps,
				 port->lossless_mask,
				 queue->kmin_bytes,
				 queue->kmax_bytes,
				 queue->ecn_slope,
				 group->headroom_bytes,
				 group->account.alpha,
				 group->account.static_bytes,
				 tables->pools[group->account.pool].size_bytes };

	for (u32 i = 0; i < ARRAY_SIZE(settings); i++)
		shape_add(footprint, settings[i]);
	for (u32 i = 0; i < ARRAY_SIZE(ends); i++) {
		const struct dp_nic *nic =
			ends[i]->role == ROLE_SWITCH ? NULL : tables_nic(tables, ends[i]->owner);

		footprint->faulty |=
			link_is_faulty(tables, ends[i] - tables->ports) || !ends[i]->up;
		shape_add(footprint, nic ? 1 + (&tables->ports[nic->port] == ends[i]) : 0);
		if (nic)
			shape_add_bytes(footprint, &nic->settings, sizeof(nic->settings));
	}
}

static void add_use(void *context, u32 resource, double bytes)
{
	struct footprint *footprint = context;
	const struct lab *lab = footprint->fast->agent->lab;
	u32 *place = &footprint->places[resource];

	if (!*place) {
		ARRAY_APPEND(footprint->uses, footprint->use_count)->resource = resource;
		*place = footprint->use_count;
		if (resource < lab->port_count)
			shape_add_link(footprint, resource);
	}
	footprint->uses[*place - 1].bytes += bytes;
	footprint->heaviest_bytes =
		fmax(footprint->heaviest_bytes, footprint->uses[*place - 1].bytes);
	shape_add(footprint, *place);
}

void footprint_add_connection(struct footprint *footprint, const struct connection *connection,
			      u64 bytes)
{
	const u32 qps[] = { connection->last.qp, connection->feeder.qp };

	footprint->faulty |= !qps[0];
	for (u32 i = 0; i < ARRAY_SIZE(qps) && qps[i]; i++)
		*ARRAY_APPEND(footprint->carriers, footprint->carrier_count) =
			(struct carrier){ qps[i], connection->pair, bytes };
}

void footprint_add_scale_up(struct footprint *footprint, u32 host, u64 bytes)
{
	const struct lab *lab = footprint->fast->agent->lab;
	const struct lab_link *link = scale_up_link(lab, host);

	add_use(footprint, lab->port_count + host, (double)bytes);
	footprint->faulty |= !link->up;
	shape_add(footprint, link->speed_bps ^ mix64(link->delay_ps));
}

void footprint_add_volumes(struct footprint *footprint, u64 network_bytes, u64 scale_up_bytes)
{
	footprint->network_bytes += network_bytes;
	footprint->scale_up_bytes += scale_up_bytes;
	shape_add(footprint, network_bytes ^ mix64(scale_up_bytes));
}

u32 footprint_resource_count(const struct lab *lab)
{
	return lab->port_count + lab->host_count;
}

int footprint_survey(struct footprint *footprint, struct fast *fast, struct phase *phase, u64 kind,
		     u32 *places, struct error *err)
{
	struct fabric *fabric = fast->agent->fabric;
	int failed = 0;

	*footprint = (struct footprint){ fast, phase->play->workload, .places = places };
	shape_add(footprint, kind ^ mix64(phase->play->number));
	phase->ops->survey(fast->agent->traffic, phase, footprint);
	/* A QP has a path only once the data plane has opened it. */
	while (!failed && fabric_has_commands(fabric))
		failed = fabric_advance(fabric, fabric_now_ps(fabric), err);
	for (u32 i = 0; !failed && i < footprint->carrier_count; i++) {
		const struct carrier *carrier = &footprint->carriers[i];

		shape_add(footprint, carrier->bytes);
		/* A faulty one lists all its links too, or others would not know of it. */
		if (!path_spread(fabric, fast->agent->lab, tables_qp(fast->tables, carrier->qp),
				 (double)carrier->bytes, add_use, footprint))
			footprint->faulty = true;
	}
	for (u32 i = 0; i < footprint->use_count; i++)
		places[footprint->uses[i].resource] = 0;
	return failed;
}

void footprint_release(struct footprint *footprint)
{
	free(footprint->uses);
	free(footprint->carriers);
}

void footprint_tally(const struct footprint *footprint, struct tally *tally, u32 *firsts)
{
	tally->count = 0;
	for (u32 i = 0; i <= footprint->use_count; i++) {
		if (firsts)
			firsts[i] = tally->count;
		if (i < footprint->use_count &&
		    footprint->uses[i].resource < footprint->fast->agent->lab->port_count)
			tally_add_link(tally, footprint->uses[i].resource,
				       BIT(footprint->workload->priority));
	}
	for (u32 i = 0; i < footprint->carrier_count; i++)
		tally_add_qp(tally, footprint->carriers[i].qp);
}

double footprint_rate_share(const struct footprint *footprint)
{
	double sum = 0;

	for (u32 i = 0; i < footprint->carrier_count; i++)
		sum += qp_rate_share(tables_qp(footprint->fast->tables, footprint->carriers[i].qp));
	return footprint->carrier_count ? sum / footprint->carrier_count : 1;
}
