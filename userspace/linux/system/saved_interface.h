/* SPDX-License-Identifier: MIT */
/*
 * The user's interfaces that a lab is attached to. What is about to be done to each is written into
 * the lab's directory first, so that it can be undone whatever becomes of the agent.
 */
#pragma once

#include "base/error.h"
#include "linux/system/netdev.h"

/* Our tc filter comes before any other, and has this handle on every interface. */
#define RELAY_FILTER_PRIORITY 1
#define RELAY_FILTER_HANDLE 0x726f6365

struct saved_interface {
	u32 ifindex;
	char relay[16];
	/* Only this filter, and an XDP program that uses this map, are ever removed. */
	u32 tc_program_id, xdp_map_id;
	bool was_up, had_qdisc;
	bool stripped_tags; /* and no longer does */
};

/* Records the interfaces, which are of the present network namespace. */
int saved_interfaces_write(const char *directory, const struct saved_interface *all_saved,
			   u32 count, struct error *err);
/* A descriptor of the namespace of a lab's attached interfaces, or -1 if there is none by now. */
int saved_interfaces_namespace(const char *directory);
/* Puts every interface that still exists back as it was. */
int saved_interfaces_restore(const char *directory, struct error *err);

/* The program of the filter that some lab has on an interface, or 0. */
u32 relay_filter_program_id(u32 ifindex);
