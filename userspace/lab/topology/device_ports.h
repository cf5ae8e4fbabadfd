/* SPDX-License-Identifier: MIT */
/* The names that a real switch has for a lab switch's ports: the lab's `device_ports`. */
#pragma once

#include "base/file.h"
#include "lab/lab.h"

/* True only of names that are safe in a shell, a device's CLI and a CONFIG_DB key. */
bool is_device_port_name(const char *name);
/* Adds its links' own names, or else the lab's for `target`, to an empty list. */
int lab_node_device_ports(const struct lab *lab, const struct lab_node *node, const char *target,
			  struct name_list *names, struct error *err);

/* Gives a port its a_port or b_port, which may be NULL. */
int lab_name_port(struct lab *lab, u32 port, const struct doc_node *name, struct error *err);
/* LAB_NONE if the node has no port of that name. */
u32 lab_find_device_port(const struct lab *lab, u32 node, const char *name);
