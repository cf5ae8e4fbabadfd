/* SPDX-License-Identifier: MIT */
/*
 * Changing a switch's configuration until it reads as the lab's. A dialect only adds commands. They
 * are then read back on top of the configuration, by the importer, which is how later steps see
 * them, and how the result and its undoing are checked.
 */
#pragma once

#include "tools/device/fields.h"
#include "tools/export/target.h"
#include "tools/import/config.h"

struct edit {
	struct export *export;
	const struct dialect *dialect;
	bool against; /* otherwise the configuration starts empty */
	struct import_source files[CONFIG_MAX_FILES];
	struct device_request request;
	struct import notes;
	struct config config;
	/* The last three have the same ports. `before` includes the recipe. */
	struct device lab, before, present, wanted;
	json_t *commands, *undo; /* sets of lines, in order; the second is applied backwards */
	json_t *made;		 /* the paths of new profiles, whose removal undoes all within */
	char *text;		 /* of the commands, as `config` has them */
	u32 names_made;
	bool failed;
};

struct dialect {
	const char *vendor;
	const char *set, *unset; /* the verbs, where statements are paths */
	/* Adds the vendor's own design for RoCE, if the configuration needs it. May be NULL. */
	void (*recipe)(struct edit *edit);
	void (*write)(struct edit *edit);
	/* `lines` is an array, and may be empty. */
	void (*print)(json_t *lines, FILE *out);
	/* NULL unless the undoing is in another language, which the importer cannot read. */
	void (*print_undo)(json_t *lines, FILE *out);
};

extern const struct dialect sonic_dialect, nvue_dialect, junos_dialect, eos_dialect;

int edit_device(struct export *export, const struct dialect *dialect, FILE *out);
/* Brings `config` and `present` up to date with the commands. False after a fault. */
bool edit_reload(struct edit *edit);
void edit_refuse(struct edit *edit, const char *format, ...) PRINTF_LIKE(2);

#define BALANCING_WARNING                                                                          \
	"to change the mode of load balancing moves flows to other paths, and so reorders packets"

#define FOR_PORTS(edit, have, want)                                                                \
	for (const struct device_port *have = (edit)->present.ports, *want = (edit)->wanted.ports; \
	     !(edit)->failed && have < (edit)->present.ports + (edit)->present.port_count;         \
	     have++, want++)

/* Adds a command in place of `replaced`, if that is among them. Any of the three may be NULL. */
void edit_command(struct edit *edit, const char *command, const char *replaced, const char *undo);

/* For dialects of paths. Each adds nothing if the configuration is already so. */
void edit_set(struct edit *edit, const char *value, const char *format, ...) PRINTF_LIKE(3);
void edit_set_number(struct edit *edit, u64 value, const char *format, ...) PRINTF_LIKE(3);
/* A statement without a value, or a member of a list. */
void edit_add(struct edit *edit, const char *format, ...) PRINTF_LIKE(2);
void edit_unset(struct edit *edit, const char *format, ...) PRINTF_LIKE(2);
/* Starts a new profile at the path, as a copy of `from`, which may be NULL. */
void edit_copy(struct edit *edit, struct statement *from, const char *format, ...) PRINTF_LIKE(3);

/* One port's, or one of its classes', use of a profile. */
struct profile_user {
	u32 index, priority, queue;
	const struct device_port *before, *have, *want;
	const struct class_settings *had, *wanted; /* the class, in `have` and in `want` */
	const char *kind, *name;
};

/* Named settings that several ports or classes share. */
struct profile_kind {
	const char *name;
	u32 topics;
	bool by_class;
	/* The user's profile: "" for none yet, and NULL if it can have none. */
	const char *(*find)(struct edit *edit, const struct profile_user *user);
	/* Gives the user a copy of its profile under a new name. NULL if that is never safe. */
	void (*bind)(struct edit *edit, const struct profile_user *user, const char *name);
	/* May be NULL. */
	void (*write)(struct edit *edit, const struct profile_user *user);
};

/* Changes each profile in place, after moving to copies the users that want something else. */
void edit_profiles(struct edit *edit, const struct profile_kind *kind);
/* The longest cable that a user of the profile wants, if any wants another than it has; or 0. */
u64 edit_cable_m(struct edit *edit, const struct profile_kind *kind,
		 const struct profile_user *user);
/* Turns the wanted weights into percentages, where they change and are not already. */
void edit_fit_weights(struct edit *edit);
