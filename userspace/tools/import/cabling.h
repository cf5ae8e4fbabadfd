/* SPDX-License-Identifier: MIT */
/* A fabric's nodes and cables, whichever tool's file they came from, on their way to a lab. */
#pragma once

#include "base/each.h"
#include "base/file.h"
#include "lab/document/tree.h"
#include "tools/import/draft.h"

enum role {
	ROLE_UNKNOWN,
	ROLE_HOST,
	ROLE_SWITCH,
	ROLE_LEFT_OUT
};

struct cabled_node {
	char *name;
	/* What it runs, what it is for, and its configuration; NULL unless the file says. */
	char *system, *function, *startup;
	enum role role;
	bool chosen;		       /* by the user */
	char lab_name[LAB_NAME_BYTES]; /* empty unless it is in the lab */
	struct name_list files;
	struct device device; /* without ports unless it has files */
};

struct cable_end {
	u32 node;
	char port[LAB_NAME_BYTES];	      /* empty if the file names none */
	const struct device_port *configured; /* or NULL */
};

struct cable {
	struct cable_end ends[2];
	u32 line;      /* or 0 */
	u64 speed_bps; /* or 0 */
	bool left_out;
	bool added; /* by us, from a host to a switch, in that order */
};

struct cabling {
	const struct cabling_request *request;
	struct import *import;
	struct error *err;
	char *name; /* or NULL */
	struct cabled_node *nodes;
	u32 node_count;
	json_t *node_numbers; /* by name */
	struct cable *cables;
	u32 cable_count;
	u32 loose_ends; /* links that lead to no second node */
};

/* Adds it if it is new. LAB_NONE after a refusal. */
u32 cabling_add_node(struct cabling *cabling, const char *name);
/* LAB_NONE if there is none. */
u32 cabling_find_node(const struct cabling *cabling, const char *name);
int cabling_add_cable(struct cabling *cabling, const struct cable *cable);
void cabling_name_port(struct cabling *cabling, struct cable_end *end, const char *name);
int cabling_refuse(const struct cabling *cabling, u32 line, const char *format, ...) PRINTF_LIKE(3);
/* "a, b, c and 7 more", to be freed. */
char *cabling_spell_list(const json_t *names);
/* Notes "WHAT: NAMES" and the remedy, if there are any names. */
void cabling_note_names(struct cabling *cabling, const char *what, const json_t *names,
			const char *remedy);
/* An extended regular expression, in either case. NULL matches nothing. */
bool cabling_says(const char *text, const char *pattern);

/* One of these reads the file. */
int cabling_read_containerlab(struct cabling *cabling, const struct doc_node *root);
int cabling_read_air(struct cabling *cabling, const struct doc_node *root);
int cabling_read_graphviz(struct cabling *cabling, const char *text);

/* Then these run in order. */
int cabling_assign_roles(struct cabling *cabling);
int cabling_find_configs(struct cabling *cabling);
int cabling_read_configs(struct cabling *cabling);
/* NULL after a refusal. */
json_t *cabling_draft(struct cabling *cabling);

/* Of the cables that are kept. The end at the other side is cable->ends[!side]. */
#define FOR_EACH_CABLE(cable, cabling)                                                             \
	FOR_EACH_OF(cable, (cabling)->cables, (cabling)->cable_count)                              \
		if (!cable->left_out)

static inline struct cabled_node *node_at(const struct cabling *cabling, const struct cable *cable,
					  int side)
{
	return &cabling->nodes[cable->ends[side].node];
}
