// SPDX-License-Identifier: MIT
/* From the entries of `programs` to checked programs. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "base/text.h"
#include "lab/topology/select.h"

#define MAX_PROGRAMS 1024
#define MAX_READY_BYTES 1000
/* The kernel's limit on one argument, which is how sh gets it. */
#define MAX_COMMAND_BYTES 131071

u32 lab_find_program(const struct lab *lab, const char *name, struct error *err)
{
	struct suggestion near = { .typed = name };

	for (u32 i = 0; i < lab->program_count; i++) {
		if (!strcmp(lab->programs[i].name, name))
			return i;
		suggestion_offer(&near, lab->programs[i].name);
	}
	if (near.best)
		refuse(err, "no program is named '%.60s'. Did you mean '%.60s'?", name, near.best);
	else
		refuse(err, "no program is named '%.60s'; add it to 'programs'", name);
	return LAB_NONE;
}

bool lab_awaits_programs(const struct lab *lab)
{
	for (u32 i = 0; i < lab->program_count; i++)
		if (!lab->programs[i].background)
			return true;
	return false;
}

static int check_name(const struct lab *lab, const struct doc_node *name, struct error *err)
{
	u32 other = lab_find_program(lab, name->text, err);

	if (!name->text[0] || strlen(name->text) >= LAB_NAME_BYTES)
		return node_refuse(name, err, "name: it must have 1 to %d bytes",
				   LAB_NAME_BYTES - 1);
	if (other != LAB_NONE)
		return node_refuse(name, err,
				   "the program at %s is named '%s' too; give each its own name",
				   lab->programs[other].place, name->text);
	return 0;
}

static int read_host(const struct lab *lab, const struct doc_node *name,
		     struct lab_program *program, struct error *err)
{
	CLEANUP(selection_free) struct selection hosts = { 0 };
	const struct lab_node *host;

	if (select_each(lab, name, select_node, &hosts, err))
		return node_refuse(name, err, "%s: host: %s", program->name, err->text);
	if (hosts.count != 1)
		return node_refuse(name, err,
				   "%s: host: a program runs on one host; give each its own entry",
				   program->name);
	program->host = hosts.items[0];
	host = &lab->nodes[program->host];
	if (host->host_kind == HOST_LINUX || host->host_kind == HOST_SOFT_ROCE ||
	    (lab_has_routers(lab) && lab_is_router(lab, program->host)))
		return 0;
	if (!lab_is_host(lab, program->host))
		return node_refuse(
			name, err,
			"%s: %s has no Linux of its own; an Ethernet switch has one if the "
			"lab has a real host, or 'routing: {protocol: bgp}'",
			program->name, host->name);
	return node_refuse(name, err,
			   "%s: %s is %s, and runs no programs; write 'hosts: {%s: {kind: "
			   "linux}}', or kind soft-roce for verbs",
			   program->name, host->name, host_kind_name(host->host_kind), host->name);
}

static int check_texts(const struct program_spec *spec, const struct lab_program *program,
		       struct error *err)
{
	const char *command = program->command, *ready = program->ready;

	if (!command[strspn(command, " \t\n")] || strlen(command) > MAX_COMMAND_BYTES)
		return node_refuse(spec->run.at, err, "%s: run: give a command of 1 to %d bytes",
				   program->name, MAX_COMMAND_BYTES);
	if (ready && (!ready[0] || strlen(ready) > MAX_READY_BYTES))
		return node_refuse(spec->ready.at, err,
				   "%s: ready: give 1 to %d bytes that the program prints",
				   program->name, MAX_READY_BYTES);
	if (spec->timeout.at && program->background && !ready)
		return node_refuse(spec->timeout.at, err,
				   "%s: in the background, 'timeout' limits the wait for 'ready'; "
				   "add that, or leave it out",
				   program->name);
	return 0;
}

static int read_program(struct builder *builder, const struct doc_node *map)
{
	struct lab *lab = builder->lab;
	struct program_spec spec = { 0 };
	struct lab_program *program;
	char path[24];

	snprintf(path, sizeof(path), "programs.%u", lab->program_count);
	keys_set_defaults(program_keys, &spec);
	if (keys_read(&builder->reader, program_keys, map, &spec, path) ||
	    check_name(lab, spec.name.at, builder->err))
		return -1;
	program = ARRAY_APPEND(lab->programs, lab->program_count);
	keys_keep(program_keys, &spec, program);
	program->name = xstrdup(spec.name.at->text);
	program->place = xstrdup(node_place(map).text);
	program->command = xstrdup(spec.run.at->text);
	program->ready = spec.ready.at ? xstrdup(spec.ready.at->text) : NULL;
	if (check_texts(&spec, program, builder->err))
		return -1;
	return read_host(lab, spec.host.at, program, builder->err);
}

static int read_after(const struct lab *lab, struct lab_program *program,
		      const struct doc_node *names, struct error *err)
{
	const struct doc_node *name;

	for (u32 i = 0; (name = node_item(names, i)); i++) {
		u32 first = lab_find_program(lab, name->text, err);

		if (first == LAB_NONE)
			return node_refuse(name, err, "%s: after: %s", program->name, err->text);
		*ARRAY_APPEND(program->after, program->after_count) = first;
	}
	return 0;
}

static u32 awaited(const void *context, u32 item, u32 nth)
{
	const struct lab_program *program = (const struct lab_program *)context + item;

	return nth < program->after_count ? program->after[nth] : ORDER_END;
}

static int refuse_cycles(const struct lab *lab, struct error *err)
{
	CLEANUP(order_free)
	struct order order = order_find(lab->program_count, awaited, lab->programs);
	const struct lab_program *first, *second;

	if (!order.cycle)
		return 0;
	first = &lab->programs[order.items[0]];
	second = &lab->programs[order.items[1 % order.count]];
	return refuse(err, "%s: 'after' makes a cycle: %s waits for %s, and so for itself",
		      first->place, first->name, second->name);
}

int build_programs(struct builder *builder)
{
	const struct setting *list = &builder->spec.programs;
	struct lab *lab = builder->lab;

	if (entry_count(list) > MAX_PROGRAMS)
		return node_refuse(list->at, builder->err, "programs: a lab has at most %d",
				   MAX_PROGRAMS);
	for (u32 i = 0; i < entry_count(list); i++)
		if (read_program(builder, list->at->entries[i].value))
			return -1;
	/* Only now, since one may wait for another that is written after it. */
	for (u32 i = 0; i < lab->program_count; i++)
		if (read_after(lab, &lab->programs[i],
			       node_get(list->at->entries[i].value, "after"), builder->err))
			return -1;
	return refuse_cycles(lab, builder->err);
}

void lab_program_free(struct lab_program *program)
{
	free(program->name);
	free(program->place);
	free(program->command);
	free(program->ready);
	free(program->after);
}
