// SPDX-License-Identifier: MIT
/* rocelab-lab(5) has a section for each table of keys, named after its shortest path. */
#include <stdlib.h>

#include "base/memory.h"
#include "lab/keys/spec.h"
#include "package/package.h"
#include "package/roff.h"

struct section {
	const struct key *keys;
	char *path;
};

struct sections {
	struct section *items;
	size_t count;
};

/* What a value is called, and the step of a dotted path that leads into it. */
static const struct kind {
	const char *noun, *step;
} kinds[] = {
	[KEY_COUNT] = { "count" },
	[KEY_BYTES] = { "size" },
	[KEY_RATE] = { "rate" },
	[KEY_TIME] = { "time" },
	[KEY_CABLE] = { "length" },
	[KEY_PRIORITIES] = { "priorities" },
	[KEY_NUMBER] = { "number" },
	[KEY_SHARE] = { "share" },
	[KEY_TEXT] = { "text" },
	[KEY_NAMES] = { "names" },
	[KEY_SIZES] = { "file or list" },
	[KEY_LAYER] = { "map" },
	[KEY_LIST] = { "list", ".N" },
	[KEY_OVERRIDES] = { "map by name", ".NAME" },
	[KEY_BLOCK] = { "map" },
	[KEY_TOGGLE] = { "map, on or off" },
	[KEY_NAMED] = { "map, or a preset's name" },
	[KEY_BY_PRIORITY] = { "map by priority", ".PRIORITY" },
	[KEY_CLASS_MAP] = { "map to priorities" },
	[KEY_PRESET] = { "name or list" },
};

static const char values[] = "  size        256B, 400KB (decimal), 32MiB (binary)\n"
			     "  rate        100Gbps, 100G\n"
			     "  time        150ns, 55us, 2ms\n"
			     "  length      3m, 2km\n"
			     "  share       20%, 0.2, 1/5\n"
			     "  number      2, 0.125, 1/8\n"
			     "  priorities  3, [3, 4], 3..4\n"
			     "  names       h1, h1..h8, [h1, h5..h8], all";

static const char *section_of(struct sections *sections, const struct key *key, const char *parent)
{
	struct section *section;

	for (size_t i = 0; i < sections->count; i++)
		if (sections->items[i].keys == key->keys)
			return sections->items[i].path;
	section = ARRAY_APPEND(sections->items, sections->count);
	section->keys = key->keys;
	section->path = xasprintf("%s%s%s%s", parent, *parent ? "." : "", key->name,
				  kinds[key->type].step ?: "");
	return section->path;
}

static void write_accepted(FILE *out, const struct key *key)
{
	const char *noun = kinds[key->type].noun, *separator = noun ? " | " : "";

	roff_text(out, ": %s", noun ?: "");
	for (const struct word *word = key->words; word && word->text; word++, separator = " | ")
		roff_text(out, "%s%s", separator, word->text);
	fputc('\n', out);
}

static void write_key(FILE *out, struct sections *sections, const struct key *key, const char *path)
{
	roff_term(out, key->name);
	write_accepted(out, key);
	roff_text(out, "%s\n", key->help);
	if (key->needed == ANY_SCOPE)
		fputs("Required.\n", out);
	if (key->fallback)
		roff_text(out, "Default: %s.\n", key->fallback);
	if (key->max > key->min)
		roff_text(out, "%s %s to %s.\n", key->type < KEY_TEXT ? "From" : "Its keys go from",
			  key_spell(key, key->min).text, key_spell(key, key->max).text);
	if (key->keys)
		roff_text(out, "See the section \"%s\".\n", section_of(sections, key, path));
	for (const struct preset *preset = key->presets; preset && preset->name; preset++) {
		fputs(".IP\n.B ", out);
		roff_text(out, "%s:\n%s.\n", preset->name, preset->source);
	}
}

static void write_keys(FILE *out, struct sections *sections, const struct key *keys,
		       const char *path)
{
	for (; keys->name; keys++) {
		if (keys->type == KEY_INCLUDE)
			write_keys(out, sections, keys->keys, path);
		else
			write_key(out, sections, keys, path);
	}
}

void manual_write_lab(FILE *out)
{
	struct sections sections = { 0 };

	roff_begin(out, "rocelab-lab", 5, "The file that describes a fabric and its traffic");
	fputs(".SH DESCRIPTION\n", out);
	roff_text(out, "A lab is one YAML or JSON file. Some keys apply only to some topologies, "
		       "patterns or events, and are refused elsewhere; the full manual says "
		       "which. Quantities carry units, which only 0 may go without:\n");
	roff_paragraphs(out, values);
	fputs(".SH KEYS\n", out);
	write_keys(out, &sections, lab_keys, "");
	/* Writing a section may add more. */
	for (size_t i = 0; i < sections.count; i++) {
		fputs(".SS ", out);
		roff_text(out, "%s\n", sections.items[i].path);
		write_keys(out, &sections, sections.items[i].keys, sections.items[i].path);
	}
	fputs(".SH EXAMPLES\n", out);
	roff_example(out, "topology: {kind: star, hosts: 9}\n"
			  "switch:\n"
			  "  ecn: {kmin: 100KB, kmax: 400KB, pmax: 20%}\n"
			  "traffic:\n"
			  "  - {from: h1..h8, to: h9, size: 1MB}");
	fputs(".SH SEE ALSO\n.BR rocelab (1),\n.BR rocelab\\-init (1),\n.BR rocelab\\-schema (1)\n",
	      out);
	for (size_t i = 0; i < sections.count; i++)
		free(sections.items[i].path);
	free(sections.items);
}
