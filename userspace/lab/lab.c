// SPDX-License-Identifier: MIT
#include "lab/lab.h"

#include <rocelab/wire.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/attached_hosts.h"
#include "lab/document/bundled.h"
#include "lab/own_controller.h"
#include "lab/resolve/infiniband.h"
#include "lab/resolve/own_controllers.h"

#define MAX_LAB_NAME_BYTES 200
#define ETHERNET_MTU_BYTES 1500
/* What Linux allows for RoCE's headers when it picks a path MTU, rounded as in the usual 4200. */
#define ROCE_ALLOWANCE_BYTES 104
#define SOFT_ROCE_MAX_MTU_BYTES 4096

const struct doc_node *blame(const struct builder *builder, const struct setting *const *settings)
{
	const struct setting *last = NULL;

	for (; *settings; settings++) {
		const struct setting *next = *settings;

		if (next->at && (!last || next->at->place.revision > last->at->place.revision ||
				 (next->at->place.revision == last->at->place.revision &&
				  next->rank > last->rank)))
			last = next;
	}
	return last ? last->at : builder->spec.topology.at;
}

/* Looked at first: a newer format's keys would otherwise be reported as misspelt. */
static int check_format(const struct doc_node *root, struct error *err)
{
	const struct doc_node *format = node_get(root, "format");
	u64 version;

	if (root->kind != NODE_MAP)
		return node_refuse(
			root, err, "%s; a lab needs at least: topology: {kind: star, hosts: 2}",
			root->kind == NODE_NULL ? "the file is empty" : "this is not a lab");
	if (format && !parse_count(format->text, &version, err) && version > LAB_FORMAT)
		return node_refuse(format, err,
				   "this lab is in format %llu, and this rocelab reads format %d; "
				   "install a newer rocelab",
				   version, LAB_FORMAT);
	return 0;
}

static int read_top_level(struct builder *builder)
{
	struct lab_spec *spec = &builder->spec;
	struct lab *lab = builder->lab;

	keys_set_defaults(lab_keys, spec);
	if (check_format(lab->doc->root, builder->err) ||
	    (!builder->running && doc_make_standalone(lab->doc, builder->err)) ||
	    keys_read(&builder->reader, lab_keys, lab->doc->root, spec, ""))
		return -1;
	if (!spec->name.at->text[0] || strlen(spec->name.at->text) > MAX_LAB_NAME_BYTES)
		return node_refuse(spec->name.at, builder->err, "name: it must have 1 to %d bytes",
				   MAX_LAB_NAME_BYTES);
	if (spec->mtu.n % 4)
		return node_refuse(spec->mtu.at, builder->err,
				   "mtu: RoCE payloads are multiples of 4, and %llu is not",
				   spec->mtu.n);
	lab->name = xstrdup(spec->name.at->text);
	lab->description = xstrdup(spec->description.at ? spec->description.at->text : "");
	keys_keep(lab_keys, spec, lab);
	if (!spec->duration.at)
		lab->duration_ps = NEVER_PS;
	return 0;
}

static bool has_host_of_kind(const struct lab *lab, enum host_kind kind)
{
	for (u32 i = 0; i < lab->host_count; i++)
		if (lab->nodes[i].host_kind == kind)
			return true;
	return false;
}

bool lab_has_real_hosts(const struct lab *lab)
{
	return has_host_of_kind(lab, HOST_LINUX) || has_host_of_kind(lab, HOST_SOFT_ROCE) ||
	       lab->attach;
}

bool lab_has_routers(const struct lab *lab)
{
	return lab->runs_bgp || lab_has_real_hosts(lab);
}

u32 lab_nic_sharers(const struct lab *lab, u32 host)
{
	u32 owner = lab_nic_host(lab, host), end = host;

	while (end < lab->host_count && lab_nic_host(lab, end) == owner)
		end++;
	return end - owner;
}

u64 lab_nic_bps(const struct lab *lab, u32 host)
{
	u64 bps = 0;

	for (u32 link = 0; link < lab_host_links(lab, host); link++)
		bps += lab_port_link(lab, lab_host_port(lab, host, link))->speed_bps;
	return bps;
}

static int size_frames(struct builder *builder)
{
	const struct setting *ip_mtu = &builder->spec.ip_mtu;
	struct lab *lab = builder->lab;
	bool soft_roce = has_host_of_kind(lab, HOST_SOFT_ROCE);
	u32 mtu = lab->mtu_bytes, builtin_frame = mtu + ROCE_FRAME_OVERHEAD_BYTES + RETH_BYTES;
	u32 least = soft_roce ? mtu + ROCE_ALLOWANCE_BYTES : builtin_frame - ETH_BYTES;

	if (soft_roce && (mtu > SOFT_ROCE_MAX_MTU_BYTES || mtu & (mtu - 1)))
		return node_refuse(builder->spec.mtu.at, builder->err,
				   "mtu: soft-roce hosts take 256, 512, 1024, 2048 or 4096, not %u",
				   mtu);
	if (ip_mtu->at && ip_mtu->n < least)
		return node_refuse(ip_mtu->at, builder->err,
				   "ip_mtu: mtu %u + %u bytes of headers need at least %u", mtu,
				   least - mtu, least);
	lab->ip_mtu_bytes =
		ip_mtu->at ? ip_mtu->n : max_u64(ETHERNET_MTU_BYTES, mtu + ROCE_ALLOWANCE_BYTES);
	lab->max_frame_bytes = ip_mtu->at || lab_has_routers(lab)
				       ? lab->ip_mtu_bytes + ETH_BYTES + VLAN_BYTES
				       : builtin_frame;
	return 0;
}

static int read_expectations(struct builder *builder)
{
	const struct setting *list = &builder->spec.expect;
	struct lab *lab = builder->lab;

	for (u32 i = 0; i < entry_count(list); i++) {
		const struct doc_node *line = list->at->entries[i].value;

		if (line->kind != NODE_TEXT)
			return node_refuse(
				line, builder->err,
				"expect: each entry is one line of text; put it in quotes");
		*ARRAY_APPEND(lab->expectations, lab->expectation_count) =
			(struct lab_expectation){ xstrdup(line->text),
						  xstrdup(node_place(line).text) };
	}
	return 0;
}

static void share_timeline(struct lab *lab, const struct lab *running)
{
	lab->workloads = running->workloads;
	lab->workload_count = running->workload_count;
	lab->programs = running->programs;
	lab->program_count = running->program_count;
	lab->events = running->events;
	lab->event_count = running->event_count;
	lab->expectations = running->expectations;
	lab->expectation_count = running->expectation_count;
	lab->own = running->own;
	lab->own_count = running->own_count;
	lab->sharers = running->sharers;
}

static int build(struct builder *builder)
{
	struct lab *lab = builder->lab;

	if (read_top_level(builder) || check_fabric_keys(builder) || build_gpu(builder) ||
	    build_topology(builder))
		return -1;
	builder->node_blame = xcalloc(lab->node_count, sizeof(*builder->node_blame));
	builder->port_blame = xcalloc(lab->port_count, sizeof(*builder->port_blame));
	if (build_links(builder) || build_host_kinds(builder) || build_attachments(builder) ||
	    size_frames(builder) || build_switches(builder) || build_own_controllers(builder) ||
	    build_nics(builder) || build_infiniband(builder) || build_controllers(builder) ||
	    build_tenants(builder) || build_sflow(builder) || build_buffers(builder) ||
	    build_routes(builder) || check_attachments(builder) || build_frr(builder))
		return -1;
	if (!builder->running && (build_programs(builder) || build_workloads(builder)))
		return -1;
	warn_of_no_effect(builder);
	if (builder->running)
		return 0;
	return read_expectations(builder) ? -1 : build_events(builder);
}

static struct lab *build_new(const struct doc *doc, const struct lab *running, bool for_review,
			     struct error *err)
{
	struct lab *lab = xcalloc(1, sizeof(*lab));
	struct builder builder = { lab, running, err, { err } };
	int failed;

	lab->doc = doc_clone(doc);
	lab->for_review = for_review;
	if (running) {
		share_timeline(lab, running);
		builder.reader.old_revision = running->doc->revision;
	} else {
		lab->sharers = xcalloc(1, sizeof(*lab->sharers));
	}
	__atomic_add_fetch(lab->sharers, 1, __ATOMIC_RELAXED);
	failed = build(&builder);
	lab->warning = builder.reader.warning;
	node_release(builder.made);
	free(builder.wires);
	free(builder.node_blame);
	free(builder.port_blame);
	if (!failed)
		return lab;
	lab_free(lab);
	return NULL;
}

struct lab *lab_build_from(const struct doc *doc, const struct lab *running, struct error *err)
{
	return build_new(doc, running, running && running->for_review, err);
}

struct lab *lab_build_for_review(const struct doc *doc, struct error *err)
{
	return build_new(doc, NULL, true, err);
}

struct lab *lab_build(const struct doc *doc, struct error *err)
{
	return lab_build_from(doc, NULL, err);
}

struct lab *lab_from_text(const char *text, const char *origin, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_parse(text, strlen(text), origin, err);

	return doc ? lab_build(doc, err) : NULL;
}

struct lab *lab_load(const char *path, char *const *assignments, size_t count, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_load_named(path, err);
	struct lab *lab;

	if (!doc)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (doc_assign(doc, assignments[i], err))
			return NULL;
	lab = lab_build(doc, err);
	if (lab && lab->warning)
		notice("%s", lab->warning);
	return lab;
}

static void free_timeline(struct lab *lab)
{
	for (u32 i = 0; i < lab->workload_count; i++)
		workload_free(&lab->workloads[i]);
	for (u32 i = 0; i < lab->program_count; i++)
		lab_program_free(&lab->programs[i]);
	for (u32 i = 0; i < lab->event_count; i++)
		lab_event_free(&lab->events[i]);
	for (u32 i = 0; i < lab->expectation_count; i++) {
		free(lab->expectations[i].text);
		free(lab->expectations[i].place);
	}
	for (u32 i = 0; i < lab->own_count; i++)
		own_controller_free(&lab->own[i]);
	free(lab->own);
	free(lab->workloads);
	free(lab->programs);
	free(lab->events);
	free(lab->expectations);
	free(lab->sharers);
}

void lab_free(struct lab *lab)
{
	if (!lab)
		return;
	if (!__atomic_sub_fetch(lab->sharers, 1, __ATOMIC_ACQ_REL))
		free_timeline(lab);
	for (u32 i = 0; i < lab->route_count; i++)
		free(lab->routes[i].ports);
	free(lab->routes);
	free(lab->tenants);
	lab_attach_free(lab->attach);
	free(lab->links);
	free(lab->ports);
	free(lab->nodes);
	free(lab->nodes_by_name);
	free(lab->warning);
	free(lab->description);
	free(lab->name);
	doc_free(lab->doc);
	free(lab);
}

void lab_freep(struct lab **lab)
{
	lab_free(*lab);
}
