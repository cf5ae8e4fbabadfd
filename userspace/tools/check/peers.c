// SPDX-License-Identifier: MIT
/*
 * The switch that is set unlike its peers. Only an explicit topology is searched, as imports give:
 * in any other, each exception was typed into the lab by hand.
 */
#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "base/json.h"
#include "base/memory.h"
#include "tools/check/review.h"
#include "tools/device/fields.h"

#define LEAST_AGREEING 2
/* More than one switch may differ, if at most one in so many does. */
#define ODD_ONE_IN 4
#define MOST_LINES 6

static const struct rule differs = {
	"switch-differs", SEVERITY_WARNING, PLACE_NODE, "A switch is set unlike its peers",
	"Unless that is meant, flows fare differently by the path that they happen to take."
};

/* A port, or a whole switch. */
struct member {
	u32 node, port;
	const void *settings;
};

struct group {
	struct member *members; /* in the order of their switches */
	u32 count, switches;
	bool same_role; /* and not only the same speed */
};

/* One field of one member, and a peer that has the usual value. */
struct oddity {
	struct member odd, usual;
	struct field field;
};

struct search {
	const struct group *group;
	const struct member *usual;
	struct index_list unlike; /* the members that differ from it in any byte */
	struct oddity *oddities;
	u32 oddity_count;
	json_t *seen;
};

static void judge_field(const struct field *field, void *context)
{
	struct search *search = context;
	const struct group *group = search->group;
	u32 odd_switches = 0, last = LAB_NONE;

	/* Headroom follows the cable, and a pool what the ports leave. */
	if (field->topic == TOPIC_POOLS || (field->topic == TOPIC_HEADROOM && !group->same_role))
		return;
	for (u32 i = 0; i < search->unlike.count; i++) {
		const struct member *member = &group->members[search->unlike.items[i]];

		if (!field_differs(field, member->settings, search->usual->settings))
			continue;
		if (member->node == search->usual->node)
			return;
		odd_switches += member->node != last;
		last = member->node;
	}
	if (group->switches - odd_switches < LEAST_AGREEING ||
	    (odd_switches > 1 &&
	     !(group->same_role && odd_switches * ODD_ONE_IN <= group->switches)))
		return;
	for (u32 i = 0; odd_switches && i < search->unlike.count; i++) {
		const struct member *member = &group->members[search->unlike.items[i]];
		char key[64];

		snprintf(key, sizeof(key), "%u %u %zu", member->node, member->port, field->offset);
		if (!field_differs(field, member->settings, search->usual->settings) ||
		    json_has(search->seen, key))
			continue;
		json_set_flag(search->seen, key, true);
		*ARRAY_APPEND(search->oddities, search->oddity_count) =
			(struct oddity){ *member, *search->usual, *field };
	}
}

/* Of three members far apart, one is taken to be on an ordinary switch. */
static void search_group(struct search *search, const struct group *group)
{
	bool ports = group->members->port != LAB_NONE;
	size_t bytes = ports ? sizeof(struct port_settings) : sizeof(struct switch_settings);
	CLEANUP(freep) u32 *unlike = xcalloc(group->count, sizeof(*unlike));

	search->group = group;
	for (u32 third = 0; third < 3; third++) {
		search->usual = &group->members[(group->count - 1) * third / 2];
		search->unlike = (struct index_list){ unlike };
		for (u32 i = 0; i < group->count; i++)
			if (memcmp(group->members[i].settings, search->usual->settings, bytes) != 0)
				unlike[search->unlike.count++] = i;
		if (ports)
			port_fields(search->usual->settings, judge_field, search);
		else
			switch_fields(search->usual->settings, judge_field, search);
	}
}

struct groups {
	struct group *all;
	u32 count;
	json_t *numbers; /* by what their members have in common */
};

/* Takes over `key`. */
static void join(struct groups *groups, struct member member, bool same_role, char *key)
{
	struct group *group;

	if (!json_has(groups->numbers, key)) {
		json_set_count(groups->numbers, key, groups->count);
		ARRAY_APPEND(groups->all, groups->count)->same_role = same_role;
	}
	group = &groups->all[json_get_count(groups->numbers, key)];
	group->switches += !group->count || group->members[group->count - 1].node != member.node;
	*ARRAY_APPEND(group->members, group->count) = member;
	free(key);
}

static void search_lab(struct search *search, const struct lab *lab)
{
	struct groups groups = { .numbers = json_object() };

	for (u32 i = lab->host_count; i < lab->node_count; i++) {
		const struct lab_node *node = &lab->nodes[i];

		join(&groups, (struct member){ i, LAB_NONE, &node->sw }, true,
		     xasprintf("tier %d", node->tier));
		FOR_EACH_PORT(port, node) {
			const struct lab_link *link = lab_port_link(lab, port);
			struct member member = { i, port, &lab->ports[port].settings };
			bool edge = lab_is_host(lab, lab_peer_node(lab, port));

			join(&groups, member, false, xasprintf("%llu %d", link->speed_bps, edge));
			join(&groups, member, true,
			     xasprintf("%llu %d %d %llu %u", link->speed_bps, edge, node->tier,
				       link->delay_ps, node->sw.cell_bytes));
		}
	}
	for (u32 i = 0; i < groups.count; i++) {
		search_group(search, &groups.all[i]);
		free(groups.all[i].members);
	}
	free(groups.all);
	json_decref(groups.numbers);
}

/* The field as a key of a `switch:` block. */
static struct phrase key_of(const struct field *field)
{
	size_t dscp = field->offset - offsetof(struct port_settings, dscp_to_priority);
	size_t pcp = field->offset - offsetof(struct port_settings, pcp_to_priority);
	struct phrase key;

	if (field->topic == TOPIC_PFC)
		snprintf(key.text, sizeof(key.text), "pfc.priorities");
	else if (field->topic == TOPIC_MAPS && (dscp < DSCP_VALUES || pcp < PRIORITIES))
		snprintf(key.text, sizeof(key.text), "%s_map.%zu",
			 dscp < DSCP_VALUES ? "dscp" : "pcp", dscp < DSCP_VALUES ? dscp : pcp);
	else if (field->priority >= 0)
		snprintf(key.text, sizeof(key.text), "priorities.%d.%s", field->priority,
			 strcmp(field->name, "alpha") ? field->name : "buffer.alpha");
	else
		snprintf(key.text, sizeof(key.text), "%s", field->name);
	return key;
}

static struct phrase value_of(const struct field *field, const void *settings)
{
	if (field->topic == TOPIC_PFC)
		return spell_priorities(port_lossless_priorities(settings));
	if (!strcmp(field->name, "watchdog.priorities"))
		return spell_priorities(
			((const struct port_settings *)settings)->watchdog.priorities);
	return field_spell(field, settings);
}

/* What follows from PFC or marking being off is mended by switching it on, and goes unsaid. */
static bool is_in_effect(const struct oddity *oddity)
{
	const struct port_settings *odd = oddity->odd.settings, *usual = oddity->usual.settings;
	int priority = oddity->field.priority;

	if (oddity->odd.port == LAB_NONE)
		return true;
	if (oddity->field.topic & (TOPIC_LIMITS | TOPIC_HEADROOM) &&
	    odd->classes[priority].lossless != usual->classes[priority].lossless)
		return false;
	return field_is_in_effect(&oddity->field, odd);
}

/* One line for each difference, with the first port that has it. */
static char *describe(const struct lab *lab, const struct oddity *oddities, u32 count)
{
	json_auto_t *places = json_object();
	const char *line;
	json_t *names;
	size_t bytes, lines = 0;
	char *text;
	FILE *out = xmemstream(&text, &bytes);

	for (const struct oddity *each = oddities; each < oddities + count; each++) {
		const struct lab_port *port =
			each->odd.port == LAB_NONE ? NULL : &lab->ports[each->odd.port];
		CLEANUP(freep)
		char *key =
			xasprintf("%s is %s, where its peers have %s", key_of(&each->field).text,
				  value_of(&each->field, each->odd.settings).text,
				  value_of(&each->field, each->usual.settings).text);

		if (!is_in_effect(each))
			continue;
		names = json_child(places, key);
		if (port)
			json_set_flag(names, port->device_name ?: port->name, true);
	}
	json_object_foreach(places, line, names) {
		if (++lines > MOST_LINES)
			continue;
		fprintf(out, "%s%s", lines > 1 ? "\n" : "", line);
		if (json_object_size(names))
			fprintf(out, "; on %s", json_object_iter_key(json_object_iter(names)));
		if (json_object_size(names) > 1)
			fprintf(out, " and %zu more", json_object_size(names) - 1);
	}
	if (lines > MOST_LINES)
		fprintf(out, "\nand %zu other differences", lines - MOST_LINES);
	fclose(out);
	return text;
}

static void note_switch(struct review *review, const struct oddity *oddities, u32 count)
{
	CLEANUP(freep) char *text = describe(review->lab, oddities, count);
	u32 node = oddities->odd.node;
	struct finding *finding;

	if (!*text)
		return;
	finding = review_note(review, &differs, node, NO_PRIORITY, "%s", text);
	for (const struct oddity *each = oddities; each < oddities + count; each++) {
		bool whole = each->odd.port == LAB_NONE;
		struct phrase value = value_of(&each->field, each->usual.settings);

		/* A static limit has an alpha of none, and its own key replaces the alpha. */
		if (strcmp(value.text, "none") != 0)
			finding_fix(finding, whole ? FIX_SWITCH : FIX_PORT,
				    whole ? node : each->odd.port, "%s=%s",
				    key_of(&each->field).text, value.text);
	}
}

/* A map has many entries, which would crowd out the rest. */
static int compare_oddities(const void *left, const void *right)
{
	const struct oddity *a = left, *b = right;

	return COMPARE(a->odd.node, b->odd.node)
	       ?: COMPARE(a->field.topic == TOPIC_MAPS, b->field.topic == TOPIC_MAPS)
	       ?: COMPARE(a->odd.port, b->odd.port) ?: COMPARE(a->field.offset, b->field.offset);
}

void review_peers(struct review *review)
{
	CLEANUP(freep) char *kind = doc_lookup(review->lab->doc, "topology.kind");
	json_auto_t *seen = json_object();
	struct search search = { .seen = seen };

	if (strcasecmp(kind ?: "", "explicit") != 0)
		return;
	search_lab(&search, review->lab);
	if (search.oddity_count)
		qsort(search.oddities, search.oddity_count, sizeof(*search.oddities),
		      compare_oddities);
	for (u32 first = 0, end = 0; first < search.oddity_count; first = end) {
		while (end < search.oddity_count &&
		       search.oddities[end].odd.node == search.oddities[first].odd.node)
			end++;
		note_switch(review, &search.oddities[first], end - first);
	}
	free(search.oddities);
}
