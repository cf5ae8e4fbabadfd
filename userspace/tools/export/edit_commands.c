// SPDX-License-Identifier: MIT
/* The list of commands, and the list that undoes it. */
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "tools/export/edit.h"

void edit_command(struct edit *edit, const char *command, const char *replaced, const char *undo)
{
	/* The undoing of the command that this one replaces serves for both. */
	if (replaced && !json_object_del(edit->commands, replaced))
		undo = NULL;
	if (command)
		json_set_flag(edit->commands, command, true);
	if (undo && !json_object_get(edit->undo, undo))
		json_set_flag(edit->undo, undo, true);
}

static bool is_within_new_profile(const struct edit *edit, const char *path)
{
	for (const char *space = path; (space = strchr(space + 1, ' '));)
		if (json_object_getn(edit->made, path, space - path))
			return true;
	return false;
}

/* What undoes a new statement. Junos would keep an entry that it began, empty, and refuse that. */
static char *removal_of(const struct edit *edit, const char *path)
{
	static const char *const lists[] = { " forwarding-class ", " code-point " };
	int length = (int)strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const char *list = strstr(path, lists[i]);
		int end = list ? (int)(strchrnul(list + strlen(lists[i]), ' ') - path) : length;

		if (!statement_find(edit->config.root, "%.*s", end, path) && end < length)
			length = end;
	}
	return xasprintf("%s %.*s", edit->dialect->unset, length, path);
}

static void set(struct edit *edit, const char *path, const char *value)
{
	const char *verb = edit->dialect->set,
		   *old = statement_value(edit->config.root, "%s", path);
	CLEANUP(freep) char *command = xasprintf("%s %s %s", verb, path, value);
	CLEANUP(freep) char *previous = xasprintf("%s %s %s", verb, path, old);
	CLEANUP(freep) char *removal = removal_of(edit, path);

	if (strcmp(old, value) != 0)
		edit_command(edit, command, previous,
			     is_within_new_profile(edit, path) ? NULL
			     : *old			       ? previous
							       : removal);
}

void edit_set(struct edit *edit, const char *value, const char *format, ...)
{
	FORMATTED(path, format);

	set(edit, path, value);
}

void edit_set_number(struct edit *edit, u64 value, const char *format, ...)
{
	CLEANUP(freep) char *text = xasprintf("%llu", value);
	FORMATTED(path, format);

	set(edit, path, text);
}

static void add(struct edit *edit, const char *path)
{
	CLEANUP(freep) char *command = xasprintf("%s %s", edit->dialect->set, path);
	CLEANUP(freep) char *removal = removal_of(edit, path);

	edit_command(edit, command, NULL, is_within_new_profile(edit, path) ? NULL : removal);
}

void edit_add(struct edit *edit, const char *format, ...)
{
	FORMATTED(path, format);

	if (!statement_find(edit->config.root, "%s", path))
		add(edit, path);
}

struct removal {
	struct edit *edit;
	bool of_the_device; /* some of it is not merely among our commands */
};

static void remove_statement(struct statement *end, void *context)
{
	struct removal *removal = context;
	CLEANUP(freep) char *path = statement_path(end);
	CLEANUP(freep) char *command = xasprintf("%s %s", removal->edit->dialect->set, path);

	removal->of_the_device |= !json_object_get(removal->edit->commands, command);
	edit_command(removal->edit, NULL, command, command);
}

/* Values are visited last first, since the undoing is applied backwards. */
static void each_backwards(struct statement *node, struct removal *removal)
{
	if (!node->count)
		remove_statement(node, removal);
	for (u32 i = node->count; i--;)
		each_backwards(node->children[i], removal);
}

void edit_unset(struct edit *edit, const char *format, ...)
{
	FORMATTED(path, format);
	struct statement *node = statement_find(edit->config.root, "%s", path);
	CLEANUP(freep) char *command = xasprintf("%s %s", edit->dialect->unset, path);
	struct removal removal = { edit };

	if (!node || json_object_get(edit->commands, command))
		return;
	each_backwards(node, &removal);
	if (removal.of_the_device)
		edit_command(edit, command, NULL, NULL);
}

static void copy_beneath(struct edit *edit, const struct statement *from, const char *path)
{
	if (!from->count)
		add(edit, path);
	for (u32 i = 0; i < from->count; i++) {
		CLEANUP(freep) char *longer = xasprintf("%s %s", path, from->children[i]->word);

		copy_beneath(edit, from->children[i], longer);
	}
}

void edit_copy(struct edit *edit, struct statement *from, const char *format, ...)
{
	FORMATTED(path, format);
	CLEANUP(freep) char *removal = xasprintf("%s %s", edit->dialect->unset, path);

	if (json_object_get(edit->made, path))
		return;
	json_set_flag(edit->made, path, true);
	edit_command(edit, NULL, NULL, removal);
	if (from && from->count)
		copy_beneath(edit, from, path);
}
