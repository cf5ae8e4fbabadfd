// SPDX-License-Identifier: MIT
#include "agent/show/view.h"

#include <string.h>

#include "agent/control/control.h"
#include "agent/show/baseline.h"
#include "base/memory.h"

json_t *view_port_row(const struct view *view, json_t *list, u32 port)
{
	const struct lab *lab = view->lab;
	json_t *row = json_append_object(list);

	json_set_text(row, "node", lab->nodes[lab->ports[port].node].name);
	json_set_text(row, "port", lab->ports[port].name);
	json_set_text(row, "peer", lab->ports[lab->ports[port].peer].name);
	return row;
}

bool view_next_site(const struct view *view, struct site *site)
{
	/* By the live tables, so that clearing counters hides no priority. */
	while (site_next(site, view->lab, view->agent->fabric->tables))
		if ((!site->unused || view->all) &&
		    (site->port == LAB_NONE ? view_has_node(view, site->node)
					    : view_has_port(view, site->port)))
			return true;
	return false;
}

void view_classes(const struct view *view, const char *key, bool of_hosts,
		  describe_class_fn *describe)
{
	json_t *list = json_list_at(view->reply, key);

	for (struct site site = { OF_QUEUE }; view_next_site(view, &site);) {
		json_t *row;

		if (lab_is_host(view->lab, site.node) != of_hosts ||
		    (view->only_lossless &&
		     !class_is_lossless(view->tables, site.port, site.priority)))
			continue;
		row = view_port_row(view, list, site.port);
		json_set_count(row, "priority", site.priority);
		describe(view, row, site.port, site.priority);
	}
}

static void list_counters(const struct view *view, json_t *list, const struct site *site)
{
	counters_foreach(counter) {
		json_t *row;

		if (counter->scope != site->scope ||
		    (!view->all && !*counter_at(view->tables, counter, site->index)))
			continue;
		row = json_append_object(list);
		json_set_text(row, "node", view->lab->nodes[site->node].name);
		json_set_text_or_null(row, "port",
				      site->port == LAB_NONE ? NULL
							     : view->lab->ports[site->port].name);
		json_set_count_if(row, "priority", site->priority != LAB_NONE, site->priority);
		json_set_text_or_null(row, "pool", site->pool);
		json_set_text(row, "counter", counter_key(counter));
		json_set_count(row, "value", *counter_at(view->tables, counter, site->index));
	}
}

static void view_counters(const struct view *view)
{
	json_t *list = json_list_at(view->reply, "counters");

	for (u32 scope = 0; scope < COUNTER_SCOPES; scope++)
		for (struct site site = { scope }; view_next_site(view, &site);)
			list_counters(view, list, &site);
}

static void view_config(const struct view *view)
{
	json_object_set_new(view->reply, "config", lab_effective_json(view->lab, view->node));
}

enum takes {
	TAKES_SWITCH = 1,
	TAKES_HOST = 2,
	TAKES_EITHER = 3
};

static const struct subject {
	const char *name;
	void (*fill)(const struct view *view);
	enum takes takes;
} subjects[] = {
	{ "pfc", view_pfc, TAKES_EITHER },
	{ "queues", view_queues, TAKES_EITHER },
	{ "buffers", view_buffers, TAKES_SWITCH },
	{ "ecn", view_ecn, TAKES_SWITCH },
	{ "drops", view_drops, TAKES_EITHER },
	{ "nic", view_nic, TAKES_HOST },
	{ "counters", view_counters, TAKES_EITHER },
	{ "routes", view_routes, TAKES_SWITCH },
	{ "tenants", view_tenants, TAKES_SWITCH },
	{ "ecmp", view_ecmp, TAKES_SWITCH },
	{ "watchdog", view_watchdog, TAKES_SWITCH },
	{ "interfaces", view_interfaces, TAKES_SWITCH },
	{ "arp", view_arp, TAKES_SWITCH },
	{ "mac", view_mac, TAKES_SWITCH },
	{ "lldp", view_lldp, TAKES_SWITCH },
	{ "config", view_config, TAKES_EITHER },
};

static int choose_place(struct view *view, const struct subject *subject, const char *name,
			struct error *err)
{
	bool host;

	if (!name)
		return 0;
	view->node = lab_find_node(view->lab, name);
	if (view->node == LAB_NONE) {
		view->port = lab_find_port(view->lab, name);
		if (view->port == LAB_NONE)
			return refuse(
				err,
				"there is no node or port '%.80s'; 'rocelab show pfc' lists them",
				name);
		view->node = view->lab->ports[view->port].node;
	}
	host = lab_is_host(view->lab, view->node);
	if (!(subject->takes & (host ? TAKES_HOST : TAKES_SWITCH)))
		return refuse(err, "'show %s' is for %s, and %s is a %s", subject->name,
			      host ? "switches" : "hosts", view->lab->nodes[view->node].name,
			      host ? "host" : "switch");
	return 0;
}

int request_show(struct control_call *call, struct error *err)
{
	const char *name = json_get_text(call->request, "subject");
	CLEANUP(snapshot_free) struct snapshot snapshot = { 0 };
	struct view view = { .agent = call->agent,
			     .lab = call->agent->lab,
			     .tables = &snapshot.tables,
			     .node = LAB_NONE,
			     .port = LAB_NONE,
			     .all = json_has(call->request, "all"),
			     .reply = call->reply };
	const struct subject *subject = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (!strcmp(name, subjects[i].name))
			subject = &subjects[i];
	if (!subject)
		return refuse(err, "the agent cannot show '%.60s'", name);
	if (choose_place(&view, subject, json_get_text_or_null(call->request, "node"), err) ||
	    snapshot_since_clear(&snapshot, call->agent, err))
		return -1;
	json_set_text(call->reply, "lab", runtime_name(call->agent->runtime));
	json_set_count(call->reply, "now_ns", agent_now_ps(call->agent) / PS_PER_NS);
	json_set_count(call->reply, "cleared_ns", snapshot.cleared_ps / PS_PER_NS);
	subject->fill(&view);
	return 0;
}
