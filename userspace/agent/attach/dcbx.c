// SPDX-License-Identifier: MIT
#include "agent/attach/dcbx.h"

#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "lab/keys/effective.h"

#define USUAL_ROCE_PRIORITY 3

/* Rounds the running total, so that the shares add up to 100 as the standard demands. */
static void share_out(const struct port_settings *port, struct ets *ets)
{
	u32 total = 0, so_far = 0, given = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		total += port->classes[i].strict ? 0 : port->classes[i].weight;
	for (u32 i = 0; i < PRIORITIES; i++) {
		ets->class_of[i] = i;
		ets->algorithm[i] = port->classes[i].strict ? ETS_STRICT : ETS_WEIGHTED;
		if (port->classes[i].strict || !total)
			continue;
		so_far += port->classes[i].weight;
		ets->percent[i] = (100 * so_far + total / 2) / total - given;
		given += ets->percent[i];
	}
}

void dcbx_of_port(const struct port_settings *port, struct dcbx *dcbx)
{
	u8 lossless = port_lossless_priorities(port);

	*dcbx = (struct dcbx){ true, true, true, .pfc_priorities = lossless };
	share_out(port, &dcbx->ets);
	if (lossless)
		dcbx->applications[dcbx->application_count++] =
			(struct application){ lossless & BIT(USUAL_ROCE_PRIORITY)
						      ? USUAL_ROCE_PRIORITY
						      : __builtin_ctz(lossless),
					      SELECT_UDP, UDP_PORT_ROCE };
	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++)
		dcbx->applications[dcbx->application_count++] =
			(struct application){ port->dscp_to_priority[dscp], SELECT_DSCP, dscp };
}

/* How a priority is served, which is what matters, however the classes are numbered. */
static struct phrase service_text(const struct ets *ets, u32 priority)
{
	u32 class = ets->class_of[priority];
	struct phrase service = { "strict" };

	if (class >= PRIORITIES)
		snprintf(service.text, sizeof(service.text), "in the reserved class %u", class);
	else if (ets->algorithm[class] == ETS_WEIGHTED)
		snprintf(service.text, sizeof(service.text), "%u%%", ets->percent[class]);
	else if (ets->algorithm[class] != ETS_STRICT)
		snprintf(service.text, sizeof(service.text), "under algorithm %u",
			 ets->algorithm[class]);
	return service;
}

static const char *selector_name(u8 selector)
{
	static const char *const names[] = { "reserved", "ethertype", "tcp",
					     "udp",	 "tcp-udp",   "dscp" };

	return names[selector < ARRAY_SIZE(names) ? selector : 0];
}

static void compare_ets(const struct ets *ours, const struct ets *theirs, json_t *list)
{
	u32 first;
	u8 differing = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		differing |= (strcmp(service_text(ours, i).text, service_text(theirs, i).text) != 0)
			     << i;
	if (!differing)
		return;
	first = __builtin_ctz(differing);
	json_array_append_new(
		list,
		json_sprintf("ETS differs for priorities %s: %u is %s there and %s here",
			     format_bits(differing).text, first, service_text(theirs, first).text,
			     service_text(ours, first).text));
}

static void compare_application(const struct dcbx *ours, const struct application *theirs,
				json_t *list)
{
	u8 selector = theirs->selector == SELECT_TCP_OR_UDP ? SELECT_UDP : theirs->selector;

	for (u32 i = 0; i < ours->application_count; i++) {
		const struct application *own = &ours->applications[i];

		if (own->selector == selector && own->protocol == theirs->protocol &&
		    own->priority != theirs->priority)
			json_array_append_new(
				list, json_sprintf("%s %u has priority %u there and %u here",
						   selector_name(selector), own->protocol,
						   theirs->priority, own->priority));
	}
}

json_t *dcbx_differences(const struct dcbx *ours, const struct dcbx *theirs)
{
	json_t *list = json_array();

	if (theirs->has_pfc && theirs->pfc_priorities != ours->pfc_priorities)
		json_array_append_new(list, json_sprintf("PFC is on for %s there and %s here",
							 format_bits(theirs->pfc_priorities).text,
							 format_bits(ours->pfc_priorities).text));
	if (theirs->has_ets)
		compare_ets(&ours->ets, &theirs->ets, list);
	for (u32 i = 0; i < theirs->application_count; i++)
		compare_application(ours, &theirs->applications[i], list);
	return list;
}

static json_t *list_of(const u8 values[PRIORITIES])
{
	json_t *list = json_array();

	for (u32 i = 0; i < PRIORITIES; i++)
		json_array_append_new(list, json_integer(values[i]));
	return list;
}

void dcbx_describe(const struct dcbx *dcbx, json_t *row)
{
	json_auto_t *pfc = priority_list(dcbx->pfc_priorities);
	json_auto_t *applications = json_array();
	json_auto_t *ets =
		json_pack("{sb so so so}", "willing", dcbx->ets_willing, "classes",
			  list_of(dcbx->ets.class_of), "percent", list_of(dcbx->ets.percent),
			  "algorithms", list_of(dcbx->ets.algorithm));

	for (u32 i = 0; i < dcbx->application_count; i++)
		json_array_append_new(applications,
				      json_pack("{ss si si}", "selector",
						selector_name(dcbx->applications[i].selector),
						"protocol", dcbx->applications[i].protocol,
						"priority", dcbx->applications[i].priority));
	json_object_set(row, "pfc", dcbx->has_pfc ? pfc : json_null());
	json_object_set(row, "pfc_willing", json_boolean(dcbx->pfc_willing));
	json_object_set(row, "ets", dcbx->has_ets ? ets : json_null());
	json_object_set(row, "applications", dcbx->has_applications ? applications : json_null());
}
