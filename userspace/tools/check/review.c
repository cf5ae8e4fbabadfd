// SPDX-License-Identifier: MIT
#include "tools/check/review.h"

#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "base/json.h"
#include "base/memory.h"
#include "tools/device/fields.h"

static void add_index(struct index_list *list, u32 index)
{
	if (!list->count || list->items[list->count - 1] != index)
		*ARRAY_APPEND(list->items, list->count) = index;
}

struct finding *review_note(struct review *review, const struct rule *rule, u32 place, u32 priority,
			    const char *format, ...)
{
	CLEANUP(freep) char *key = NULL;
	struct finding *finding;
	FORMATTED(arithmetic, format);

	key = xasprintf("%s %u %s %s", rule->name, priority, review->after_event, arithmetic);
	if (!json_has(review->finding_numbers, key)) {
		finding = xcalloc(1, sizeof(*finding));
		*finding = (struct finding){ rule, priority, xstrdup(arithmetic) };
		json_set_count(review->finding_numbers, key, review->finding_count);
		*ARRAY_APPEND(review->findings, review->finding_count) = finding;
	}
	finding = review->findings[json_get_count(review->finding_numbers, key)];
	add_index(&finding->places, place);
	return finding;
}

bool review_is_news(struct review *review, const struct rule *rule, u32 place, u32 priority)
{
	u8 bit = BIT(priority % NO_PRIORITY), *noted;
	u32 i = 0;
	bool news;

	while (i < review->noted_count && review->noted[i].rule != rule)
		i++;
	if (i == review->noted_count)
		*ARRAY_APPEND(review->noted, review->noted_count) =
			(struct noted){ rule,
					xcalloc(review->lab->port_count + review->lab->node_count +
							review->lab->workload_count,
						1) };
	noted = &review->noted[i].priorities[place];
	news = !(*noted & bit);
	*noted |= bit;
	return news;
}

void finding_fix(struct finding *finding, enum fix_scope scope, u32 target, const char *format, ...)
{
	struct fix *fix = NULL;
	FORMATTED(setting, format);

	for (u32 i = 0; i < finding->fix_count; i++)
		if (finding->fixes[i].scope == scope && !strcmp(finding->fixes[i].setting, setting))
			fix = &finding->fixes[i];
	if (!fix) {
		fix = ARRAY_APPEND(finding->fixes, finding->fix_count);
		*fix = (struct fix){ scope, xstrdup(setting), .option = finding->last_option };
	}
	add_index(&fix->targets, target);
}

struct phrase spell_priorities(u8 priorities)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "[%s]", list_bits(priorities, ", ").text);
	return phrase;
}

static int compare_indexes(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static const char *name_of(const struct lab *lab, enum place_kind kind, u32 index)
{
	if (kind == PLACE_WORKLOAD)
		return lab->workloads[index].name;
	return kind == PLACE_PORT ? lab->ports[index].name : lab->nodes[index].name;
}

/* As h10 follows h9. */
static bool follows(const char *next, const char *name)
{
	CLEANUP(freep) char *expected = NULL;
	int stem = strlen(name);

	while (stem && name[stem - 1] >= '0' && name[stem - 1] <= '9')
		stem--;
	if (!name[stem] || (name[stem] == '0' && name[stem + 1]))
		return false;
	expected = xasprintf("%.*s%llu", stem, name, strtoull(name + stem, NULL, 10) + 1);
	return !strcmp(next, expected);
}

json_t *place_names(const struct lab *lab, enum place_kind kind, struct index_list places,
		    bool ranges)
{
	json_t *names = json_array();

	qsort(places.items, places.count, sizeof(*places.items), compare_indexes);
	for (u32 i = 0; i < places.count;) {
		const char *first = name_of(lab, kind, places.items[i]), *last = first;

		for (i++; i < places.count; i++) {
			const char *next = name_of(lab, kind, places.items[i]);

			if (next != last && !(ranges && follows(next, last)))
				break;
			last = next;
		}
		json_array_append_new(names, last == first ? json_string(first)
							   : json_sprintf("%s..%s", first, last));
	}
	return names;
}

static struct review *review_new(const struct lab *lab)
{
	struct review *review = xcalloc(1, sizeof(*review));

	review->lab = review->now = lab;
	review->real_hosts = lab_has_real_hosts(lab);
	review->arriving = xcalloc(lab->port_count, sizeof(*review->arriving));
	review->finding_numbers = json_object();
	return review;
}

/* Where no other setting can override an event, the last resort is to do without it. */
static void blame_event(const struct review *review, struct finding *finding, u64 at_ps)
{
	char *arithmetic = xasprintf("%s:\n%s", review->after_event, finding->arithmetic);

	free(finding->arithmetic);
	finding->arithmetic = arithmetic;
	for (u32 i = 0; i < review->lab->event_count; i++) {
		CLEANUP(freep) char *path = xasprintf("events.%u.at", i);
		CLEANUP(freep) char *text = doc_lookup(review->lab->doc, path);
		struct error unused;
		u64 entry_ps;

		if (!text || parse_time(text, &entry_ps, &unused) || entry_ps != at_ps)
			continue;
		finding->last_option++;
		finding_fix(finding, FIX_LAB, 0, "events.%u=null", i);
	}
}

/* Applies the rules that hold at every moment. Without an atlas, only that of pauses. */
static int review_moment(struct review *review, const struct lab_event *event, bool lasts,
			 struct error *err)
{
	struct chart *chart = review->atlas ? atlas_chart(review->atlas, review->now, err) : NULL;
	u32 before;

	if (review->atlas && !chart)
		return -1;
	if (chart)
		review_cycles(review, chart);
	if (!lasts)
		return 0;
	before = review->finding_count;
	review_pauses(review);
	if (chart) {
		review_credits(review);
		review_reordering(review);
		review_timeouts(review);
		review_curves(review);
		review_controllers(review);
		review_headers(review);
		review_faults(review);
	}
	for (u32 i = before; event && i < review->finding_count; i++)
		blame_event(review, review->findings[i], event->at_ps);
	return 0;
}

static int review_timeline(struct review *review, struct error *err)
{
	const struct lab_event *events = review->lab->events;
	u32 count = review->lab->event_count;
	CLEANUP(lab_freep) struct lab *changed = NULL;

	if (review_moment(review, NULL, !count || events[0].at_ps, err))
		return -1;
	for (u32 i = 0; i < count; i++) {
		struct lab *next = lab_change_quietly(review->now, events[i].assignments,
						      events[i].assignment_count, NULL, err);

		if (!next)
			return -1;
		lab_free(changed);
		review->now = changed = next;
		snprintf(review->after_event, sizeof(review->after_event), "After the event at %s",
			 format_time(events[i].at_ps).text);
		if (review_moment(review, &events[i],
				  i + 1 == count || events[i + 1].at_ps > events[i].at_ps, err))
			return -1;
	}
	review->now = review->lab;
	return 0;
}

struct review *review_lab(const struct lab *lab, struct atlas *atlas, struct error *err)
{
	struct review *review = review_new(lab);

	review->atlas = atlas;
	review->chart = atlas_chart(atlas, lab, err);
	if (review->chart) {
		review_classes(review);
		review_buffers(review);
		review_marking(review);
		review_peers(review);
		if (!review_timeline(review, err))
			return review;
	}
	review_freep(&review);
	return NULL;
}

struct review *review_lab_pauses(const struct lab *lab, struct error *err)
{
	struct review *review = review_new(lab);

	if (!review_timeline(review, err))
		return review;
	review_freep(&review);
	return NULL;
}

static void finding_free(struct finding *finding)
{
	for (u32 i = 0; i < finding->fix_count; i++) {
		free(finding->fixes[i].setting);
		free(finding->fixes[i].targets.items);
	}
	free(finding->fixes);
	json_decref(finding->own_fixes);
	free(finding->places.items);
	free(finding->arithmetic);
	free(finding);
}

void review_freep(struct review **pointer)
{
	struct review *review = *pointer;

	if (!review)
		return;
	for (u32 i = 0; i < review->finding_count; i++)
		finding_free(review->findings[i]);
	free(review->findings);
	free(review->arriving);
	json_decref(review->finding_numbers);
	free(review->charts);
	for (u32 i = 0; i < review->noted_count; i++)
		free(review->noted[i].priorities);
	free(review->noted);
	for (u32 i = 0; i < PRIORITIES; i++)
		free(review->loads[i]);
	free(review);
}
