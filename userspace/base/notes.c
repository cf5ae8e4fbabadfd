// SPDX-License-Identifier: MIT
#include "base/notes.h"

#define NOTE_BYTES 800

/* Notes quote the input and end up in comments and terminals, so only plain ASCII is kept. */
void notes_add(json_t **notes, const char *format, ...)
{
	FORMATTED(text, format);

	text[NOTE_BYTES - 1] = '\0';
	for (char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
			*at = '?';
	if (!*notes)
		*notes = json_object();
	json_object_set_new(*notes, text, json_true());
}

void notes_write(json_t *notes, const char *prefix, const char *label, FILE *out)
{
	const char *text;
	json_t *unused;

	json_object_foreach(notes, text, unused)
		fprintf(out, "%s%s: %s\n", prefix, label, text);
}
