/* SPDX-License-Identifier: MIT */
/* The steps from a doc to a lab, and what they share. */
#pragma once

#include "lab/keys/spec.h"
#include "lab/lab.h"
#include "lab/limits.h"

struct builder {
	struct lab *lab;
	const struct lab *running; /* the lab that this one changes, or NULL */
	struct error *err;
	struct reader reader;
	struct lab_spec spec;
	struct topology_spec topology;
	/* For each link, where an explicit topology lists it. */
	const struct doc_node **wires;
	/* For each node and each port, the setting to name if its buffer cannot work. */
	const struct doc_node **node_blame, **port_blame;
	u64 selected;
	struct doc_node *made; /* a list that holds what settings point to and the doc lacks */
};

/* With `running`, takes its traffic and events in place of reading them. Prints nothing. */
struct lab *lab_build_from(const struct doc *doc, const struct lab *running, struct error *err);
/* Moves `switch.`, `nic.` and `link.` keys to the node's own block. The caller frees the result. */
char *assignment_for_node(const struct lab *lab, const char *assignment, const char *node,
			  struct error *err);

/* In the order in which they run. */
int build_gpu(struct builder *builder);
int build_topology(struct builder *builder);
int build_links(struct builder *builder);
int build_host_kinds(struct builder *builder);
int build_attachments(struct builder *builder);
int build_switches(struct builder *builder);
int build_nics(struct builder *builder);
int build_controllers(struct builder *builder);
int build_tenants(struct builder *builder);
int build_sflow(struct builder *builder);
int build_buffers(struct builder *builder);
int build_routes(struct builder *builder);
int check_attachments(struct builder *builder);
int build_frr(struct builder *builder);
int build_programs(struct builder *builder);
int build_workloads(struct builder *builder);
int build_events(struct builder *builder);
/* Leaves a warning if a key was written that nothing in the built lab reads. */
void warn_of_no_effect(struct builder *builder);

/* Puts the timing of a GPU's host beneath what the lab says of its NICs. */
void start_from_gpu_host(const struct lab *lab, struct nic_spec *spec);
/* Sets which controller a NIC runs, and the defaults that follow from that. */
int resolve_controller(struct builder *builder, u32 host, const struct nic_spec *spec);

void lab_event_free(struct lab_event *event);

/* A place for a message: the setting that was written last, or the topology if none was. */
#define BLAME(builder, ...) blame(builder, (const struct setting *const[]){ __VA_ARGS__, NULL })
const struct doc_node *blame(const struct builder *builder, const struct setting *const *settings);

/* The entries of a list or map that may be absent. */
static inline u32 entry_count(const struct setting *setting)
{
	return setting->at ? setting->at->count : 0;
}

u64 port_response_ps(const struct lab *lab, u32 port, const struct setting *response_time);
