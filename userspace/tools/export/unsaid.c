// SPDX-License-Identifier: MIT
/* A lab has a default for everything, and a default that nobody chose must not reach a switch. */
#include <string.h>

#include "base/memory.h"
#include "lab/document/tree.h"
#include "tools/device/fields.h"
#include "tools/export/target.h"

#define FIRST_STRICT_PRIORITY 6

static bool has_key(const struct doc_node *node, const char *key)
{
	for (u32 i = 0; node && i < node->count; i++)
		if ((node->entries[i].key && !strcmp(node->entries[i].key->text, key)) ||
		    has_key(node->entries[i].value, key))
			return true;
	return false;
}

bool export_mentions(const struct export *export, const char *key)
{
	static const char *const blocks[] = { "switch", "switches", "ports", "link", "links" };

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		if (has_key(node_get(export->lab->doc->root, blocks[i]), key))
			return true;
	return false;
}

static void note_left(struct export *export, const char *what, bool differs)
{
	if (differs)
		export_remark(export, "the lab says nothing of %s, so the device keeps its own",
			      what);
}

static bool carries_traffic(const struct lab *lab, u32 dscp)
{
	for (u32 i = 0; i < lab->workload_count; i++)
		if (lab->workloads[i].dscp == dscp)
			return true;
	return !lab->workload_count && dscp == USUAL_ROCE_DSCP;
}

static void leave_map(struct export *export, struct port_settings *want,
		      const struct port_settings *have)
{
	if (have->trust_pcp ||
	    (export->request->against_count && export_mentions(export, "dscp_map")))
		return;
	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++) {
		u8 *priority = &want->dscp_to_priority[dscp];
		bool newly_lossless =
			want->classes[*priority].lossless && !have->classes[*priority].lossless;

		if (*priority != dscp / 8 || newly_lossless || carries_traffic(export->lab, dscp) ||
		    dscp == export->lab->nodes[0].nic.dcqcn.cnp_dscp)
			continue;
		note_left(export, "the DSCPs that it does not use",
			  *priority != have->dscp_to_priority[dscp]);
		*priority = have->dscp_to_priority[dscp];
	}
}

static void leave_scheduler(struct export *export, struct port_settings *want,
			    const struct port_settings *have)
{
	if (export_mentions(export, "weight") || export_mentions(export, "strict"))
		return;
	for (u32 i = 0; i < PRIORITIES; i++)
		if (want->classes[i].weight != 1 ||
		    want->classes[i].strict != (i >= FIRST_STRICT_PRIORITY))
			return;
	note_left(export, "scheduling", ports_differ(want, have, TOPIC_SCHEDULER));
	for (u32 i = 0; i < PRIORITIES; i++) {
		want->classes[i].strict = have->classes[i].strict;
		want->classes[i].weight = have->classes[i].weight;
	}
}

/* The vendor knows its chip's headroom better than a lab's automatic figure does. */
static void leave_lossless(struct export *export, struct class_buffer *want,
			   const struct class_settings *have)
{
	const struct class_buffer *own = &have->buffer;

	if (want->headroom_auto)
		want->headroom_bytes = have->lossless ? own->headroom_bytes : DERIVED;
	if (want->xon_offset_auto)
		want->xon_offset_bytes = have->lossless ? own->xon_offset_bytes : DERIVED;
	if (!have->lossless)
		return;
	if (want->reserved_bytes == DEFAULT_RESERVE_BYTES && !export_mentions(export, "reserved"))
		want->reserved_bytes = own->reserved_bytes;
	if (!want->xon_bytes && !export_mentions(export, "xon"))
		want->xon_bytes = own->xon_bytes;
}

static u8 marking_priorities(const struct port_settings *port)
{
	u8 bits = 0;

	for (u32 i = 0; i < PRIORITIES; i++)
		bits |= port->classes[i].ecn.enabled << i;
	return bits;
}

static void leave_classes(struct export *export, struct port_settings *want,
			  const struct port_settings *have)
{
	CLEANUP(freep) char *listed = doc_lookup(export->lab->doc, "switch.ecn.priorities");
	bool all_mark = !listed && marking_priorities(want) == BIT(PRIORITIES) - 1;
	u8 busy = port_lossless_priorities(want), marking = marking_priorities(have);

	for (u32 dscp = 0; dscp < DSCP_VALUES; dscp++)
		busy |= carries_traffic(export->lab, dscp) << want->dscp_to_priority[dscp];
	for (u32 i = 0; i < PRIORITIES; i++) {
		struct class_settings *class = &want->classes[i];
		const struct class_settings *own = &have->classes[i];
		bool idle = !(busy & BIT(i));

		if (idle && own->lossless && !export_mentions(export, "pfc")) {
			note_left(export, "PFC on other priorities", true);
			class->lossless = true;
			class->buffer = own->buffer;
		} else if (class->lossless) {
			leave_lossless(export, &class->buffer, own);
		} else if (!own->lossless && class->buffer.alpha == 1 &&
			   !class->buffer.reserved_bytes && !export_mentions(export, "lossy")) {
			class->buffer = own->buffer;
		}
		if (idle && all_mark) {
			note_left(export, "ECN where it has no traffic",
				  classes_differ(class, own, TOPIC_ECN));
			class->ecn = own->ecn;
		} else if (marking && !export_mentions(export, "non_ect")) {
			class->ecn.drop_non_ect =
				have->classes[own->ecn.enabled ? i : (u32)__builtin_ctz(marking)]
					.ecn.drop_non_ect;
		}
		if (idle && export->request->against_count && classes_differ(class, own, TOPIC_ECN))
			export_warn(export,
				    "ECN changes in priority %u too, where the lab has no traffic "
				    "to test it",
				    i);
	}
}

void export_leave_port(struct export *export, struct port_settings *want,
		       const struct port_settings *have)
{
	leave_map(export, want, have);
	leave_scheduler(export, want, have);
	leave_classes(export, want, have);
	if (!want->watchdog.enabled && !export_mentions(export, "watchdog")) {
		note_left(export, "the watchdog", have->watchdog.enabled);
		want->watchdog = have->watchdog;
	}
}

void export_leave_switch(struct export *export, struct switch_settings *want,
			 const struct switch_settings *have)
{
	if (want->pool_auto)
		want->pool_bytes = have->pool_bytes;
	if (!want->headroom_pool_bytes && !export_mentions(export, "headroom_pool"))
		want->headroom_pool_bytes = have->headroom_pool_bytes;
	if (!want->lossy_pool_bytes && want->pool_auto)
		want->lossy_pool_bytes = have->lossy_pool_bytes;
	if (!export_mentions(export, "load_balancing")) {
		note_left(export, "load balancing", have->balancing.mode != BALANCE_ECMP);
		want->balancing = have->balancing;
	}
}
