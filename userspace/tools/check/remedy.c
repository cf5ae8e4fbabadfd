// SPDX-License-Identifier: MIT
/*
 * Turns fixes into assignments. A lab's own overrides can hide a general assignment, and one fix
 * can cause another error, so each remedy is tried on a copy of the lab before it is printed.
 */

#include "base/memory.h"
#include "tools/check/review.h"

#define MOST_ROUNDS 8

/* From the shortest to the one that nothing overrides. */
enum spelling {
	SPELL_GENERAL,
	SPELL_RANGES,
	SPELL_NAMES,
	SPELLINGS
};

/* The lab with some assignments applied, and its review; NULL if it is refused. */
struct attempt {
	struct lab *lab;
	struct review *review;
};

static void attempt_free(struct attempt *attempt)
{
	review_freep(&attempt->review);
	lab_free(attempt->lab);
}

static struct attempt attempt_of(const struct review *review, const json_t *assignments)
{
	CLEANUP(doc_freep) struct doc *doc = doc_clone(review->lab->doc);
	struct attempt attempt = { 0 };
	struct error refusal;
	json_t *assignment;
	size_t i;

	json_array_foreach(assignments, i, assignment)
		if (doc_assign(doc, json_string_value(assignment), &refusal))
			return attempt;
	attempt.lab = lab_build_for_review(doc, &refusal);
	attempt.review = attempt.lab ? review_lab(attempt.lab, review->atlas, &refusal) : NULL;
	return attempt;
}

/* Whether the targets are all that the `switch` or `nic` block stands for. */
static bool covers_all(const struct lab *lab, const struct fix *fix)
{
	CLEANUP(freep) bool *named = xcalloc(max_u64(lab->port_count, lab->node_count), 1);
	bool nics = fix->scope == FIX_NIC;

	for (u32 i = 0; i < fix->targets.count; i++)
		named[fix->targets.items[i]] = true;
	for (u32 port = 0; port < lab->port_count; port++) {
		u32 node = lab->ports[port].node;

		if (lab_is_host(lab, node) == nics && lab->nodes[node].tier != TIER_SCALE_UP &&
		    !named[fix->scope == FIX_PORT ? port : node])
			return false;
	}
	return true;
}

static void spell_fix(const struct lab *lab, const struct fix *fix, enum spelling spelling,
		      json_t *out)
{
	static const char *const blocks[] = {
		[FIX_SWITCH] = "switches", [FIX_PORT] = "ports", [FIX_NIC] = "hosts"
	};
	json_auto_t *names = NULL;
	json_t *name;
	size_t i;

	if (fix->scope == FIX_LAB) {
		json_array_append_new(out, json_string(fix->setting));
	} else if (fix->scope == FIX_WORKLOAD) {
		for (i = 0; i < fix->targets.count; i++)
			json_array_append_new(
				out,
				json_sprintf("traffic.%u.%s", fix->targets.items[i], fix->setting));
	} else if (spelling == SPELL_GENERAL && covers_all(lab, fix)) {
		json_array_append_new(out, json_sprintf("%s.%s",
							fix->scope == FIX_NIC ? "nic" : "switch",
							fix->setting));
	} else {
		names = place_names(lab, fix->scope == FIX_PORT ? PLACE_PORT : PLACE_NODE,
				    fix->targets, spelling != SPELL_NAMES);
		json_array_foreach(names, i, name)
			json_array_append_new(out, json_sprintf("%s.%s.%s%s", blocks[fix->scope],
								json_string_value(name),
								fix->scope == FIX_NIC ? "nic." : "",
								fix->setting));
	}
}

/* Whether the review faults any of the finding's places by the same rule. */
static bool still_has(const struct review *review, const struct finding *finding)
{
	const struct lab *lab = review->lab;
	CLEANUP(freep)
	bool *placed =
		xcalloc(lab->port_count + lab->node_count + lab->workload_count, sizeof(*placed));

	for (u32 i = 0; i < finding->places.count; i++)
		placed[finding->places.items[i]] = true;
	for (u32 i = 0; i < review->finding_count; i++) {
		const struct finding *other = review->findings[i];

		if (other->rule != finding->rule || other->priority != finding->priority)
			continue;
		for (u32 j = 0; j < other->places.count; j++)
			if (other->rule->moves || placed[other->places.items[j]])
				return true;
	}
	return false;
}

static json_t *spell_option(const struct lab *lab, const struct finding *finding, u32 option,
			    enum spelling spelling)
{
	json_t *assignments = json_array();

	for (u32 i = 0; i < finding->fix_count; i++)
		if (finding->fixes[i].option == option)
			spell_fix(lab, &finding->fixes[i], spelling, assignments);
	return assignments;
}

/* Fills in finding->own_fixes, and gives the attempt in which they worked. */
static struct attempt clear_finding(const struct review *review, struct finding *finding)
{
	json_auto_t *tried = json_array();

	for (u32 option = 0; option <= finding->last_option; option++)
		for (enum spelling spelling = 0; spelling < SPELLINGS; spelling++) {
			json_auto_t *assignments =
				spell_option(review->lab, finding, option, spelling);
			struct attempt attempt;

			if (!json_array_size(assignments) || json_equal(assignments, tried))
				continue;
			json_decref(tried);
			tried = json_incref(assignments);
			attempt = attempt_of(review, assignments);
			if (attempt.review && !still_has(attempt.review, finding) &&
			    attempt.review->stranded <= review->stranded) {
				finding->own_fixes = json_incref(assignments);
				return attempt;
			}
			attempt_free(&attempt);
		}
	finding->own_fixes = json_array();
	return (struct attempt){ 0 };
}

static bool is_new_error(const struct finding *finding, const struct review *before)
{
	return finding->rule->severity == SEVERITY_ERROR && !(before && still_has(before, finding));
}

/* Adds what mends each error that `before` (which may be NULL) lacks. False if there was none. */
static bool add_fixes(const struct review *review, const struct review *before, json_t *assignments)
{
	bool found = false;

	for (u32 i = 0; i < review->finding_count; i++) {
		struct finding *finding = review->findings[i];

		if (!is_new_error(finding, before))
			continue;
		found = true;
		if (!finding->own_fixes) {
			struct attempt attempt = clear_finding(review, finding);

			attempt_free(&attempt);
		}
		json_array_extend(assignments, finding->own_fixes);
	}
	return found;
}

/* `so_far` is the review of `first`'s lab with the assignments. False if new errors remain. */
static bool mend_new_errors(const struct review *first, const struct review *so_far,
			    const struct review *before, json_t *assignments)
{
	CLEANUP(attempt_free) struct attempt attempt = { 0 };

	for (u32 round = 0; so_far && round < MOST_ROUNDS; round++) {
		size_t count = json_array_size(assignments);

		if (!add_fixes(so_far, before, assignments))
			return true;
		if (json_array_size(assignments) == count)
			break;
		attempt_free(&attempt);
		attempt = attempt_of(first, assignments);
		so_far = attempt.review;
	}
	return false;
}

json_t *remedy_find(const struct review *review, struct finding *finding)
{
	CLEANUP(attempt_free) struct attempt attempt = clear_finding(review, finding);
	json_auto_t *whole = json_copy(finding->own_fixes);

	return json_copy(mend_new_errors(review, attempt.review, review, whole)
				 ? whole
				 : finding->own_fixes);
}

json_t *remedy_find_for_errors(const struct review *review)
{
	json_t *assignments = json_array();

	if (!mend_new_errors(review, review, NULL, assignments))
		json_array_clear(assignments);
	return assignments;
}
