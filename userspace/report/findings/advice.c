// SPDX-License-Identifier: MIT
/* Chooses the one suggestion, and spells it so that the lab takes it and nothing overrides it. */
#include "report/findings/advice.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "lab/document/tree.h"

/* Advice on a finding that cost less than this share of the gravest would be beside the point. */
#define RELEVANT_SHARE 0.25

/* Whether a block gives the assignment's key, or a word such as `off` for a block on its way. */
static bool gives(const struct doc_node *block, const char *assignment)
{
	CLEANUP(freep) char *path = xasprintf("%.*s", (int)strcspn(assignment, "="), assignment);
	char *rest = path;
	const char *step;

	while (block && (step = strsep(&rest, "."))) {
		block = node_get(block, step);
		if (block && !block->count)
			return true;
	}
	return block;
}

static void set_overrides(struct advice *advice, const char *section, const char *assignment)
{
	const struct doc *doc = advice->inquiry->agent->first_lab->doc;
	const struct doc_node *blocks = node_get(doc->root, section);

	for (u32 i = 0; blocks && i < blocks->count; i++)
		if (gives(blocks->entries[i].value, assignment))
			json_array_append_new(advice->settings,
					      json_sprintf("%s.%s.%s", section,
							   blocks->entries[i].key->text,
							   assignment));
}

void advice_set(struct advice *advice, const char *format, ...)
{
	const char *assignment;
	va_list arguments;
	json_t *setting;

	va_start(arguments, format);
	setting = json_vsprintf(format, arguments);
	va_end(arguments);
	json_array_append_new(advice->settings, setting);
	assignment = json_string_value(setting);
	if (!strncmp(assignment, "nic.", strlen("nic.")))
		set_overrides(advice, "hosts", assignment);
	if (!strncmp(assignment, "switch.", strlen("switch."))) {
		set_overrides(advice, "switches", assignment + strlen("switch."));
		set_overrides(advice, "ports", assignment + strlen("switch."));
	}
}

/* By the key's last word, which errs towards silence. */
static bool event_undoes(const struct lab *lab, const char *setting)
{
	const char *end = strchr(setting, '='), *word = end;
	CLEANUP(freep) char *key = NULL;

	while (*word != '.')
		word--;
	key = xasprintf("%.*s", (int)(end - word + 1), word);
	for (u32 i = 0; i < lab->event_count; i++)
		for (u32 j = 0; j < lab->events[i].assignment_count; j++)
			if (strstr(lab->events[i].assignments[j], key))
				return true;
	return false;
}

static bool lab_takes(const struct lab *lab, const json_t *settings)
{
	CLEANUP(doc_freep) struct doc *doc = doc_clone(lab->doc);
	CLEANUP(lab_freep) struct lab *changed = NULL;
	struct error refusal;
	json_t *setting;
	size_t i;

	json_array_foreach(settings, i, setting)
		if (event_undoes(lab, json_string_value(setting)) ||
		    doc_assign(doc, json_string_value(setting), &refusal))
			return false;
	changed = lab_build(doc, &refusal);
	return changed;
}

static void suggest(struct inquiry *inquiry, const struct advice *advice)
{
	json_t *about = json_object_get(advice->finding->entry, "kind");
	json_t *finding = finding_new(inquiry, "suggestion"), *setting;
	size_t i;

	json_object_set(finding, "set", advice->settings);
	json_object_set(finding, "about", about);
	json_set_text(finding, "lowers", advice->lowers);
	finding_say(finding, "Try");
	json_array_foreach(advice->settings, i, setting)
		finding_say(finding, " --set %s", json_string_value(setting));
	finding_say(finding, " next: %s.", advice->reason);
}

static bool is_relevant(const struct inquiry *inquiry, const struct finding *finding)
{
	const struct finding *gravest = inquiry->findings;

	if (finding->standing == STANDING_FATAL || gravest->standing > STANDING_COSTLY)
		return true;
	if (finding->standing != STANDING_COSTLY)
		return false;
	while (gravest->standing == STANDING_FATAL)
		gravest++;
	/* After a failure, only what lost the frames is to the point. */
	return finding->rank_ps >= RELEVANT_SHARE * gravest->rank_ps &&
	       (gravest == inquiry->findings ||
		(json_has(finding->entry, "resent_packets") && json_has(finding->entry, "drops") &&
		 !json_has(finding->entry, "link")));
}

void advise(struct inquiry *inquiry)
{
	for (u32 i = 0; i < inquiry->finding_count; i++) {
		const struct finding *finding = &inquiry->findings[i];
		json_auto_t *settings = json_array();
		struct advice advice = { inquiry, finding, settings };

		if (!finding->remedy || !is_relevant(inquiry, finding))
			continue;
		finding->remedy(&advice);
		if (json_array_size(settings) && lab_takes(inquiry->agent->first_lab, settings)) {
			suggest(inquiry, &advice);
			return;
		}
	}
}
