// SPDX-License-Identifier: MIT
/* From a configuration and a lab to commands that have been checked. */
#include "tools/export/edit.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void edit_free(struct edit *edit)
{
	for (size_t i = 0; i < edit->export->request->against_count && i < CONFIG_MAX_FILES; i++)
		free((char *)edit->files[i].bytes);
	config_free(&edit->config);
	import_free(&edit->notes);
	device_free(&edit->lab);
	device_free(&edit->before);
	device_free(&edit->present);
	device_free(&edit->wanted);
	json_decref(edit->commands);
	json_decref(edit->undo);
	json_decref(edit->made);
	free(edit->text);
}

void edit_refuse(struct edit *edit, const char *format, ...)
{
	FORMATTED(cause, format);

	if (!edit->failed)
		refuse(edit->export->err, "%s", cause);
	edit->failed = true;
}

/* To be freed. */
static char *print(const struct edit *edit, bool undo)
{
	json_auto_t *lines = json_array();
	const char *line;
	char *text = NULL;
	json_t *value;
	size_t bytes;
	FILE *out = xmemstream(&text, &bytes);

	json_object_foreach(undo ? edit->undo : edit->commands, line, value)
		json_array_insert_new(lines, undo ? 0 : json_array_size(lines), json_string(line));
	if (undo && edit->dialect->print_undo)
		edit->dialect->print_undo(lines, out);
	else
		edit->dialect->print(lines, out);
	fclose(out);
	return text;
}

/* Reads the files with `text`, which it takes over, after them. */
static bool load(struct edit *edit, char *text)
{
	size_t count = edit->export->request->against_count;

	config_free(&edit->config);
	free(edit->text);
	edit->text = text;
	edit->files[count] = (struct import_source){ "the commands", text, strlen(text) };
	edit->request.file_count = count + 1;
	edit->config = (struct config){ NULL, &edit->request, &edit->notes, edit->export->err };
	edit->failed = config_load(&edit->config, edit->dialect->vendor) ||
		       config_describe(&edit->config, &edit->present);
	if (edit->wanted.ports && edit->present.port_count != edit->wanted.port_count)
		edit_refuse(edit, "the changes would alter which ports the files describe; give "
				  "the switch's whole configuration");
	return !edit->failed;
}

bool edit_reload(struct edit *edit)
{
	CLEANUP(freep) char *text = edit->failed ? NULL : print(edit, false);

	return text && ((edit->text && !strcmp(text, edit->text)) || load(edit, xstrdup(text)));
}

/* A file may be a pipe, so each is read once. */
static int open_files(struct edit *edit)
{
	const struct export *export = edit->export;
	const struct switch_settings *sw = &export->node->sw;

	if (export->request->against_count >= CONFIG_MAX_FILES)
		return refuse(export->err, "give at most %d files", CONFIG_MAX_FILES - 1);
	for (size_t i = 0; i < export->request->against_count; i++) {
		struct import_source *file = &edit->files[i];

		file->name = export->request->against[i];
		file->bytes = source_text(file, CONFIG_MAX_FILE_BYTES, export->err);
		if (!file->bytes)
			return -1;
		file->count = strlen(file->bytes);
	}
	edit->request = (struct device_request){
		edit->files,
		.cell_bytes = export_mentions(export, "cell") || export_mentions(export, "preset")
				      ? sw->cell_bytes
				      : 0,
		.buffer_bytes = sw->size_auto ? 0 : sw->buffer_bytes,
		.known = export->named || !edit->against ? &edit->lab : NULL,
		.add_ports = !edit->against,
	};
	return 0;
}

static void want_named_ports(struct edit *edit)
{
	struct export *export = edit->export;

	for (const struct device_port *given = edit->lab.ports;
	     given < edit->lab.ports + edit->lab.port_count; given++) {
		struct device_port *port = device_find_port(&edit->wanted, given->name);
		struct port_settings want = given->settings;

		if (!port) {
			edit_refuse(edit,
				    "the lab has the port %s, which is not in use in %s; correct "
				    "device_ports.%s, or import this switch again",
				    given->name, edit->files[0].name, edit->dialect->vendor);
			return;
		}
		export_leave_port(export, &want, &port->settings);
		for (u32 i = 0; !edit->against && i < PRIORITIES; i++)
			if (!(device_fed_priorities(&want) & BIT(i)) && !want.classes[i].lossless)
				want.classes[i] = port->settings.classes[i];
		port->settings = want;
		port->uplink |= given->uplink;
		if (export_mentions(export, "cable") || export_mentions(export, "delay"))
			port->cable_m = given->cable_m;
		if (port->speed_bps != given->speed_bps)
			export_cannot(export, "link.speed: an export never changes a port's speed");
	}
}

struct blend {
	const struct port_settings *lab, *usual, *own;
	struct port_settings *result;
	struct export *export;
};

static void blend_field(const struct field *field, void *context)
{
	const struct blend *blend = context;

	if (!field_differs(field, blend->lab, blend->usual))
		return;
	if (!field_differs(field, blend->own, blend->usual))
		field_copy(field, blend->result, blend->lab);
	else if (field_differs(field, blend->own, blend->lab))
		export_remark(blend->export, "ports with a %s of their own keep it", field->name);
}

/* The lab's ports stand for the device's commonest kind, as in `import --settings-only`. */
static void want_usual_port(struct edit *edit)
{
	u32 count;
	const struct device_port *usual =
		device_usual_port(&edit->before, device_same_port, &count);
	struct port_settings lab = edit->lab.ports[0].settings;

	export_leave_port(edit->export, &lab, &usual->settings);
	for (u32 i = 1; i < edit->lab.port_count; i++) {
		struct port_settings other = edit->lab.ports[i].settings;

		export_leave_port(edit->export, &other, &usual->settings);
		if (ports_differ(&other, &lab, ALL_TOPICS))
			edit_refuse(edit,
				    "the ports of %s differ, so say which of the device's they are "
				    "in device_ports.%s",
				    edit->export->node->name, edit->dialect->vendor);
	}
	for (u32 i = 0; i < edit->wanted.port_count; i++)
		port_fields(&lab, blend_field,
			    &(struct blend){ &lab, &usual->settings,
					     &edit->before.ports[i].settings,
					     &edit->wanted.ports[i].settings, edit->export });
	export_remark(edit->export,
		      "the lab names no ports, so its differences from %s go to all %u",
		      usual->name, edit->wanted.port_count);
}

/* Switches of one fabric have the same ports, so only the hostname shows a file to be another's. */
static void check_hostname(struct edit *edit)
{
	struct export *export = edit->export;
	const char *hostname = edit->present.name;
	u32 node = lab_find_node(export->lab, hostname);

	if (node == LAB_NONE || lab_is_host(export->lab, node) ||
	    &export->lab->nodes[node] == export->node)
		return;
	if (export->request->node)
		export_warn(export, "these give the settings of %s to ANOTHER switch, %s",
			    export->node->name, hostname);
	else
		edit_refuse(edit,
			    "%s is the configuration of %s, not of the lab's first switch, %s; "
			    "add --node %s",
			    edit->files[0].name, hostname, export->node->name, hostname);
}

static void decide(struct edit *edit)
{
	device_copy(&edit->before, &edit->present);
	device_copy(&edit->wanted, &edit->present);
	edit->wanted.sw = edit->lab.sw;
	export_leave_switch(edit->export, &edit->wanted.sw, &edit->before.sw);
	if (edit->export->named || !edit->against)
		want_named_ports(edit);
	else
		want_usual_port(edit);
}

struct outcome {
	struct edit *edit;
	const void *before, *wanted, *after;
	const char *port;
	u8 fed; /* the priorities that anything reaches */
};

/* What falls short is named. What would break a class, or change unasked, is refused. */
static void judge_field(const struct field *field, void *context)
{
	const struct outcome *outcome = context;
	struct edit *edit = outcome->edit;
	bool asked = field_differs(field, outcome->wanted, outcome->before);
	CLEANUP(freep) char *what = NULL;

	if (!field_differs(field, outcome->wanted, outcome->after) ||
	    (field->priority >= 0 && !(outcome->fed & BIT(field->priority)) &&
	     (!asked || !edit->against)))
		return;
	what = field->priority < 0
		       ? xasprintf("%s %s", field->name, field_spell(field, outcome->wanted).text)
		       : xasprintf("%s %s of priority %d", field->name,
				   field_spell(field, outcome->wanted).text, field->priority);
	/* A new mode or PFC brings other fields into effect, and shares follow each other. */
	if (edit->against && (field->topic & (TOPIC_PFC | TOPIC_MAPS) ||
			      (!asked && outcome->port && !(field->topic & TOPIC_SCHEDULER) &&
			       field_differs(field, outcome->before, outcome->after) &&
			       field_is_in_effect(field, outcome->before))))
		edit_refuse(edit,
			    "%s needs %s, but these changes would leave it with %s, so none is "
			    "printed; make the lab's ports agree where the device shares a "
			    "setting, or make this change by hand",
			    outcome->port, what, field_spell(field, outcome->after).text);
	export_cannot(edit->export, "%s: the device will have %s", what,
		      field_spell(field, outcome->after).text);
}

/* By their effect, since a change of profile can do these as well as a change of value. */
static void warn_of_classes(struct export *export, const struct port_settings *before,
			    const struct port_settings *after)
{
	if (ports_differ(before, after, TOPIC_MAPS))
		export_warn(export, "traffic moves to other classes, where it may have no PFC");
	for (u32 i = 0; i < PRIORITIES; i++)
		if (before->classes[i].lossless && !after->classes[i].lossless)
			export_warn(export, "priority %u loses PFC, so congestion drops its frames",
				    i);
}

static void judge_port(struct edit *edit, const struct port_settings *before,
		       const struct device_port *have, const struct device_port *want)
{
	const struct port_settings *after = &have->settings;

	port_fields(&want->settings, judge_field,
		    &(struct outcome){ edit, before, &want->settings, after, want->name,
				       device_fed_priorities(&want->settings) });
	for (u32 i = 0; i < PRIORITIES; i++)
		if (classes_differ(&after->classes[i], &before->classes[i], TOPIC_ECN))
			export_check_kmax(edit->export, &after->classes[i].ecn,
					  edit->present.sw.buffer_bytes);
	if (!edit->against)
		return;
	warn_of_classes(edit->export, before, after);
	if (want->cable_m != have->cable_m)
		export_cannot(edit->export, "a cable of %llum: the device will reckon with %llum",
			      want->cable_m, have->cable_m);
}

static void judge(struct edit *edit)
{
	for (u32 i = 0; i < edit->wanted.port_count; i++)
		judge_port(edit, &edit->before.ports[i].settings, &edit->present.ports[i],
			   &edit->wanted.ports[i]);
	/* Pools that follow from what headroom leaves move with it. */
	if (edit->wanted.sw.pool_bytes == edit->before.sw.pool_bytes &&
	    edit->wanted.sw.lossy_pool_bytes == edit->before.sw.lossy_pool_bytes) {
		edit->wanted.sw.pool_bytes = edit->present.sw.pool_bytes;
		edit->wanted.sw.lossy_pool_bytes = edit->present.sw.lossy_pool_bytes;
	}
	switch_fields(
		&edit->wanted.sw, judge_field,
		&(struct outcome){ edit, &edit->before.sw, &edit->wanted.sw, &edit->present.sw });
}

static void check_undo(struct edit *edit, const struct device *original)
{
	bool restored = load(edit, xasprintf("%s%s", edit->text, edit->export->undo)) &&
			!switches_differ(&original->sw, &edit->present.sw);

	for (u32 i = 0; restored && i < original->port_count; i++)
		restored = device_same_port(&original->ports[i], &edit->present.ports[i]);
	if (!restored)
		edit_refuse(edit, "no commands were found that would undo these changes, so none "
				  "is printed; make them by hand");
}

int edit_device(struct export *export, const struct dialect *dialect, FILE *out)
{
	CLEANUP(edit_free)
	struct edit edit = { export,
			     dialect,
			     export->request->against_count,
			     .commands = json_object(),
			     .undo = json_object(),
			     .made = json_object() };
	CLEANUP(device_free) struct device original = { 0 };

	device_of_lab(&edit.lab, export->lab, export->node, export->port_names.names);
	if (open_files(&edit) || (edit.against && !edit_reload(&edit)))
		return -1;
	device_copy(&original, &edit.present);
	if (dialect->recipe)
		dialect->recipe(&edit);
	if (!edit_reload(&edit))
		return -1;
	check_hostname(&edit);
	decide(&edit);
	if (!edit.failed)
		dialect->write(&edit);
	if (edit_reload(&edit))
		judge(&edit);
	if (edit.failed)
		return -1;
	fputs(edit.text, out);
	if (!edit.against)
		return 0;
	export->undo = print(&edit, true);
	if (!json_object_size(edit.commands))
		export_remark(export, "there is nothing to change");
	else if (!dialect->print_undo)
		check_undo(&edit, &original);
	return edit.failed ? -1 : 0;
}
