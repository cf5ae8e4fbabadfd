// SPDX-License-Identifier: MIT
#include "lab/resolve/own_controllers.h"

#include <string.h>

#include "base/memory.h"
#include "lab/own_controller.h"
#include "lab/resolve/files.h"

#define MAX_SOURCE_BYTES (256U << 10)

bool names_c_file(const char *text)
{
	const char *dot = strrchr(text, '.');

	return dot && !strcmp(dot, ".c");
}

/* Each run of a sweep builds its lab anew, and an edit meanwhile must not reach the later ones. */
static const char *load_once(const char *path, struct error *err)
{
	static json_t *loaded;
	CLEANUP(freep) char *text = NULL;

	loaded = loaded ?: json_object();
	if (!json_object_get(loaded, path) && (text = named_file_load(path, MAX_SOURCE_BYTES, err)))
		json_object_set_new_nocheck(loaded, path, json_string(text));
	return json_string_value(json_object_get(loaded, path));
}

static int inline_source(struct doc *doc, const struct doc_node *nic, struct error *err)
{
	const struct doc_node *name = node_get(nic, "congestion_control");
	struct doc_node *sources = node_get(doc->root, "controllers");
	CLEANUP(node_releasep) struct doc_node *none = NULL;
	CLEANUP(freep) char *path = NULL;
	const char *text;

	if (!name || !names_c_file(name->text) || node_get(sources, name->text))
		return 0;
	if (!sources || sources->kind == NODE_NULL)
		sources = none = node_new(NODE_MAP, "", name->place);
	/* The reader of the lab's keys refuses it. */
	if (sources->kind != NODE_MAP)
		return 0;
	path = path_from(doc->directory, name->text);
	text = load_once(path, err);
	if (!text)
		return node_refuse(name, err, "congestion_control: %s", err->text);
	sources = node_with_key(sources, name->text, node_new(NODE_TEXT, text, name->place));
	doc_replace_root(doc, node_with_key(doc->root, "controllers", sources));
	return node_check_limits(doc->root, err);
}

int own_controllers_inline(struct doc *doc, struct error *err)
{
	const struct doc_node *hosts = node_get(doc->root, "hosts");

	if (inline_source(doc, node_get(doc->root, "nic"), err))
		return -1;
	for (u32 i = 0; hosts && i < hosts->count; i++)
		if (inline_source(doc, node_get(hosts->entries[i].value, "nic"), err))
			return -1;
	return 0;
}

/* Someone who edits the file and runs a saved lab would wonder why nothing changes. */
static void warn_of_other_text(struct builder *builder, const struct doc_entry *entry)
{
	CLEANUP(freep) char *path = path_from(builder->lab->doc->directory, entry->key->text);
	struct error absent;
	CLEANUP(freep) char *text = named_file_load(path, MAX_SOURCE_BYTES, &absent);

	if (text && strcmp(text, entry->value->text) != 0 && !builder->reader.warning)
		builder->reader.warning = xasprintf(
			"%s: the lab's own copy of %s differs from the file, and is the one that "
			"runs; --set controllers=null takes the file",
			node_place(entry->value).text, entry->key->text);
}

int build_own_controllers(struct builder *builder)
{
	const struct setting *sources = &builder->spec.controllers;
	struct lab *lab = builder->lab;

	for (u32 i = 0; !builder->running && i < entry_count(sources); i++) {
		const struct doc_entry *entry = &sources->at->entries[i];
		struct own_controller *own;

		if (!names_c_file(entry->key->text) || entry->value->kind != NODE_TEXT)
			return node_refuse(entry->value, builder->err,
					   "controllers: each entry is a name that ends in .c, and "
					   "that file's text");
		if (i == MAX_OWN_CONTROLLERS)
			return node_refuse(
				entry->value, builder->err,
				"a lab has at most %d controllers of its own; hosts that "
				"share a file can still differ in nic.parameters",
				MAX_OWN_CONTROLLERS);
		own = ARRAY_APPEND(lab->own, lab->own_count);
		own->name = xstrdup(entry->key->text);
		own->source = xstrdup(entry->value->text);
		if (own_controller_scan(own, builder->err))
			return -1;
		warn_of_other_text(builder, entry);
	}
	return 0;
}

void keep_parameters_beneath(struct builder *builder, const struct doc_node *beneath,
			     struct nic_spec *spec)
{
	const struct doc_node *above = spec->parameters.at;
	struct doc_node *both;

	if (!beneath || above == beneath)
		return;
	both = node_new(NODE_MAP, "", above->place);
	for (u32 i = 0; i < beneath->count; i++)
		if (!node_get(above, beneath->entries[i].key->text))
			node_share(both, &beneath->entries[i]);
	for (u32 i = 0; i < above->count; i++)
		node_share(both, &above->entries[i]);
	builder->made = builder->made ?: node_new(NODE_LIST, "", above->place);
	node_append(builder->made, NULL, both);
	spec->parameters.at = both;
}

/* Controllers that run side by side share `nic.parameters`, so a name may be another one's. */
static int check_declared(struct builder *builder, const struct doc_node *name)
{
	const struct lab *lab = builder->lab;
	CLEANUP(freep) const char **names = NULL;
	size_t count = 0;

	for (const struct own_controller *own = lab->own; own < lab->own + lab->own_count; own++) {
		for (u32 i = 0; i < own->parameter_count; i++) {
			if (!strcmp(own->parameters[i].name, name->text))
				return 0;
			*ARRAY_APPEND(names, count) = own->parameters[i].name;
		}
	}
	refuse_unknown("parameter", name->text, names, count, builder->err);
	return node_refuse(name, builder->err, "nic.parameters: %s", builder->err->text);
}

static int read_parameters(struct builder *builder, const struct own_controller *own,
			   const struct setting *given, u64 *values)
{
	for (u32 i = 0; i < entry_count(given); i++)
		if (check_declared(builder, given->at->entries[i].key))
			return -1;
	for (u32 i = 0; i < own->parameter_count; i++) {
		const struct own_parameter *parameter = &own->parameters[i];
		const struct doc_node *value = node_get(given->at, parameter->name);

		values[i] = parameter->fallback;
		if (value && value->kind != NODE_TEXT)
			return node_refuse(value, builder->err,
					   "nic.parameters.%s: give it one value", parameter->name);
		if (value && own_parameter_parse(parameter, value->text, &values[i], builder->err))
			return node_refuse(value, builder->err, "nic.parameters.%s: %s",
					   parameter->name, builder->err->text);
	}
	return 0;
}

int resolve_own_controller(struct builder *builder, const struct nic_spec *spec,
			   struct nic_settings *nic)
{
	const struct doc_node *name = spec->congestion_control.at;
	struct lab *lab = builder->lab;

	for (u32 i = 0; i < lab->own_count; i++) {
		struct own_controller *own = &lab->own[i];

		if (strcmp(own->name, name->text) != 0 || (builder->running && !own->used))
			continue;
		if (!builder->running)
			own->used = true;
		nic->controller = CONTROLLER_OWN + i;
		nic->signals = own->signals;
		return read_parameters(builder, own, &spec->parameters, nic->parameters);
	}
	return node_refuse(
		name, builder->err,
		"congestion_control: a running lab takes no new code; start the lab with "
		"%.200s on at least one host",
		name->text);
}
