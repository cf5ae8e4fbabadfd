// SPDX-License-Identifier: MIT
/* From an entry of `traffic` to a workload. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "lab/resolve/after.h"
#include "lab/resolve/files.h"
#include "lab/resolve/infiniband.h"
#include "lab/resolve/sizes.h"
#include "lab/resolve/step.h"
#include "lab/topology/select.h"

/* One entry on its way to a workload. All but the first three members serve many entries. */
struct entry {
	const struct doc_node *map;
	struct traffic_spec spec;
	struct workload *workload;

	const struct lab *lab;
	struct reader *reader;
	struct error *err;
	struct traffic_spec defaults;
	u32 *island; /* for each node, a node that stands for all that it can reach */
	u8 *marks;   /* for each host; all zero between uses */
	u64 flows;
};

#define REFUSE(entry, at, format, ...)                                                             \
	node_refuse((at) ? (at) : (entry)->map, (entry)->err, "%.60s: " format,                    \
		    (entry)->workload->name, ##__VA_ARGS__)

static u32 island_of(u32 *island, u32 node)
{
	while (island[node] != node)
		node = island[node] = island[island[node]];
	return node;
}

static struct entry entry_start(const struct lab *lab, struct reader *reader)
{
	struct entry entry = { .lab = lab, .reader = reader, .err = reader->err };

	keys_set_defaults(traffic_keys, &entry.defaults);
	entry.marks = xcalloc(lab->host_count, sizeof(*entry.marks));
	entry.island = xcalloc(lab->node_count, sizeof(*entry.island));
	for (u32 i = 0; i < lab->node_count; i++)
		entry.island[i] = i;
	for (u32 i = 0; i < lab->port_count; i++) {
		u32 own = island_of(entry.island, lab->ports[i].node);

		entry.island[own] = island_of(entry.island, lab_peer_node(lab, i));
	}
	return entry;
}

static void entry_finish(struct entry *entry)
{
	free(entry->island);
	free(entry->marks);
}

/* Gives a host that was marked that way already, or LAB_NONE. */
static u32 mark_hosts(struct entry *entry, const struct host_set *set, bool mark)
{
	u32 repeated = LAB_NONE;

	for (u32 i = 0; i < set->count; i++) {
		if (entry->marks[set->nodes[i]] == mark)
			repeated = set->nodes[i];
		entry->marks[set->nodes[i]] = mark;
	}
	return repeated;
}

/* `names`, or else `hosts`, or else all but storage hosts. */
static int read_hosts(struct entry *entry, const struct setting *names, struct host_set *set)
{
	struct selection hosts = { 0 };
	u32 twice;
	int failed;

	if (!names->at)
		names = &entry->spec.hosts;
	failed = names->at ? select_each(entry->lab, names->at, select_host, &hosts, entry->err)
			   : select_host(entry->lab, entry->lab->nodes->gpu ? "gpus" : "all",
					 &hosts, entry->err);
	*set = (struct host_set){ hosts.items, hosts.count };
	if (failed)
		return REFUSE(entry, names->at, "%s: %s", names->key->name, entry->err->text);
	twice = mark_hosts(entry, set, true);
	mark_hosts(entry, set, false);
	if (twice != LAB_NONE)
		return REFUSE(entry, names->at, "%s is named twice", entry->lab->nodes[twice].name);
	return 0;
}

/* Takes out of `set` the hosts of `others`, or only counts them. */
static u32 common_hosts(struct entry *entry, struct host_set *set, const struct host_set *others,
			bool take_out)
{
	u32 kept = 0, count = set->count;

	mark_hosts(entry, others, true);
	for (u32 i = 0; i < count; i++) {
		if (entry->marks[set->nodes[i]])
			continue;
		if (take_out)
			set->nodes[kept] = set->nodes[i];
		kept++;
	}
	mark_hosts(entry, others, false);
	if (take_out)
		set->count = kept;
	return count - kept;
}

/* Poisson flows come and go, so each sender counts once. */
static u64 count_pairs(struct entry *entry)
{
	struct workload *workload = entry->workload;
	u64 senders = workload->from.count;
	u64 mesh = senders * workload->to.count -
		   common_hosts(entry, &workload->from, &workload->to, false);

	if (workload->kind == WORKLOAD_PAIRS || (workload->kind == WORKLOAD_COLLECTIVE &&
						 workload->collective == COLLECTIVE_ALL_TO_ALL))
		return mesh;
	return mesh ? senders : 0;
}

static u32 most_links(const struct lab *lab, const struct host_set *hosts)
{
	u32 most = 1;

	for (u32 i = 0; i < hosts->count; i++)
		most = max_u64(most, lab_host_links(lab, hosts->nodes[i]));
	return most;
}

static int read_ends(struct entry *entry, u32 scope)
{
	const struct traffic_spec *spec = &entry->spec;
	struct workload *workload = entry->workload;
	u64 pairs;

	if (spec->hosts.at && spec->from.at && spec->to.at)
		return REFUSE(entry, spec->hosts.at, "'hosts' has no use beside 'from' and 'to'");
	if (read_hosts(entry, &spec->from, &workload->from) ||
	    read_hosts(entry, &spec->to, &workload->to))
		return -1;
	if (scope == SCOPE_INCAST && !spec->from.at)
		common_hosts(entry, &workload->from, &workload->to, true);
	pairs = count_pairs(entry);
	if (!pairs)
		return REFUSE(entry, entry->map, "it needs two hosts, as none sends to itself");
	if (scope == SCOPE_POISSON && workload->to.count == 1 &&
	    common_hosts(entry, &workload->from, &workload->to, !spec->from.at) && spec->from.at)
		return REFUSE(entry, spec->from.at, "%s has only itself to send to",
			      entry->lab->nodes[workload->to.nodes[0]].name);
	if (scope == SCOPE_SHIFT && workload->shift_by % workload->from.count == 0)
		return REFUSE(entry, spec->by.at,
			      "a shift by %u among %u hosts sends each to itself",
			      workload->shift_by, workload->from.count);
	if (scope == SCOPE_COLLECTIVE && !spec->qps.at)
		workload->qps = most_links(entry->lab, &workload->from);
	entry->flows += pairs * workload->qps;
	if (entry->flows > LAB_MAX_FLOWS)
		return REFUSE(entry, entry->map, "this makes %llu flows, and the limit is %u",
			      entry->flows, LAB_MAX_FLOWS);
	return 0;
}

/* A real host's NIC takes what built-in hosts send at it, but sends only what its host does. */
static bool ends_in_nic(const struct entry *entry, const struct host_set *set)
{
	const struct workload *workload = entry->workload;

	return set == &workload->to &&
	       entry->lab->nodes[workload->from.nodes[0]].host_kind == HOST_BUILTIN &&
	       workload->operation != OPERATION_READ;
}

static int check_hosts(struct entry *entry, const struct host_set *set)
{
	u32 first = entry->workload->from.nodes[0];
	const struct lab_node *nodes = entry->lab->nodes;

	for (u32 i = 0; i < set->count; i++) {
		const struct lab_node *host = &nodes[set->nodes[i]];

		if (host->host_kind == HOST_ATTACHED)
			return REFUSE(
				entry, entry->map,
				"%s stands for an attached interface; traffic needs builtin or "
				"soft-roce hosts",
				host->name);
		if (host->host_kind == HOST_LINUX && !ends_in_nic(entry, set))
			return REFUSE(
				entry, entry->map,
				"%s is a linux host, which runs programs, and of traffic takes "
				"only the writes, sends and udp of builtin hosts",
				host->name);
		if (host->host_kind != nodes[first].host_kind && !ends_in_nic(entry, set))
			return REFUSE(
				entry, entry->map,
				"%s is a %s host and %s a %s host; an entry stays within one kind, "
				"unless builtin hosts write or send to real ones",
				nodes[first].name, host_kind_name(nodes[first].host_kind),
				host->name, host_kind_name(host->host_kind));
		if (island_of(entry->island, set->nodes[i]) != island_of(entry->island, first))
			return REFUSE(entry, entry->map, "no path joins %s and %s",
				      nodes[first].name, host->name);
	}
	return 0;
}

static const u8 *dscp_map_of(const struct lab *lab, u32 host)
{
	return lab->ports[lab_host_port(lab, host, 0)].settings.dscp_to_priority;
}

/* The first sender whose port does not put `dscp` in `priority`, or LAB_NONE. */
static u32 find_dissenter(const struct entry *entry, u32 dscp, u32 priority)
{
	const struct host_set *from = &entry->workload->from;

	for (u32 i = 0; i < from->count; i++)
		if (dscp_map_of(entry->lab, from->nodes[i])[dscp] != priority)
			return from->nodes[i];
	return LAB_NONE;
}

static int choose_class(struct entry *entry)
{
	static const u8 customary[PRIORITIES] = { [3] = 26, [6] = 48 };
	const struct traffic_spec *spec = &entry->spec;
	struct workload *workload = entry->workload;
	u32 dissenter;

	if (entry->lab->is_infiniband)
		return infiniband_choose_class(entry->lab, spec, workload, entry->err);
	if (spec->sl.at)
		return REFUSE(entry, spec->sl.at,
			      "'sl' belongs to InfiniBand; use 'priority' or 'dscp'");
	if (!spec->dscp.at) {
		workload->dscp = customary[workload->priority];
		for (u32 next = 0;
		     find_dissenter(entry, workload->dscp, workload->priority) != LAB_NONE;
		     workload->dscp = next++)
			if (next == DSCP_VALUES)
				return REFUSE(entry, spec->priority.at,
					      "no DSCP maps to priority %u at every sender; change "
					      "priority or dscp_map",
					      workload->priority);
		return 0;
	}
	if (!spec->priority.at)
		workload->priority =
			dscp_map_of(entry->lab, workload->from.nodes[0])[workload->dscp];
	dissenter = find_dissenter(entry, workload->dscp, workload->priority);
	if (dissenter == LAB_NONE)
		return 0;
	return REFUSE(entry, spec->dscp.at,
		      "%s maps DSCP %u to priority %u, not %u; change one, or dscp_map",
		      entry->lab->nodes[dissenter].name, workload->dscp,
		      dscp_map_of(entry->lab, dissenter)[workload->dscp], workload->priority);
}

/* Headers are known by their DSCP, so data that has it could only be dropped. */
static int check_trimmable(struct entry *entry)
{
	const struct lab *lab = entry->lab;
	const struct workload *workload = entry->workload;

	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		const struct trim_settings *trim = &lab->nodes[node].sw.trim;

		if (trim->enabled && trim->dscp == workload->dscp &&
		    workload->transport == TRANSPORT_RC)
			return REFUSE(
				entry, entry->spec.dscp.at ?: entry->spec.priority.at,
				"this traffic has DSCP %u, which %s gives to trimmed headers; "
				"change it, or switch.trim.dscp",
				workload->dscp, lab->nodes[node].name);
	}
	return 0;
}

static int check_amount(struct entry *entry, u32 scope)
{
	const struct traffic_spec *spec = &entry->spec;
	const struct setting *span = spec->during.at ? &spec->during : &spec->duration;
	const struct setting *other = scope == SCOPE_POISSON ? &spec->sizes : span;
	const struct setting *spacing = spec->every.at ? &spec->every : &spec->gap;

	if (!(scope & STEPS) && !spec->size.at == !other->at)
		return REFUSE(entry, other->at, "give exactly one of 'size' and '%s'",
			      scope == SCOPE_POISSON ? "sizes"
			      : spec->during.at	     ? "during"
						     : "duration");
	if (spec->during.at && spec->duration.at)
		return REFUSE(entry, span->at,
			      "'duration' and 'during' are alternatives; keep one");
	if (spec->max_size.at && spec->max_size.n < spec->size.n)
		return REFUSE(entry, spec->max_size.at,
			      "'max_size' is below 'size', where it starts");
	if (spec->every.at && spec->gap.at)
		return REFUSE(entry, spec->gap.at, "'every' and 'gap' are alternatives; keep one");
	if (spacing->at && !spec->repeat.at)
		return REFUSE(entry, spacing->at, "'%s' needs 'repeat'", spacing->key->name);
	if (spec->repeat.at && !spec->size.at)
		return REFUSE(entry, spec->repeat.at, "'repeat' needs the 'size' of each burst");
	if (spacing->n > LAB_MAX_TIME_PS / spec->repeat.n)
		return REFUSE(entry, spacing->at, "repeat x %s is longer than the limit of %s",
			      spacing->key->name, spell_time(LAB_MAX_TIME_PS).text);
	if (spec->transport.n == TRANSPORT_UDP && scope != SCOPE_POISSON && span->at &&
	    !spec->rate.at)
		return REFUSE(entry, spec->transport.at, "a udp stream needs a 'rate'");
	if (spec->mtu.n > entry->lab->mtu_bytes || spec->mtu.n % 4)
		return REFUSE(entry, spec->mtu.at,
			      "mtu must be a multiple of 4, and at most the lab's %u",
			      entry->lab->mtu_bytes);
	return spec->sizes.at ? sizes_read(spec->sizes.at, entry->workload, entry->err) : 0;
}

static bool is_relayed(const struct lab *lab, const struct workload *workload)
{
	for (u32 i = 0; lab->cross_rail_by_scale_up && i < workload->from.count; i++)
		for (u32 j = 0; j < workload->to.count; j++)
			if (lab_needs_relay(lab, workload->from.nodes[i], workload->to.nodes[j]))
				return true;
	return false;
}

static int check_operation(struct entry *entry)
{
	const struct workload *workload = entry->workload;
	const struct doc_node *at = entry->spec.operation.at;
	const struct lab *lab = entry->lab;

	if (at && workload->transport == TRANSPORT_UDP)
		return REFUSE(entry, at, "udp has no 'operation'; leave one of the two out");
	if ((entry->spec.window.at || entry->spec.base_rtt.at) &&
	    (workload->transport == TRANSPORT_UDP || workload->operation == OPERATION_READ))
		return REFUSE(entry, entry->spec.window.at ?: entry->spec.base_rtt.at,
			      "'window' and 'base_rtt' are for writes and sends, which get ACKs");
	if (workload->operation != OPERATION_READ)
		return 0;
	for (u32 i = 0; i < workload->to.count; i++)
		if (lab->nodes[workload->to.nodes[i]].nic.tolerate_reordering)
			return REFUSE(
				entry, at,
				"%s has reordering: tolerate, which is not modelled for reads; "
				"give it go-back-n, or use write",
				lab->nodes[workload->to.nodes[i]].name);
	if (is_relayed(lab, workload))
		return REFUSE(
			entry, at,
			"a read cannot be relayed across rails; keep its hosts on one rail, or "
			"set topology.cross_rail to spine");
	return 0;
}

static int read_during(struct entry *entry)
{
	const struct doc_node *name = entry->spec.during.at;
	u32 number;

	if (!name)
		return 0;
	number = lab_find_program(entry->lab, name->text, entry->err);
	if (number == LAB_NONE)
		return REFUSE(entry, name, "during: %s", entry->err->text);
	if (entry->lab->programs[number].background)
		return REFUSE(entry, name,
			      "during: %s is in the background, so the run would never end; name "
			      "another program",
			      name->text);
	entry->workload->during = entry->lab->programs[number].name;
	return 0;
}

static void copy_settings(struct entry *entry, u32 scope)
{
	const struct traffic_spec *spec = &entry->spec;
	struct workload *workload = entry->workload;

	workload->kind = scope == SCOPE_SHIFT	      ? WORKLOAD_SHIFT
			 : scope == SCOPE_PERMUTATION ? WORKLOAD_PERMUTATION
			 : scope == SCOPE_POISSON     ? WORKLOAD_POISSON
			 : scope == SCOPE_COLLECTIVE  ? WORKLOAD_COLLECTIVE
			 : scope == SCOPE_TRAINING    ? WORKLOAD_TRAINING
			 : scope == SCOPE_TRACE	      ? WORKLOAD_TRACE
						      : WORKLOAD_PAIRS;
	keys_keep(traffic_keys, spec, workload);
	if (scope != SCOPE_SHIFT)
		workload->shift_by = 0;
	if (!spec->mtu.at)
		workload->mtu_bytes = entry->lab->mtu_bytes;
}

/* `kind` is what messages call it. */
static u32 scope_of(const struct traffic_spec *spec, const char **kind)
{
	if (spec->training.enabled.at || spec->trace.at) {
		*kind = spec->trace.at ? "a trace" : "a training step";
		return spec->trace.at ? SCOPE_TRACE : SCOPE_TRAINING;
	}
	if (spec->collective.at) {
		*kind = "a collective";
		return SCOPE_COLLECTIVE;
	}
	*kind = spec->pattern.at ? word_for(pattern_words, spec->pattern.n)
				 : "plain flows, which have no pattern";
	return spec->pattern.at ? spec->pattern.n : SCOPE_PLAIN;
}

static int read_entry(struct entry *entry, const struct doc_node *map, u32 index,
		      struct workload *workload)
{
	struct traffic_spec *spec = &entry->spec;
	const char *kind;
	char path[24];
	u32 scope;

	entry->map = map;
	entry->workload = workload;
	*spec = entry->defaults;
	snprintf(path, sizeof(path), "traffic.%u", index);
	if (keys_read(entry->reader, traffic_keys, map, spec, path))
		return -1;
	workload->name = xstrdup(spec->name.at ? spec->name.at->text : path);
	workload->place = xstrdup(node_place(map).text);
	scope = scope_of(spec, &kind);
	copy_settings(entry, scope);
	after_read(spec->after.at, workload);
	if (keys_read_as(entry->reader, scope, kind, traffic_keys, map, spec, path) ||
	    check_amount(entry, scope) || read_ends(entry, scope) ||
	    (scope & STEPS && step_resolve(entry->lab, spec, workload, entry->err)) ||
	    check_hosts(entry, &workload->from) || check_hosts(entry, &workload->to) ||
	    check_operation(entry) || read_during(entry))
		return -1;
	if (entry->lab->nodes[workload->from.nodes[0]].host_kind == HOST_SOFT_ROCE &&
	    keys_read_as(entry->reader, SCOPE_SOFT_ROCE, "traffic between soft-roce hosts",
			 traffic_keys, map, spec, path))
		return -1;
	return choose_class(entry) ?: check_trimmable(entry);
}

int build_workloads(struct builder *builder)
{
	struct lab *lab = builder->lab;
	CLEANUP(entry_finish) struct entry entry = entry_start(lab, &builder->reader);
	const struct setting *list = &builder->spec.traffic;

	for (u32 i = 0; i < entry_count(list); i++)
		if (read_entry(&entry, list->at->entries[i].value, i,
			       ARRAY_APPEND(lab->workloads, lab->workload_count)))
			return -1;
	return after_check(lab, builder->err);
}

static struct doc_node *parse_entry(const char *text, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_parse(text, strlen(text), "traffic", err);

	return doc ? entry_standalone(doc->root, doc->directory, err) : NULL;
}

int lab_parse_workload(const struct lab *lab, const char *text, struct workload *workload,
		       struct error *err)
{
	struct reader reader = { .err = err };
	CLEANUP(entry_finish) struct entry entry = entry_start(lab, &reader);
	CLEANUP(node_releasep) struct doc_node *map = parse_entry(text, err);

	*workload = (struct workload){ 0 };
	if (map && !read_entry(&entry, map, lab->workload_count, workload))
		return 0;
	workload_free(workload);
	return -1;
}

char *workload_standalone(const char *text, struct error *err)
{
	CLEANUP(node_releasep) struct doc_node *map = parse_entry(text, err);

	return map ? node_spell(map) : NULL;
}

const char *collective_name(enum collective_kind kind)
{
	return word_for(collective_words, kind) ?: "send";
}

void workload_free(struct workload *workload)
{
	free(workload->name);
	free(workload->place);
	free(workload->from.nodes);
	free(workload->to.nodes);
	free(workload->sizes);
	free(workload->trace);
	for (u32 i = 0; i < workload->after_count; i++)
		free(workload->after[i]);
	free(workload->after);
	*workload = (struct workload){ 0 };
}
