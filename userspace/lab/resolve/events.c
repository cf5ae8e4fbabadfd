// SPDX-License-Identifier: MIT
/* From `events` to assignments in time order, each tried on the lab as it will then be. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/topology/select.h"

struct timed_entry {
	const struct doc_node *map;
	struct event_spec spec;
	struct lab_event change, undo;
};

/* An entry's start, or the end of its `for`. */
struct moment {
	u64 at_ps;
	bool ends;
	struct timed_entry *entry;
};

struct timeline {
	struct timed_entry *entries;
	u32 entry_count;
	struct moment *moments;
	u32 moment_count;
};

void lab_event_free(struct lab_event *event)
{
	for (u32 i = 0; i < event->assignment_count; i++)
		free(event->assignments[i]);
	free(event->assignments);
}

static void timeline_free(struct timeline *timeline)
{
	for (u32 i = 0; i < timeline->entry_count; i++) {
		lab_event_free(&timeline->entries[i].change);
		lab_event_free(&timeline->entries[i].undo);
	}
	free(timeline->entries);
	free(timeline->moments);
}

static void add_assignment(struct lab_event *event, char *assignment)
{
	*ARRAY_APPEND(event->assignments, event->assignment_count) = assignment;
}

/* Assigns, under `block`.`names``suffix`, the entry's keys that are not about when and where. */
static void assign_own_keys(struct timed_entry *entry, const char *block, const char *names,
			    const char *suffix)
{
	static const struct word about[] = {
		{ "at" }, { "for" }, { "link" }, { "host" }, { NULL }
	};

	for (u32 i = 0; i < entry->map->count; i++) {
		const struct doc_entry *pair = &entry->map->entries[i];
		CLEANUP(freep) char *value = node_spell(pair->value);
		u64 unused;

		if (!word_find(about, pair->key->text, &unused))
			add_assignment(&entry->change, xasprintf("%s.%s%s.%s=%s", block, names,
								 suffix, pair->key->text, value));
	}
}

static int assign_to_named(struct builder *builder, struct timed_entry *entry, bool hosts)
{
	const struct doc_node *names = hosts ? entry->spec.host.at : entry->spec.link.at, *name;
	CLEANUP(selection_free) struct selection targets = { 0 };

	if (select_names(builder, names, hosts ? select_host : select_link,
			 hosts ? "events.host" : "events.link", &targets))
		return -1;
	for (u32 i = 0; (name = node_item(names, i)); i++)
		assign_own_keys(entry, hosts ? "hosts" : "links", name->text, hosts ? ".nic" : "");
	return 0;
}

static int assign_set(struct builder *builder, struct timed_entry *entry)
{
	const struct doc_node *set = entry->spec.set.at, *node = entry->spec.node.at;

	for (u32 i = 0; i < set->count; i++) {
		CLEANUP(freep) char *value = node_spell(set->entries[i].value);
		CLEANUP(freep) char *written = xasprintf("%s=%s", set->entries[i].key->text, value);
		char *assignment = assignment_for_node(builder->lab, written,
						       node ? node->text : NULL, builder->err);

		if (!assignment)
			return node_refuse(set, builder->err, "events: %s", builder->err->text);
		add_assignment(&entry->change, assignment);
	}
	return 0;
}

static int read_entry(struct builder *builder, struct timed_entry *entry)
{
	struct event_spec *spec = &entry->spec;
	bool link, host;

	if (keys_read(&builder->reader, event_keys, entry->map, spec, "events"))
		return -1;
	link = spec->link.at;
	host = spec->host.at;
	if (link + host + (spec->set.at != NULL) != 1)
		return node_refuse(entry->map, builder->err,
				   "events: give exactly one of 'link', 'host' and 'set'");
	if (keys_read_as(&builder->reader,
			 link	? SCOPE_LINK_EVENT
			 : host ? SCOPE_HOST_EVENT
				: SCOPE_SET_EVENT,
			 link	? "an event on a link"
			 : host ? "an event on a host"
				: "an event with 'set'",
			 event_keys, entry->map, spec, "events") ||
	    (spec->set.at ? assign_set(builder, entry) : assign_to_named(builder, entry, host)))
		return -1;
	if (!entry->change.assignment_count)
		return node_refuse(entry->map, builder->err,
				   "events: this one changes nothing; add a setting, such as %s",
				   link	  ? "state: down"
				   : host ? "receive_rate: 10Gbps"
					  : "switch.ecn: off");
	return 0;
}

/* At one time, what ends goes before what starts, and the last to start is the first to end. */
static int compare_moments(const void *a, const void *b)
{
	const struct moment *left = a, *right = b;
	u64 left_start = left->entry->spec.at.n, right_start = right->entry->spec.at.n;
	int order = (left->entry > right->entry) - (left->entry < right->entry);

	if (left->at_ps != right->at_ps)
		return left->at_ps < right->at_ps ? -1 : 1;
	if (left->ends != right->ends)
		return left->ends ? -1 : 1;
	if (left_start != right_start)
		order = left_start < right_start ? -1 : 1;
	return left->ends ? -order : order;
}

static char *path_of(const char *assignment)
{
	return xasprintf("%.*s", (int)strcspn(assignment, "="), assignment);
}

/* The undoing runs backwards, each step to what its own assignment found. */
static int plan_undo(const struct lab *lab, struct timed_entry *entry, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_clone(lab->doc);
	struct lab_event *undo = &entry->undo;

	undo->assignments =
		xcalloc(entry->change.assignment_count, MAX_UNDO_STEPS * sizeof(char *));
	for (u32 i = 0; i < entry->change.assignment_count; i++) {
		CLEANUP(freep) char *path = path_of(entry->change.assignments[i]);
		char *steps[MAX_UNDO_STEPS];
		u32 count = doc_plan_undo(doc, path, steps);

		memmove(undo->assignments + count, undo->assignments,
			undo->assignment_count * sizeof(char *));
		memcpy(undo->assignments, steps, count * sizeof(char *));
		undo->assignment_count += count;
		if (doc_assign(doc, entry->change.assignments[i], err))
			return -1;
	}
	return 0;
}

static bool paths_overlap(const char *a, const char *b)
{
	size_t a_length = strcspn(a, "="), b_length = strcspn(b, "=");
	size_t shorter = min_u64(a_length, b_length);

	return !strncmp(a, b, shorter) && strchr(".=", a[shorter]) && strchr(".=", b[shorter]);
}

static const char *common_key(const struct lab_event *a, const struct lab_event *b)
{
	for (u32 i = 0; i < a->assignment_count; i++)
		for (u32 j = 0; j < b->assignment_count; j++)
			if (paths_overlap(a->assignments[i], b->assignments[j]))
				return b->assignments[j];
	return NULL;
}

/* Putting back the earlier value would wipe out a later change that is meant to last longer. */
static int check_overlap(const struct timeline *timeline, const struct moment *end,
			 struct error *err)
{
	for (const struct moment *other = end; other-- > timeline->moments;) {
		const struct event_spec *spec = &other->entry->spec;
		const char *key;

		if (other->entry == end->entry)
			break;
		if (other->ends || (spec->lasts.at && spec->at.n + spec->lasts.n <= end->at_ps))
			continue;
		key = common_key(&end->entry->undo, &other->entry->change);
		if (key)
			return refuse(err,
				      "its end would also undo %.200s, from %s; make one event end "
				      "before the other starts, or lie wholly within it",
				      key, node_place(other->entry->map).text);
	}
	return 0;
}

static struct lab *try_moment(const struct timeline *timeline, const struct moment *moment,
			      const struct lab *now, struct error *err)
{
	struct timed_entry *entry = moment->entry;
	const struct lab_event *event = moment->ends ? &entry->undo : &entry->change;

	if (moment->ends ? check_overlap(timeline, moment, err)
			 : entry->spec.lasts.at && plan_undo(now, entry, err))
		return NULL;
	return lab_change_quietly(now, event->assignments, event->assignment_count, NULL, err);
}

static int try_timeline(struct builder *builder, const struct timeline *timeline)
{
	CLEANUP(lab_freep) struct lab *now = NULL;

	for (u32 i = 0; i < timeline->moment_count; i++) {
		const struct moment *moment = &timeline->moments[i];
		struct lab *next =
			try_moment(timeline, moment, now ? now : builder->lab, builder->err);

		if (!next)
			return node_refuse(moment->entry->map, builder->err, "events: at %s: %s",
					   spell_time(moment->at_ps).text, builder->err->text);
		lab_free(now);
		now = next;
	}
	return 0;
}

static int check_count(struct builder *builder, const struct timeline *timeline, u64 assignments)
{
	u64 ports = builder->lab->port_count + builder->selected;

	if (timeline->moment_count > LAB_MAX_EVENTS || assignments > 4 * LAB_MAX_EVENTS)
		return node_refuse(
			builder->spec.events.at, builder->err,
			"events: more than the limit of %d, or of %d settings among them; "
			"one with 'for' counts twice",
			LAB_MAX_EVENTS, 4 * LAB_MAX_EVENTS);
	if (timeline->moment_count * ports > LAB_MAX_EVENT_PORTS)
		return node_refuse(builder->spec.events.at, builder->err,
				   "events: a lab of %llu ports and overrides has a limit of %llu",
				   ports, LAB_MAX_EVENT_PORTS / ports);
	return 0;
}

int build_events(struct builder *builder)
{
	const struct setting *list = &builder->spec.events;
	u32 count = min_u64(entry_count(list), LAB_MAX_EVENTS + 1);
	CLEANUP(timeline_free)
	struct timeline timeline = { xcalloc(count, sizeof(*timeline.entries)), count };
	struct lab *lab = builder->lab;
	u64 assignments = 0;

	for (u32 i = 0; i < count; i++) {
		struct timed_entry *entry = &timeline.entries[i];

		entry->map = list->at->entries[i].value;
		if (read_entry(builder, entry))
			return -1;
		for (int ends = 0; ends <= (entry->spec.lasts.at != NULL); ends++) {
			*ARRAY_APPEND(timeline.moments, timeline.moment_count) =
				(struct moment){ entry->spec.at.n + ends * entry->spec.lasts.n,
						 ends, entry };
			assignments += entry->change.assignment_count;
		}
		if (check_count(builder, &timeline, assignments))
			return -1;
	}
	if (count)
		qsort(timeline.moments, timeline.moment_count, sizeof(*timeline.moments),
		      compare_moments);
	if (try_timeline(builder, &timeline))
		return -1;
	for (u32 i = 0; i < timeline.moment_count; i++) {
		const struct moment *moment = &timeline.moments[i];
		struct lab_event *event =
			moment->ends ? &moment->entry->undo : &moment->entry->change;

		event->at_ps = moment->at_ps;
		*ARRAY_APPEND(lab->events, lab->event_count) = *event;
		*event = (struct lab_event){ 0 };
	}
	return 0;
}
