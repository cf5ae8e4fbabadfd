/* SPDX-License-Identifier: MIT */
/* What `fabric: infiniband` changes in a lab: its defaults, and the keys that it takes. */
#pragma once

#include "lab/resolve/builder.h"

/* Both put InfiniBand's defaults beneath what the lab says, and do nothing on Ethernet. */
void infiniband_start_switch(const struct builder *builder, struct switch_spec *spec);
void infiniband_start_nic(const struct lab *lab, struct nic_spec *spec);
/* Scale-up links are no part of the subnet, so the credits that they share must not slow them. */
void infiniband_fit_scale_up(const struct builder *builder, u32 node, struct switch_spec *spec);

/* Refuses the other fabric's keys, before anything finds fault with their values. */
int check_fabric_keys(struct builder *builder);
/* Comes once switches and NICs are built. */
int build_infiniband(struct builder *builder);
/* Gives a workload its service level, in place of a DSCP, and its lane as its priority. */
int infiniband_choose_class(const struct lab *lab, const struct traffic_spec *spec,
			    struct workload *workload, struct error *err);

/* Refuses the first key of a lab file that InfiniBand does not take. */
int infiniband_check_keys(const struct doc_node *root, struct error *err);
/* Takes those keys out of a lab's effective settings. */
void infiniband_drop_keys(json_t *settings);
