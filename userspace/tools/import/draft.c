// SPDX-License-Identifier: MIT
#include "tools/import/draft.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/notes.h"
#include "base/text.h"
#include "lab/document/tree.h"

char *source_text(const struct import_source *source, size_t max_bytes, struct error *err)
{
	if (!source->bytes)
		return text_load(source->name, max_bytes, err);
	if (source->count <= max_bytes)
		return text_decode(source->bytes, source->count, source->name, err);
	refuse(err, "%s is larger than the limit of %zu bytes", source->name, max_bytes);
	return NULL;
}

bool source_matches(const char *text, const char *pattern, bool any_case)
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, pattern,
		    REG_EXTENDED | REG_NEWLINE | REG_NOSUB | (any_case ? REG_ICASE : 0)))
		abort();
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	return found;
}

char *source_beneath(const char *directory, const char *path)
{
	CLEANUP(freep) char *joined = xasprintf("%s/%s", directory, path);
	CLEANUP(freep) char *base = realpath(directory, NULL);
	CLEANUP(freep) char *found = realpath(joined, NULL);
	struct stat status;

	if (!base || !found || stat(found, &status) || !S_ISREG(status.st_mode) ||
	    strncmp(found, base, strlen(base)) != 0 || found[strlen(base)] != '/')
		return NULL;
	return xstrdup(joined);
}

void draft_set(json_t *map, const char *path, json_t *value)
{
	for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
		if (!json_is_object(json_object_getn(map, path, dot - path)))
			json_object_setn_new(map, path, dot - path, json_object());
		map = json_object_getn(map, path, dot - path);
	}
	json_object_set_new(map, path, value);
}

void draft_text(json_t *map, const char *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	draft_set(map, path, json_vsprintf(format, args));
	va_end(args);
}

/* NULL if a port lacks the path. */
static json_t *commonest(const struct draft_port *ports, size_t count, const char *path)
{
	json_auto_t *votes = json_object();
	json_t *best = NULL;
	u64 most = 0;

	for (size_t i = 0; i < count; i++) {
		json_t *value = json_object_get(ports[i].settings, path);
		CLEANUP(freep) char *text = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;

		if (!text)
			return NULL;
		if (json_is_null(value))
			continue;
		json_set_count(votes, text, json_get_count(votes, text) + 1);
		if (json_get_count(votes, text) > most) {
			most = json_get_count(votes, text);
			best = value;
		}
	}
	return best;
}

static json_t *common_settings(const struct draft_port *ports, size_t count)
{
	json_t *common = json_object(), *value;
	const char *path;

	json_object_foreach(count ? ports[0].settings : NULL, path, value) {
		value = commonest(ports, count, path);
		if (value)
			json_object_set(common, path, value);
	}
	return common;
}

static bool is_class_limit(const char *path)
{
	return strstr(path, "buffer.") || strstr(path, "ecn.");
}

/* A general key overrides the priorities' own in the layer beneath, so those are given again. */
static json_t *nest(json_t *settings, const json_t *unless_in, json_t *block)
{
	bool general_differs = false;
	const char *path;
	json_t *value;

	for (int own = 0; own < 2; own++)
		json_object_foreach(settings, path, value) {
			if (json_is_null(value) || own != (strstr(path, "priorities.") == path))
				continue;
			if (json_equal(value, json_object_get(unless_in, path)) &&
			    !(own && general_differs && is_class_limit(path)))
				continue;
			draft_set(block, path, json_deep_copy(value));
			general_differs |= !own && is_class_limit(path);
		}
	return block;
}

static bool continues_range(const struct draft_port *port, const struct draft_port *next)
{
	return !strcmp(port->node, next->node) && next->number == port->number + 1 &&
	       json_equal(port->settings, next->settings);
}

void draft_port_settings(json_t *lab, const struct draft_port *ports, size_t count)
{
	json_auto_t *common = common_settings(ports, count);

	nest(common, NULL, json_child(lab, "switch"));
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		json_auto_t *block = nest(ports[first].settings, common, json_object());
		CLEANUP(freep) char *range = NULL;
		const char *node = ports[first].node;

		while (last + 1 < count && continues_range(&ports[last], &ports[last + 1]))
			last++;
		if (!json_object_size(block))
			continue;
		range = first == last ? xasprintf("%s-p%u", node, ports[first].number)
				      : xasprintf("%s-p%u..%s-p%u", node, ports[first].number, node,
						  ports[last].number);
		json_object_set(json_child(lab, "ports"), range, block);
	}
}

struct lab *draft_build(const json_t *lab, const char *origin, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_from_json(lab, origin, err);
	struct lab *built = doc ? lab_build(doc, err) : NULL;

	if (!built)
		error_prefix(err, "the imported lab cannot work: ");
	return built;
}

int draft_finish(struct import *import, const json_t *lab, const char *origin, struct error *err)
{
	CLEANUP(lab_freep) struct lab *built = draft_build(lab, origin, err);

	import->doc = built ? doc_clone(built->doc) : NULL;
	return built ? 0 : -1;
}

void import_write_notes(const struct import *import, const char *prefix, FILE *out)
{
	notes_write(import->assumed, prefix, "assumed", out);
	notes_write(import->not_modelled, prefix, "not modelled", out);
}

int import_write(const struct import *import, FILE *out, struct error *err)
{
	import_write_notes(import, "# ", out);
	return node_write(import->doc->root, out, err);
}

void import_free(struct import *import)
{
	doc_free(import->doc);
	json_decref(import->assumed);
	json_decref(import->not_modelled);
	*import = (struct import){ 0 };
}
