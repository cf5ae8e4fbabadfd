/* SPDX-License-Identifier: MIT */
/* What the writers of each device language share. */
#pragma once

#include "base/file.h"
#include "base/notes.h"
#include "tools/device/device.h"
#include "tools/export/export.h"

struct export
{
	const struct lab *lab;
	const struct export_request *request;
	const struct lab_node *node;
	struct name_list port_names;		  /* one for each of a switch's ports */
	bool named;				  /* the lab gave those names */
	json_t *unexpressed, *warnings, *remarks; /* as base/notes.h keeps them */
	char *undo; /* the commands that take the changes back; or NULL */
	struct error *err;
};

/* Each writes a whole device's settings, or refuses. */
int export_sonic(struct export *export, FILE *out);
int export_mlx(struct export *export, FILE *out);
int export_nccl(struct export *export, FILE *out);

#define export_cannot(export, ...) notes_add(&(export)->unexpressed, __VA_ARGS__)
/* For what may disturb traffic. */
#define export_warn(export, ...) notes_add(&(export)->warnings, __VA_ARGS__)
#define export_remark(export, ...) notes_add(&(export)->remarks, __VA_ARGS__)

/* For a curve that is about to be written. `buffer_bytes` is 0 where it is not known. */
void export_check_kmax(struct export *export, const struct class_ecn *ecn, u64 buffer_bytes);

/* Whether the lab's switches, or its links, have a key of that name anywhere. */
bool export_mentions(const struct export *export, const char *key);
/* Puts back what the device has wherever the lab says nothing, and its traffic needs nothing. */
void export_leave_port(struct export *export, struct port_settings *want,
		       const struct port_settings *have);
void export_leave_switch(struct export *export, struct switch_settings *want,
			 const struct switch_settings *have);

/* `port` counts from 0 within the node. */
static inline const struct port_settings *export_port(const struct export *export, u32 port)
{
	return &export->lab->ports[export->node->first_port + port].settings;
}

static inline const struct lab_link *export_link(const struct export *export, u32 port)
{
	return lab_port_link(export->lab, export->node->first_port + port);
}

/* The nearest whole number of units, within bounds. */
u64 nearest(u64 value, u64 unit, u64 least, u64 most);
int nearest_exponent(double alpha, int least, int most);
/* From 1 up. */
u32 nearest_percent(double share);

/* Each rounds to what devices take, and names the change if there is one. */
u64 export_cable_m(struct export *export, u32 port);
u32 export_pmax_percent(struct export *export, const struct class_ecn *ecn);
int export_alpha_exponent(struct export *export, double alpha, int least, int most);
u64 export_whole(struct export *export, const char *key, u64 value, u64 unit, const char *unit_name,
		 u64 least, u64 most);
/* Shares that add up to 100 over the weighted classes among `counted`, and are 0 for the others. */
void export_percents(struct export *export, const struct port_settings *port, u8 counted,
		     u32 percents[PRIORITIES]);
