/* SPDX-License-Identifier: MIT */
/*
 * A lab's real hosts. Each has an interface in the fabric namespace, a veth or a tap, where its NIC
 * receives and transmits. runtime_remove() removes everything that is made here.
 */
#pragma once

#include <signal.h>

#include "lab/topology/interfaces.h"
#include "linux/system/runtime.h"

struct hosts;

/*
 * Makes the namespaces and interfaces. Call it for every lab, so that `exec` can tell a built-in
 * host from an unknown one. `runtime` must outlive the result; `lab` need not.
 */
struct hosts *hosts_create(const struct lab *lab, struct runtime *runtime, struct error *err);
/* Starts the guests, and waits until all take commands or `*interrupted` (may be NULL) is set. */
int hosts_boot(struct hosts *hosts, const struct lab *lab, const volatile sig_atomic_t *interrupted,
	       struct error *err);
/* Finds the hosts that another process made. */
struct hosts *hosts_open(struct runtime *runtime, struct error *err);
/* Forgets the handle. The guests of a transient lab end with it. */
void hosts_freep(struct hosts **hosts);

/* Fails, naming the host, if a guest has died. One system call for each guest. */
int hosts_check(struct hosts *hosts, struct error *err);
/* The lab's own, or else one at which this machine lets every real host fill its link. */
double hosts_dilation(const struct hosts *hosts, const struct lab *lab);

bool hosts_is_guest(struct hosts *hosts, const char *name);
/* Runs a command on a host or a switch in place of this process, or else gives its exit status. */
int hosts_exec(struct hosts *hosts, const char *name, char *const *argv, struct error *err);
