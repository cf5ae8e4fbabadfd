// SPDX-License-Identifier: MIT
/* A Graphviz graph as cabling: "leaf01":"swp1" -- "spine01":"swp7", as PTM and Air have it. */
#include <graphviz/cgraph.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "lab/limits.h"
#include "tools/import/cabling.h"

#define COMPASS "^([ns][ew]?|[ewc_])$"

/* The library's handler has no context. */
static char complaint[400];

static int keep_complaint(char *text)
{
	size_t length = strlen(complaint);

	snprintf(complaint + length, sizeof(complaint) - length, "%s", text);
	return 0;
}

static void close_graph(Agraph_t **graph)
{
	if (*graph)
		agclose(*graph);
}

static const char *attribute(void *object, const char *name)
{
	return agget(object, (char *)name) ?: "";
}

/* People also quote node and port together, or give the port as a label at that end. */
static int read_end(struct cabling *cabling, Agedge_t *edge, int side, struct cable_end *end)
{
	Agnode_t *given = side ? aghead(edge) : agtail(edge);
	CLEANUP(freep) char *name = xstrdup(agnameof(given));
	CLEANUP(freep) char *port = xstrdup(attribute(edge, side ? "headport" : "tailport"));
	char *compass = strrchr(port, ':'), *own = strchr(name, ':');
	struct cabled_node *node;

	if (cabling_says(compass ? compass + 1 : port, COMPASS))
		*(compass ?: port) = '\0';
	if (own)
		*own++ = '\0';
	end->node = cabling_add_node(cabling, name);
	if (end->node == LAB_NONE)
		return -1;
	node = &cabling->nodes[end->node];
	if (!node->system) {
		node->system = xstrdup(attribute(given, "os"));
		node->function =
			xasprintf("%s %s", attribute(given, "function"), attribute(given, "role"));
	}
	cabling_name_port(cabling, end,
			  *port ? port : own ?: attribute(edge, side ? "headlabel" : "taillabel"));
	return 0;
}

/* Without ports to tell them apart, a -> b and b -> a are the two directions of one cable. */
static bool is_way_back(Agraph_t *graph, Agedge_t *edge, const struct cable *cable)
{
	return agisdirected(graph) && !*cable->ends[0].port && !*cable->ends[1].port &&
	       AGSEQ(agtail(edge)) > AGSEQ(aghead(edge)) &&
	       agedge(graph, aghead(edge), agtail(edge), NULL, 0);
}

static int read_edge(struct cabling *cabling, Agraph_t *graph, Agedge_t *edge)
{
	const char *speed = attribute(edge, "speed");
	struct cable cable = { 0 };
	struct error unused;

	if (read_end(cabling, edge, 0, &cable.ends[0]) ||
	    read_end(cabling, edge, 1, &cable.ends[1]))
		return -1;
	if (*speed && (parse_rate(speed, &cable.speed_bps, &unused) ||
		       cable.speed_bps < LAB_MIN_SPEED_BPS || cable.speed_bps > LAB_MAX_SPEED_BPS))
		return cabling_refuse(cabling, 0,
				      "%.80s -- %.80s has the speed '%.40s'; write one like 400G",
				      agnameof(agtail(edge)), agnameof(aghead(edge)), speed);
	return is_way_back(graph, edge, &cable) ? 0 : cabling_add_cable(cabling, &cable);
}

int cabling_read_graphviz(struct cabling *cabling, const char *text)
{
	CLEANUP(close_graph) Agraph_t *graph = NULL;

	*complaint = '\0';
	agseterrf(keep_complaint);
	agreseterrors();
	agreadline(1);
	graph = agmemread(text);
	if (!graph || agerrors() >= AGERR)
		return cabling_refuse(cabling, 0, "not valid Graphviz: %.*s",
				      (int)strcspn(complaint, "\n"), complaint);
	if (*complaint)
		note_assumed(cabling->import, "Graphviz says: %.*s", (int)strcspn(complaint, "\n"),
			     complaint);
	/* The library names an anonymous graph itself, with a % in front. */
	if (*agnameof(graph) != '%')
		cabling->name = xstrdup(agnameof(graph));
	for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
		for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge))
			if (read_edge(cabling, graph, edge))
				return -1;
	return 0;
}
