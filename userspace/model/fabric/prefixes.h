/* SPDX-License-Identifier: MIT */
/* The destinations that a lab's switches have routes to. */
#pragma once

#include "model/fabric/routing.h"

struct prefix_roles {
	u32 *host_of; /* by prefix, to be freed: the host whose subnet holds it, or LAB_NONE */
	u32 first_loopback; /* a prefix; 0 in a lab without routers or tenants */
};

/* Fills routing->prefixes, which must be empty. */
struct prefix_roles prefixes_list(const struct lab *lab, struct routing *routing);
