/* SPDX-License-Identifier: MIT */
/*
 * One real switch, in no vendor's words. A reader fills it from a configuration, and a writer
 * changes a configuration until it reads as another. Settings are the lab's own structs.
 */
#pragma once

#include "lab/keys/spec.h"
#include "lab/lab.h"

#define PS_PER_CABLE_M 5000
#define BPS_PER_MBPS 1000000
#define DEFAULT_RESERVE_BYTES 4096
/* A NIC's timeout is this times a power of two. */
#define TIMEOUT_UNIT_PS 4096000ULL
/* As the NIC vendors' guides have them. */
#define USUAL_ROCE_DSCP 26
#define USUAL_ROCE_PRIORITY 3
#define USUAL_CNP_DSCP 48
#define USUAL_CNP_PRIORITY 6

struct device_port {
	char name[LAB_NAME_BYTES];
	u64 speed_bps, cable_m, mtu_bytes; /* the MTU is 0 where it is not known */
	bool uplink;			   /* it is known to face a switch */
	/* A lossless class has the number that its pauses carry, which need not be its queue's. */
	u8 queue_of[PRIORITIES];
	/* As read, a lossless class's headroom and xon_offset may be DERIVED. */
	struct port_settings settings;
};

struct device {
	char name[LAB_NAME_BYTES]; /* its hostname, or empty */
	struct switch_settings sw; /* a size or pool of 0 is automatic */
	struct device_port *ports;
	u32 port_count;
	char *tables;		    /* SONiC's, for the lab's `device_tables`; or NULL */
	struct port_settings blank; /* a new port's: a lab's defaults, with no PFC and no marking */
};

/* A switch with a lab's defaults, and no ports. */
void device_init(struct device *device);
/* `names` has one for each of the node's ports. */
void device_of_lab(struct device *device, const struct lab *lab, const struct lab_node *node,
		   char *const *names);
void device_copy(struct device *to, const struct device *from);
void device_free(struct device *device);

struct device_port *device_add_port(struct device *device, const char *name);
/* NULL if there is none, or no device. */
struct device_port *device_find_port(const struct device *device, const char *name);
void device_sort_ports(struct device *device);
/* The first of the largest set of ports that are alike. */
const struct device_port *
device_usual_port(const struct device *device,
		  bool (*alike)(const struct device_port *, const struct device_port *), u32 *most);
bool device_same_link(const struct device_port *a, const struct device_port *b);
bool device_same_port(const struct device_port *a, const struct device_port *b);

/* Gives the class PFC, with a lab's default limits. */
void device_make_lossless(struct class_settings *class, double alpha);
/* Exchanges two priorities' numbers, so that `queue` has `priority`. */
void device_renumber(struct device_port *port, u32 queue, u32 priority);
u32 device_priority_of(const struct device_port *port, u32 queue);
/* A bit for each priority that the port's maps send anything to. */
u8 device_fed_priorities(const struct port_settings *port);
