/* SPDX-License-Identifier: MIT */
/*
 * A lab's footprint on the machine: one directory, and the namespaces, mounts and processes listed
 * in it. Each is written down before it is made, so that a crash leaves nothing unaccounted for.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/file.h"
#include "linux/system/namespace.h"

struct runtime;

enum runtime_life {
	/* Belongs to this process. It takes a numbered name if its own is in use. */
	RUNTIME_TRANSIENT,
	/* Stays until `down`, with or without an agent. A name in use is refused. */
	RUNTIME_PERSISTENT,
	/* Likewise, but it has no namespace, and dies with this process, which holds it all. */
	RUNTIME_OFFLINE,
};

/* Sweeps up after dead labs, then makes the directory and any fabric namespace. */
struct runtime *runtime_create(const char *lab_name, enum runtime_life life, struct error *err);
/* Finds an existing lab. With NULL there must be exactly one. */
struct runtime *runtime_open(const char *name, struct error *err);
/* Forgets the handle and leaves the lab. */
void runtime_closep(struct runtime **runtime);
/* Removes everything that belongs to the lab. The handle still needs closing. */
int runtime_remove(struct runtime *runtime, struct error *err);

/* Safe in paths and namespace names, whatever the lab file called it. */
const char *runtime_name(const struct runtime *runtime);
const char *runtime_directory(const struct runtime *runtime);
/* As `ip netns` knows it. */
const char *runtime_fabric_namespace(const struct runtime *runtime);

/* Mounts the lab's own BPF file system if need be, and gives its path. */
const char *runtime_pin_directory(struct runtime *runtime, struct error *err);
/* Has runtime_remove() end this process, unless its id has passed to another by then. */
int runtime_track_process(struct runtime *runtime, int pid, struct error *err);

/*
 * Makes one more namespace, named after the fabric's and `suffix`, and gives its name, to be freed.
 * Removing the lab ends the processes in all of its namespaces, after those that are tracked.
 */
char *runtime_add_namespace(struct runtime *runtime, const char *suffix, struct error *err);
/* Whether it stays until `down`, as an offline one does too. */
bool runtime_is_persistent(const struct runtime *runtime);
bool runtime_is_offline(const struct runtime *runtime);
/* It lived in one process, which has ended. */
bool runtime_is_dead(const struct runtime *runtime);
/* A file in the lab's directory; to be freed. */
char *runtime_path(const struct runtime *runtime, const char *file);
/* Unix stream sockets in the lab's directory, however long its path. Listening replaces a file. */
int runtime_listen(const struct runtime *runtime, const char *file, struct error *err);
int runtime_connect(const struct runtime *runtime, const char *file, struct error *err);

/* The labs that exist, those of dead processes included. */
int runtime_list(struct name_list *labs, struct error *err);
/* Removes the dead labs, and gives their number. */
int runtime_sweep(struct error *err);
/* Each user sees only their own labs. This is to follow "no lab is running", and may be empty. */
const char *runtime_elsewhere_hint(void);
