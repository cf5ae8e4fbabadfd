// SPDX-License-Identifier: MIT
/* The keys under `routing` that are for FRR. */
#include "lab/resolve/frr.h"

#include <string.h>

#include "base/memory.h"
#include "lab/resolve/files.h"
#include "lab/topology/select.h"

#define MAX_FILE_BYTES (1U << 20)
/* Each has a private AS number of 16 bits, and four or more daemons. */
#define MAX_BGP_SWITCHES 512

static bool looks_like_frr(const char *text)
{
	static const char *const starts[] = { "\nfrr ",	     "\nrouter ",   "\ninterface ",
					      "\nhostname ", "\nip route ", "\nipv6 route " };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strstr(text, starts[i]) || strstr(text, starts[i] + 1) == text)
			return true;
	return false;
}

/* Any other file is refused unquoted: a lab from elsewhere could name any file of root's. */
static struct doc_node *load_config(const struct doc_node *name, const char *directory,
				    struct error *err)
{
	CLEANUP(freep) char *path = path_from(directory, name->text);
	CLEANUP(freep) char *text = named_file_load(path, MAX_FILE_BYTES, err), *lines = NULL;

	if (text && !looks_like_frr(text))
		refuse(err, "%s is no frr.conf: it has no line such as 'router bgp 65001'", path);
	else if (text)
		lines = xasprintf("%s%s", text, strchr(text, '\n') ? "" : "\n");
	if (lines)
		return node_new(NODE_TEXT, lines, name->place);
	node_refuse(name, err, "config: %s", err->text);
	return NULL;
}

int frr_inline_files(struct doc *doc, struct error *err)
{
	for (u32 i = 0;; i++) {
		const struct doc_node *routing = node_get(doc->root, "routing");
		const struct doc_node *frr = node_get(routing, "frr"), *name;
		struct doc_node *made;

		if (!frr || frr->kind != NODE_MAP || i == frr->count)
			return 0;
		name = node_get(frr->entries[i].value, "config");
		if (!name || name->kind != NODE_TEXT || strchr(name->text, '\n'))
			continue;
		made = load_config(name, doc->directory, err);
		if (!made)
			return -1;
		made = node_with(frr, i, NULL,
				 node_with_key(frr->entries[i].value, "config", made));
		made = node_with_key(routing, "frr", made);
		doc_replace_root(doc, node_with_key(doc->root, "routing", made));
		if (node_check_limits(doc->root, err))
			return -1;
	}
}

static int check_whole(const struct builder *builder, const struct setting *time, u64 unit_ps,
		       const char *rule)
{
	return time->n % unit_ps ? node_refuse(time->at, builder->err, "%s", rule) : 0;
}

static int check_bgp(const struct builder *builder)
{
	const struct routing_spec *spec = &builder->spec.routing;
	const struct lab *lab = builder->lab;

	if (lab->node_count - lab->host_count > MAX_BGP_SWITCHES)
		return node_refuse(spec->protocol.at, builder->err,
				   "routing.protocol: bgp runs on at most %u switches, and this "
				   "lab has %u",
				   MAX_BGP_SWITCHES, lab->node_count - lab->host_count);
	if (lab->route_count)
		return node_refuse(builder->spec.routes.at, builder->err,
				   "routes: under bgp, every route comes from FRR; give it an 'ip "
				   "route' line in routing.frr.SWITCH.extra");
	if (check_whole(builder, &spec->hold, PS_PER_S, "routing.hold: BGP counts whole seconds"))
		return -1;
	return check_whole(builder, &spec->bfd.interval, PS_PER_MS,
			   "routing.bfd.interval: FRR counts whole milliseconds");
}

static int read_switches(struct builder *builder)
{
	CLEANUP(overrides_free) struct overrides overrides = { 0 };
	struct lab *lab = builder->lab;

	if (overrides_collect(builder, &builder->spec.routing.frr, select_switch, &overrides))
		return -1;
	for (u32 node = lab->host_count; node < lab->node_count; node++) {
		struct frr_spec spec = { 0 };

		for (const struct doc_node *map; (map = overrides_next(&overrides, node));)
			if (keys_read(&builder->reader, frr_keys, map, &spec, overrides.path))
				return -1;
		lab->nodes[node].frr_config = spec.config.at ? spec.config.at->text : NULL;
		lab->nodes[node].frr_extra = spec.extra.at ? spec.extra.at->text : NULL;
	}
	return 0;
}

int build_frr(struct builder *builder)
{
	return builder->lab->runs_bgp && check_bgp(builder) ? -1 : read_switches(builder);
}
