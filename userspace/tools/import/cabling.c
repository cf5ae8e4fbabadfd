// SPDX-License-Identifier: MIT
/* `import cabling`: tells the formats apart, and keeps what their readers find. */
#include "tools/import/cabling.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "lab/limits.h"
#include "lab/topology/device_ports.h"

#define MAX_FILE_BYTES (16U << 20)
/* Management nodes and cables count here, and not in the lab. */
#define MAX_NODES (2 * (LAB_MAX_HOSTS + LAB_MAX_SWITCHES))
#define MAX_CABLES LAB_MAX_PORTS
#define MOST_LISTED 8
#define GRAPHVIZ_MARK "(^|\\*/)[ \t]*(strict[ \t]+)?(di)?graph([ \t{\"]|$)"

static void cabling_free(struct cabling *cabling)
{
	for (u32 i = 0; i < cabling->node_count; i++) {
		struct cabled_node *node = &cabling->nodes[i];

		free(node->name);
		free(node->system);
		free(node->function);
		free(node->startup);
		name_list_free(&node->files);
		device_free(&node->device);
	}
	free(cabling->name);
	free(cabling->nodes);
	free(cabling->cables);
	json_decref(cabling->node_numbers);
}

int cabling_refuse(const struct cabling *cabling, u32 line, const char *format, ...)
{
	const char *file = cabling->request->file.name;
	FORMATTED(cause, format);

	return line ? refuse(cabling->err, "%s:%u: %s", file, line, cause)
		    : refuse(cabling->err, "%s: %s", file, cause);
}

bool cabling_says(const char *text, const char *pattern)
{
	return text && source_matches(text, pattern, true);
}

char *cabling_spell_list(const json_t *names)
{
	size_t count = json_array_size(names), bytes;
	char *text;
	FILE *out = xmemstream(&text, &bytes);

	for (size_t i = 0; i < count && i < MOST_LISTED; i++)
		fprintf(out, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
	if (count > MOST_LISTED)
		fprintf(out, " and %zu more", count - MOST_LISTED);
	fclose(out);
	return text;
}

void cabling_note_names(struct cabling *cabling, const char *what, const json_t *names,
			const char *remedy)
{
	CLEANUP(freep) char *list = cabling_spell_list(names);

	if (*list)
		note_assumed(cabling->import, "%s: %s%s", what, list, remedy);
}

u32 cabling_find_node(const struct cabling *cabling, const char *name)
{
	return json_has(cabling->node_numbers, name) ? json_get_count(cabling->node_numbers, name)
						     : LAB_NONE;
}

u32 cabling_add_node(struct cabling *cabling, const char *name)
{
	u32 number = cabling_find_node(cabling, name);

	if (number != LAB_NONE)
		return number;
	if (cabling->node_count == MAX_NODES) {
		cabling_refuse(cabling, 0, "there are more than %d nodes", MAX_NODES);
		return LAB_NONE;
	}
	json_set_count(cabling->node_numbers, name, cabling->node_count);
	ARRAY_APPEND(cabling->nodes, cabling->node_count)->name = xstrdup(name);
	return cabling->node_count - 1;
}

void cabling_name_port(struct cabling *cabling, struct cable_end *end, const char *name)
{
	if (is_device_port_name(name))
		snprintf(end->port, sizeof(end->port), "%s", name);
	else if (*name)
		note_not_modelled(cabling->import,
				  "the names of some ports of %.80s: a name starts with a letter, "
				  "and has letters, digits, /, :, _ and -",
				  cabling->nodes[end->node].name);
}

int cabling_add_cable(struct cabling *cabling, const struct cable *cable)
{
	if (cabling->cable_count == MAX_CABLES)
		return cabling_refuse(cabling, cable->line, "there are more than %d cables",
				      MAX_CABLES);
	*ARRAY_APPEND(cabling->cables, cabling->cable_count) = *cable;
	return 0;
}

static int read_file(struct cabling *cabling, const char *text)
{
	CLEANUP(doc_freep) struct doc *doc = NULL;
	const struct doc_node *content;

	if (cabling_says(text, GRAPHVIZ_MARK))
		return cabling_read_graphviz(cabling, text);
	if (cabling_says(text, "^[ \t]*\\{\\{"))
		return cabling_refuse(
			cabling, 0,
			"this is a template; give the topology that containerlab makes "
			"of it");
	doc = doc_parse(text, strlen(text), cabling->request->file.name, cabling->err);
	if (!doc)
		return -1;
	if (node_get(doc->root, "topology"))
		return node_get(node_get(doc->root, "topology"), "nodes")
			       ? cabling_read_containerlab(cabling, doc->root)
			       : cabling_refuse(cabling, 0,
						"containerlab's 'topology' has 'nodes', "
						"and this one has none");
	content = node_get(doc->root, "content") ?: doc->root;
	if (cabling_says(content->text, GRAPHVIZ_MARK))
		return cabling_read_graphviz(cabling, content->text);
	if (node_get(content, "nodes"))
		return cabling_read_air(cabling, doc->root);
	return cabling_refuse(cabling, 0,
			      "this is no topology of containerlab, Graphviz or NVIDIA Air");
}

int import_cabling(const struct cabling_request *request, struct import *import, struct error *err)
{
	CLEANUP(cabling_free)
	struct cabling cabling = { request, import, err, .node_numbers = json_object() };
	CLEANUP(freep) char *text = source_text(&request->file, MAX_FILE_BYTES, err);
	json_auto_t *lab = NULL;

	if (!text || read_file(&cabling, text) || cabling_assign_roles(&cabling) ||
	    cabling_find_configs(&cabling) || cabling_read_configs(&cabling))
		return -1;
	lab = cabling_draft(&cabling);
	return lab ? draft_finish(import, lab, request->file.name, err) : -1;
}
