/* SPDX-License-Identifier: MIT */
/* A lab, checked whole and expanded: every node, port and link with its effective settings. */
#pragma once

#include <rocelab/tenants.h>

#include "base/error.h"
#include "lab/document/doc.h"
#include "lab/keys/gpu_keys.h"
#include "lab/keys/infiniband_keys.h"
#include "lab/keys/lab_keys.h"
#include "lab/keys/tenant_keys.h"
#include "lab/keys/topology_keys.h"
#include "lab/program.h"
#include "lab/settings.h"
#include "lab/workload.h"

#define LAB_FORMAT 1
#define LAB_NONE 0xffffffffU
/* Holds the 63 characters of a hostname. */
#define LAB_NAME_BYTES 64

enum topology_kind {
	TOPOLOGY_STAR,
	TOPOLOGY_LEAF_SPINE,
	TOPOLOGY_FAT_TREE,
	TOPOLOGY_RAIL,
	TOPOLOGY_EXPLICIT,
};

enum host_kind {
	HOST_BUILTIN,
	HOST_LINUX,
	HOST_SOFT_ROCE,
	HOST_ATTACHED, /* see lab/attached_hosts.h */
};

/* A fat tree's edge switches are leaves, and its aggregation switches spines. */
enum tier {
	TIER_HOST,
	TIER_LEAF,
	TIER_SPINE,
	TIER_CORE,
	TIER_SCALE_UP
};

struct lab_node {
	char name[LAB_NAME_BYTES];
	enum tier tier;
	/* A host's ports face the network, but for a GPU's last, which is scale-up. */
	u32 first_port, port_count;
	struct switch_settings sw; /* switches only */
	u32 plane; /* of a switch, from 1; 0 for scale-up, and where there is one plane */
	/* Of a switch, from `routing.frr`, or NULL. They belong to the lab's doc. */
	const char *frr_config, *frr_extra;
	bool root; /* of InfiniBand's up/down routing */
	/* Hosts only. */
	enum host_kind host_kind;
	struct nic_settings nic;
	u64 guest_memory_bytes;
	bool needs_guest;
	u32 tenant; /* of lab->tenants, plus one; 0 for none */
	/*
	 * LAB_NONE off a rail topology. GPUs that share a NIC share its rail. A storage host is a
	 * server of its own, on no rail.
	 */
	u32 server, rail;
	u32 nic_host; /* see lab_nic_host() */
	bool gpu;     /* it has a scale-up port */
};

struct lab_port {
	char name[LAB_NAME_BYTES + 8]; /* "leaf1-p3", counting from 1 */
	const char *device_name;       /* "swp3", from topology.links and in the doc; or NULL */
	u32 node, link;
	u32 peer; /* the port at the link's other end */
	struct port_settings settings;
};

struct lab_link {
	u32 ports[2];
	KEPT_MEMBERS(LINK_KEYS)
};

struct lab_prefix {
	bool ipv6;
	u8 bits;
	u8 address[16]; /* network order; IPv4 takes the first four bytes */
};

/* A route that the lab pins, in place of the computed one. `to: h3` gives one for each family. */
struct lab_route {
	u32 node;
	struct lab_prefix prefix;
	u32 *ports;
	u32 port_count;
};

/* Every event is a change of settings. They are in time order, and each is known to apply. */
struct lab_event {
	u64 at_ps;
	char **assignments; /* for lab_change() */
	u32 assignment_count;
};

struct bfd_settings {
	bool enabled;
	KEPT_MEMBERS(BFD_KEYS)
};

struct lab_tenant {
	const char *name; /* any text, in the lab's doc */
	u32 vni;
};

struct sflow_settings {
	bool enabled;
	KEPT_MEMBERS(SFLOW_KEYS)
	const char *collector; /* as written, in the lab's doc */
	struct lab_prefix address;
	u16 port;
};

struct lab {
	struct doc *doc; /* what it was built from */
	char *name;	 /* any text: escape it wherever it is written */
	char *description;
	/* Unless set, duration_ps is NEVER_PS, and dilation 0 for the agent to choose. */
	KEPT_MEMBERS(LAB_KEYS)
	KEPT_MEMBERS(ROUTING_KEYS)
	struct gpu_settings gpu;
	struct nccl_settings nccl;
	enum topology_kind topology;
	bool cross_rail_by_scale_up;
	u8 signals; /* all that its hosts' controllers need; its frames have room for no others */
	u64 round_trip_ps;   /* the idle fabric's longest at the start; 0 if none needs it */
	u32 max_frame_bytes; /* the longest frame that a port takes, without FCS */

	/* Hosts come first, in order, then switches. Each node's ports are adjacent. */
	struct lab_node *nodes;
	u32 node_count, host_count;
	struct lab_port *ports;
	u32 port_count;
	struct lab_link *links;
	u32 link_count;
	struct lab_route *routes;
	u32 route_count;
	struct lab_tenant *tenants;
	u32 tenant_count;
	struct lab_attach *attach; /* NULL if it attaches to no interface */
	struct workload *workloads;
	u32 workload_count;
	struct lab_program *programs;
	u32 program_count;
	struct lab_event *events;
	u32 event_count;
	/* The `expect:` lines, as written. */
	struct lab_expectation {
		char *text, *place;
	} *expectations;
	u32 expectation_count;
	struct own_controller *own; /* the user's, shared as the events are */
	u32 own_count;
	/* Says that a more specific setting overrides an assignment somewhere; or NULL. */
	char *warning;

	bool for_review; /* its buffers may be overcommitted, so it must not be run */
	u32 *nodes_by_name;
	/* Changed labs share their workloads, programs, events and claims. The last frees them. */
	u32 *sharers;
};

/* Builds from a copy of `doc`. */
struct lab *lab_build(const struct doc *doc, struct error *err);
/* The same from a lab file's text, which messages call `origin`. */
struct lab *lab_from_text(const char *text, const char *origin, struct error *err);
/* As lab_build(), but lets pass buffers that cannot work, so that `check` can explain them. */
struct lab *lab_build_for_review(const struct doc *doc, struct error *err);
/* Reads a file or bundled lab, applies each "KEY=VALUE", builds, and prints its warning. */
struct lab *lab_load(const char *path, char *const *assignments, size_t count, struct error *err);
void lab_free(struct lab *lab);
void lab_freep(struct lab **lab);

/*
 * The lab that results from changing a running one, which is itself left alone. With `node`, the
 * `switch.`, `nic.` and `link.` keys apply to that node, tier, range or port only. What cannot
 * change under traffic is refused. Prints the new lab's warning.
 */
struct lab *lab_change(const struct lab *lab, char *const *assignments, size_t count,
		       const char *node, struct error *err);
/* lab_change(), without printing the warning. */
struct lab *lab_change_quietly(const struct lab *lab, char *const *assignments, size_t count,
			       const char *node, struct error *err);

/* Whether a change has left every setting as it was. */
bool lab_is_unchanged(const struct lab *before, const struct lab *after);

/* Reads one entry of a `traffic` list, to start on a running lab. */
int lab_parse_workload(const struct lab *lab, const char *text, struct workload *workload,
		       struct error *err);
/* The same entry as one line, to be freed, with the points of any `sizes` file written into it. */
char *workload_standalone(const char *text, struct error *err);
/* Frees what it holds, not the struct itself. */
void workload_free(struct workload *workload);

/* Every effective setting of one node, or of all with LAB_NONE, as a lab file spells them. */
json_t *lab_effective_json(const struct lab *lab, u32 node);
/* The lab file's JSON Schema, for editors. */
json_t *lab_schema_json(void);

/* "leaf", "scale-up"; "soft-roce". */
const char *tier_name(enum tier tier);
const char *host_kind_name(enum host_kind kind);
/* As a lab file names it, "dcqcn"; and as a sentence does, "DCQCN". */
const char *controller_name(const struct lab *lab, u8 controller);
const char *controller_title(const struct lab *lab, u8 controller);

/* Each gives an index, or LAB_NONE. */
u32 lab_find_node(const struct lab *lab, const char *name);
u32 lab_find_port(const struct lab *lab, const char *name);
/* Likewise, and refuses without saying where. */
u32 lab_find_program(const struct lab *lab, const char *name, struct error *err);

/* Whether it has a program that is not in the background. */
bool lab_awaits_programs(const struct lab *lab);
bool lab_has_real_hosts(const struct lab *lab);
/* Whether its switches have a Linux of their own: with real hosts, or with a routing protocol. */
bool lab_has_routers(const struct lab *lab);
/* How many hosts use the NIC that this one does, itself included. */
u32 lab_nic_sharers(const struct lab *lab, u32 host);
/* The speed of that NIC's links to the network, together. */
u64 lab_nic_bps(const struct lab *lab, u32 host);

static inline bool lab_has_multipath(const struct lab *lab)
{
	for (u32 host = 0; host < lab->host_count; host++)
		if (lab->nodes[host].nic.multipath)
			return true;
	return false;
}

static inline bool lab_trims(const struct lab *lab)
{
	for (u32 node = lab->host_count; node < lab->node_count; node++)
		if (lab->nodes[node].sw.trim.enabled)
			return true;
	return false;
}

/* What a packet without extension headers adds to its payload on the wire. */
static inline u32 lab_wire_overhead_bytes(const struct lab *lab)
{
	return lab->is_infiniband ? INFINIBAND_WIRE_OVERHEAD_BYTES : ROCE_WIRE_OVERHEAD_BYTES;
}

static inline const struct lab_node *lab_port_node(const struct lab *lab, u32 port)
{
	return &lab->nodes[lab->ports[port].node];
}

/* The lab's number of each port of a struct lab_node. */
#define FOR_EACH_PORT(port, node)                                                                  \
	for (u32 port = (node)->first_port; port < (node)->first_port + (node)->port_count; port++)

static inline bool lab_is_host(const struct lab *lab, u32 node)
{
	return node < lab->host_count;
}

/* In a lab that has routers, whether this node is one. A scale-up domain is not. */
static inline bool lab_is_router(const struct lab *lab, u32 node)
{
	return !lab_is_host(lab, node) && lab->nodes[node].tier != TIER_SCALE_UP;
}

/* The host whose NIC this one uses: itself, or for a GPU without one, another of its server. */
static inline u32 lab_nic_host(const struct lab *lab, u32 host)
{
	return lab->nodes[host].nic_host;
}

/* How many links to the network its NIC has. They are the first ports of that NIC's host. */
static inline u32 lab_host_links(const struct lab *lab, u32 host)
{
	const struct lab_node *owner = &lab->nodes[lab_nic_host(lab, host)];

	return owner->port_count - owner->gpu;
}

/* The port of the nth of those links. */
static inline u32 lab_host_port(const struct lab *lab, u32 host, u32 nth)
{
	return lab->nodes[lab_nic_host(lab, host)].first_port + nth;
}

/* Whether what one sends to the other must first go over scale-up to the other's rail. */
static inline bool lab_needs_relay(const struct lab *lab, u32 from, u32 to)
{
	const struct lab_node *source = &lab->nodes[from], *target = &lab->nodes[to];

	return lab->cross_rail_by_scale_up && source->gpu && target->gpu &&
	       source->server != target->server && source->rail != target->rail;
}

static inline const struct lab_link *lab_port_link(const struct lab *lab, u32 port)
{
	return &lab->links[lab->ports[port].link];
}

static inline u32 lab_peer_node(const struct lab *lab, u32 port)
{
	return lab->ports[lab->ports[port].peer].node;
}

/* Of a host that has one. */
static inline const struct lab_tenant *lab_tenant_of(const struct lab *lab, u32 host)
{
	return &lab->tenants[lab->nodes[host].tenant - 1];
}

/* What a frame may gain between switches. */
static inline u32 lab_tunnel_bytes(const struct lab *lab)
{
	return lab->tenant_count ? TUNNEL_BYTES : 0;
}

/* The longest frame of a host. */
static inline u32 lab_host_frame_bytes(const struct lab *lab)
{
	return lab->max_frame_bytes - lab_tunnel_bytes(lab);
}

/* Of a switch's port. */
static inline u32 lab_port_ip_mtu(const struct lab *lab, u32 port)
{
	return lab->ip_mtu_bytes +
	       (lab_is_host(lab, lab_peer_node(lab, port)) ? 0 : lab_tunnel_bytes(lab));
}
