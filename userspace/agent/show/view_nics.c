// SPDX-License-Identifier: MIT
/* What `show` says of NICs and their queue pairs. */
#include "agent/show/view.h"
#include "lab/topology/address.h"
#include "model/engine/limiter.h"
#include "report/results/counters.h"

static void describe_pauses(const struct view *view, json_t *row, u32 port, u32 priority)
{
	json_set_count(row, "rx_pause", tables_queue(view->tables, port, priority)->rx_pfc_frames);
	json_set_count(row, "tx_pause", tables_group(view->tables, port, priority)->tx_pfc_frames);
	json_set_count(row, "rx_pause_duration_us",
		       queue_paused_ps(view->tables, port, priority) / PS_PER_US);
}

static json_t *peer_host_name(const struct lab *lab, const struct dp_qp *qp)
{
	u32 host = address_to_host(lab, qp->peer_address);

	return host == LAB_NONE ? json_null() : json_string(lab->nodes[host].name);
}

static void describe_qp(const struct view *view, json_t *row, u32 slot)
{
	struct limiter_reading limiter = limiter_read(view->tables, slot);
	const struct dp_qp *qp = tables_qp(view->tables, slot);
	struct qp_owner owner;
	bool owned = slot < view->agent->capacity.qps &&
		     traffic_qp_owner(view->agent->traffic, slot, &owner);

	json_set_text(row, "host", view->lab->nodes[qp->nic].name);
	json_object_set_new(row, "to",
			    owned ? json_string(view->lab->nodes[owner.to].name)
				  : peer_host_name(view->lab, qp));
	json_set_text(row, "port", view->lab->ports[qp->port].name);
	json_set_count(row, "dest_qpn", qp->peer_qpn);
	json_set_text_or_null(row, "traffic", owned ? owner.workload_name : NULL);
	json_set_count(row, "priority", qp->priority);
	json_set_text(row, "controller", controller_name(view->lab, limiter.controller));
	json_set_count(row, "rate_bps", limiter.rate_bps);
	json_set_count_if(row, "window_bytes", limiter.window_bytes, limiter.window_bytes);
	json_set_count_if(row, "target_bps", limiter.target_bps, limiter.target_bps);
	json_set_real_if(row, "alpha", limiter.has_alpha, limiter.alpha);
	json_set_count(row, "cnps", qp->counters.cnps);
	json_set_count(row, "sent_bytes", qp->counters.sent_bytes);
	json_set_count(row, "retransmitted_packets", qp->counters.retransmitted_packets);
}

static void list_qps(const struct view *view)
{
	const struct dp_tables *tables = view->tables;
	json_t *list = json_list_at(view->reply, "qps");

	for (u32 slot = 1; slot < tables->sizes.qps; slot++) {
		if (qp_in_use(tables, view->agent->traffic, slot) &&
		    view_has_node(view, tables_qp(tables, slot)->nic))
			describe_qp(view, json_append_object(list), slot);
	}
}

void view_nic(const struct view *view)
{
	const struct counter_source source = { view->lab, view->tables };
	json_t *list = json_list_at(view->reply, "nics");

	for (struct site site = { OF_NIC }; view_next_site(view, &site);)
		json_array_append_new(list, counters_nic(&source, site.node));
	view_classes(view, "pauses", true, describe_pauses);
	list_qps(view);
	view_ingress_warnings(view);
}
