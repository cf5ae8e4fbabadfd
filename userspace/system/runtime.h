/* SPDX-License-Identifier: MIT */
/*
 * A lab's footprint on the machine: one directory, and the namespaces, mounts and processes listed
 * in it. Each is written down before it is made, so that a crash leaves nothing unaccounted for.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct runtime;

enum runtime_life {
	/* Belongs to this process. It takes a numbered name if its own is in use. */
	RUNTIME_TRANSIENT,
	/* Stays until `down`, with or without an agent. A name in use is refused. */
	RUNTIME_PERSISTENT,
};

/* Sweeps up after dead transient labs, then makes the directory and the fabric namespace. */
struct runtime *runtime_create(const char *lab_name, enum runtime_life life, struct error *err);
/* Finds an existing lab. With NULL there must be exactly one. */
struct runtime *runtime_open(const char *name, struct error *err);
/* Forgets the handle and leaves the lab. */
void runtime_close(struct runtime *runtime);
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

/* Runs lines of `ip -batch` in a namespace. */
int namespace_ip(const char *name, const char *script, struct error *err);
/* Moves this thread into a namespace, and gives a descriptor for namespace_leave(). */
int namespace_enter(const char *name, struct error *err);
void namespace_leave(int *previous);
