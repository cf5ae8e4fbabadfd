// SPDX-License-Identifier: MIT
/* What `show` says of ports, queues and buffers. */
#include <string.h>

#include "agent/show/view.h"
#include "lab/keys/effective.h"
#include "lab/keys/spec.h"
#include "lab/topology/interfaces.h"
#include "report/results/counters.h"

static void append_count(json_t *row, const char *key, u64 count)
{
	json_array_append_new(json_list_at(row, key), json_integer((json_int_t)count));
}

void view_pfc(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "pfc");

	for (u32 port = 0; port < view->lab->port_count; port++) {
		const struct dp_port *state = tables_port(view->tables, port);
		json_t *row;

		if (!view_has_port(view, port))
			continue;
		row = view_port_row(view, list, port);
		for (u32 priority = 0; priority < PRIORITIES; priority++) {
			append_count(row, "rx",
				     tables_queue(view->tables, port, priority)->rx_pfc_frames);
			append_count(row, "tx",
				     tables_group(view->tables, port, priority)->tx_pfc_frames);
			append_count(row, "paused_ns",
				     queue_paused_ps(view->tables, port, priority) / PS_PER_NS);
		}
		json_object_set_new(row, "paused_now", priority_list(state->paused_mask));
		json_object_set_new(row, "pausing_now", priority_list(state->sent_xoff_mask));
	}
}

static void describe_queue(const struct view *view, json_t *row, u32 port, u32 priority)
{
	const struct dp_queue *queue = tables_queue(view->tables, port, priority);

	json_set_count(row, "tx_frames", queue->tx_frames);
	json_set_count(row, "tx_bytes", queue->tx_bytes);
	json_set_count(row, "drop_frames", queue->drop_frames);
	json_set_count(row, "drop_bytes", queue->drop_bytes);
	json_set_count(row, "trimmed_frames", queue->trimmed);
	json_set_count(row, "depth_bytes", queue->depth_bytes);
	json_set_count(row, "watermark_bytes", queue->watermark.peak_bytes);
	json_set_count(row, "paused_ns", queue_paused_ps(view->tables, port, priority) / PS_PER_NS);
}

void view_queues(const struct view *view)
{
	view_classes(view, "queues", lab_is_host(view->lab, view->node), describe_queue);
}

static void describe_groups(const struct view *view, json_t *row, u32 port)
{
	for (u32 priority = 0; priority < PRIORITIES; priority++) {
		const struct dp_group *group = tables_group(view->tables, port, priority);

		append_count(row, "used_bytes", group_used_bytes(group));
		append_count(row, "shared_watermark_bytes", group->shared_peak_bytes);
		append_count(row, "headroom_watermark_bytes", group->headroom_peak_bytes);
		append_count(row, "headroom_bytes",
			     class_is_lossless(view->tables, port, priority) ? group->headroom_bytes
									     : 0);
	}
}

void view_buffers(const struct view *view)
{
	json_t *pools = json_list_at(view->reply, "pools"),
	       *groups = json_list_at(view->reply, "groups");
	const struct lab *lab = view->lab;

	for (struct site site = { OF_POOL }; view_next_site(view, &site);) {
		json_t *row = json_append_object(pools);

		json_set_text(row, "node", lab->nodes[site.node].name);
		json_set_text(row, "pool", site.pool);
		counters_describe(row, view->tables, OF_POOL, site.index);
	}
	for (u32 port = 0; port < lab->port_count; port++)
		if (view_has_port(view, port) && !lab_is_host(lab, lab->ports[port].node))
			describe_groups(view, view_port_row(view, groups, port), port);
}

static void describe_ecn(const struct view *view, json_t *row, u32 port, u32 priority)
{
	const struct class_ecn *ecn = &view->lab->ports[port].settings.classes[priority].ecn;
	const struct dp_queue *queue = tables_queue(view->tables, port, priority);

	json_set_count_if(row, "kmin_bytes", ecn->enabled, queue->kmin_bytes);
	json_set_count_if(row, "kmax_bytes", ecn->enabled, queue->kmax_bytes);
	json_set_real_if(row, "pmax", ecn->enabled, ecn->pmax);
	json_set_count(row, "depth_bytes", queue->depth_bytes);
	json_set_count(row, "tx_frames", queue->tx_frames);
	json_set_count(row, "marked_frames", queue->marked);
}

void view_ingress_warnings(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "warnings");

	for (u32 port = 0; port < view->lab->port_count; port++) {
		if (!view_has_port(view, port) && !view_has_port(view, view->lab->ports[port].peer))
			continue;
		for (const struct ingress_warning *each = ingress_warnings; each->key; each++) {
			u64 packets = ingress_warning_packets(view->tables, each, port);
			json_t *row;

			if (!packets)
				continue;
			row = view_port_row(view, list, port);
			json_set_text(row, "counter", each->key);
			json_set_count(row, "packets", packets);
			json_set_text(row, "warning", each->words);
		}
	}
}

void view_ecn(const struct view *view)
{
	view_classes(view, "ecn", false, describe_ecn);
	view_ingress_warnings(view);
}

static bool chosen_by_name(const struct view *view, const char *name)
{
	u32 port = lab_find_port(view->lab, name);

	if (port != LAB_NONE)
		return view_has_port(view, port);
	return view->node == LAB_NONE ||
	       (lab_is_host(view->lab, view->node) &&
		!strcmp(name, host_side_name(view->lab, view->node).text));
}

void view_drops(const struct view *view)
{
	json_auto_t *all = counters_drops(&(struct counter_source){ view->lab, view->tables });
	json_t *list = json_list_at(view->reply, "drops"), *row;
	size_t i;

	json_array_foreach(all, i, row) {
		if (!chosen_by_name(view, json_get_text(row, "port")))
			continue;
		for (u32 reason = 0; reason < DROP_REASONS; reason++)
			if (!strcmp(drop_name(reason), json_get_text(row, "reason")))
				json_set_text(row, "meaning", drop_meaning(reason));
		json_array_append(list, row);
	}
}

static void describe_watchdog(const struct view *view, json_t *row, u32 port, u32 priority)
{
	const struct dp_queue *queue = tables_queue(view->tables, port, priority);
	const struct dp_port *state = tables_port(view->tables, port);
	bool watched =
		state->watched_mask & state->lossless_mask & ~state->credit_mask & BIT(priority);
	bool stormed = state->stormed_mask & BIT(priority);

	json_set_text(row, "status", !watched ? "off" : stormed ? "stormed" : "operational");
	json_set_count(row, "storms_detected", queue->storms_detected);
	json_set_count(row, "storms_restored", queue->storms_restored);
	json_set_count(row, "tx_drop_frames", queue->watchdog_drops);
	json_set_count(row, "rx_drop_frames",
		       tables_group(view->tables, port, priority)->watchdog_drops);
	json_set_text_or_null(row, "action",
			      watched ? word_for(watchdog_words, state->watchdog_action) : NULL);
	json_set_count_if(row, "detection_ns", watched, state->detection_ps / PS_PER_NS);
	json_set_count_if(row, "restoration_ns", watched, state->restoration_ps / PS_PER_NS);
}

void view_watchdog(const struct view *view)
{
	struct view lossless = *view;

	lossless.only_lossless = true;
	view_classes(&lossless, "watchdog", false, describe_watchdog);
}
