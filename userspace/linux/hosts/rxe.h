/* SPDX-License-Identifier: MIT */
/* Soft-RoCE devices of the kernel that this process runs on. */
#pragma once

#include <stdbool.h>

#include <rocelab/types.h>

#include "base/error.h"

/* rxe lists the default GID first, then the interface's IPv4 address. */
#define RXE_IPV4_GID_INDEX "1"
/* A QP's timeout is 4.096 us times 2 to the power of its code. */
#define MAX_TIMEOUT_CODE 31

/* The device goes when its interface does. NULL is the present namespace. */
int rxe_add(const char *namespace_name, const char *device, const char *interface,
	    struct error *err);
/* The traffic class of connections that rdma_cm makes. Linux has no default for any others. */
int rxe_set_default_tos(const char *device, u8 tos, struct error *err);
/* Adds what libraries need to use rxe in that class, and keeps what the user has set. */
void rxe_set_environment(u8 tos);
/* Tries one in a namespace that lasts only as long as the probe. Fails with the reason. */
int rxe_probe_namespaces(struct error *err);
/* In a private mount namespace, leaves verbs programs no other device to pick. */
int rxe_hide_others(const char *device, struct error *err);
