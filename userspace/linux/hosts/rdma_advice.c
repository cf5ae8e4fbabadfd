// SPDX-License-Identifier: MIT
#include "linux/hosts/rdma_advice.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "linux/hosts/interface.h"
#include "linux/hosts/rxe.h"
#include "model/fabric/read.h"

#define USUAL_TIMEOUT_CODE 14

static u64 all_drops(const struct dp_tables *tables)
{
	u64 drops = 0;

	for (u32 port = 0; port < tables->sizes.ports; port++)
		for (u32 reason = 0; reason < DROP_REASONS; reason++)
			drops += tables_port_counters(tables, port)->drops[reason];
	return drops;
}

json_t *rdma_symptoms(const struct agent *agent, u32 host)
{
	const struct dp_tables *tables = agent->fabric->tables;
	const struct dp_nic_counters *nic = &tables_nic(tables, host)->counters;
	u32 facing = agent->lab->ports[lab_host_port(agent->lab, host, 0)].peer;
	json_t *symptoms = json_object();

	json_set_count(symptoms, "lossy", tables_port_counters(tables, facing)->roce_lossy);
	json_set_count(symptoms, "resent", nic->retransmitted_packets);
	json_set_count(symptoms, "reasons_to_resend", all_drops(tables) + nic->packet_seq_err);
	return symptoms;
}

static u64 growth(const json_t *now, const json_t *earlier, const char *key)
{
	return json_get_count(now, key) - json_get_count(earlier, key);
}

static json_t *advise_class(const char *name, u64 packets, u32 tos)
{
	return json_sprintf("%s sent %llu RoCE packet%s in a lossy class. A program that connects "
			    "without rdma_cm must ask for traffic class %u: give perftest "
			    "--tclass=%u or -R.",
			    name, packets, plural(packets), tos, tos);
}

static json_t *advise_timeout(const char *name, u64 packets, double dilation)
{
	int code = (int)fmin(USUAL_TIMEOUT_CODE + ceil(log2(fmax(dilation, 2))), MAX_TIMEOUT_CODE);

	return json_sprintf("%s sent %llu packet%s again though none was lost: a QP's timeout runs "
			    "in wall time, at a dilation of %g. Give perftest -u %d, give another "
			    "program as long a timeout, or lower `dilation`.",
			    name, packets, plural(packets), dilation, code);
}

json_t *rdma_advice(const struct agent *agent, u32 host, const json_t *earlier)
{
	const struct lab *lab = agent->lab;
	const struct port_settings *port = &lab->ports[lab_host_port(lab, host, 0)].settings;
	json_auto_t *now = rdma_symptoms(agent, host);
	u64 lossy = growth(now, earlier, "lossy"), resent = growth(now, earlier, "resent");
	u32 tos = interface_roce_tos(lab, host);
	const char *name = lab->nodes[host].name;
	json_t *advice = json_array();

	if (lossy && port->classes[port->dscp_to_priority[tos >> 2]].lossless)
		json_array_append_new(advice, advise_class(name, lossy, tos));
	if (resent && !growth(now, earlier, "reasons_to_resend"))
		json_array_append_new(advice, advise_timeout(name, resent, agent->pacer.dilation));
	return advice;
}

void rdma_advice_note(const struct agent *agent, json_t *run)
{

	for (u32 host = 0; host < agent->lab->host_count; host++) {
		json_auto_t *advice = agent->lab->nodes[host].host_kind == HOST_SOFT_ROCE
					      ? rdma_advice(agent, host, NULL)
					      : NULL;

		if (json_array_size(advice))
			json_array_extend(json_list_at(run, "notes"), advice);
	}
}
