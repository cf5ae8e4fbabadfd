// SPDX-License-Identifier: MIT
#include "lab_text.h"

#include <string.h>

static struct lab *try_build(const char *const *parts, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_parse(*parts, strlen(*parts), "test.yaml", err);

	if (!doc)
		return NULL;
	while (*++parts)
		if (doc_assign(doc, *parts, err))
			return NULL;
	return lab_build(doc, err);
}

struct lab *lab_text_build(const char *const *text_and_assignments)
{
	struct error err;
	struct lab *lab = try_build(text_and_assignments, &err);

	if (!lab)
		fail_msg("%s", err.text);
	return lab;
}

void lab_text_assert_message(const struct error *err, const char *message)
{
	if (!strstr(err->text, message))
		fail_msg("expected \"%s\" in: %s", message, err->text);
	assert_int_equal(err->status, STATUS_BAD_INPUT);
}

void lab_text_refused(const char *message, const char *const *text_and_assignments)
{
	struct error err;

	if (try_build(text_and_assignments, &err))
		fail_msg("not refused with \"%s\": %.300s", message, *text_and_assignments);
	lab_text_assert_message(&err, message);
}

const struct lab_node *lab_text_node(const struct lab *lab, const char *name)
{
	assert_int_not_equal(lab_find_node(lab, name), LAB_NONE);
	return &lab->nodes[lab_find_node(lab, name)];
}

const struct port_settings *lab_text_port(const struct lab *lab, const char *name)
{
	assert_int_not_equal(lab_find_port(lab, name), LAB_NONE);
	return &lab->ports[lab_find_port(lab, name)].settings;
}

const struct lab_link *lab_text_link(const struct lab *lab, const char *port)
{
	assert_int_not_equal(lab_find_port(lab, port), LAB_NONE);
	return lab_port_link(lab, lab_find_port(lab, port));
}

bool lab_text_same(const struct lab *a, const struct lab *b)
{
	json_t *left = lab_effective_json(a, LAB_NONE), *right = lab_effective_json(b, LAB_NONE);
	bool same = json_equal(left, right);

	json_decref(left);
	json_decref(right);
	return same;
}
