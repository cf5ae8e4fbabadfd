// SPDX-License-Identifier: MIT
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include <rocelab/counters.h>

#include "agent/control/client.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/columns.h"
#include "lab/document/doc.h"

#define WATCH_INTERVAL_MS 1000
#define CLEAR_SCREEN "\033[H\033[2J"

/* clang-format off */
#define PORT { "Port", "port" }
#define INTERFACE { "Interface", "interface" }
#define PEER { "Peer", "peer" }
#define TXQ { "TxQ", "priority", CELL_QUEUE }
#define NAMED(kind, field, ...) , { #field, #field }
#define WARNINGS { "Warnings", "warnings", NULL, \
	COLUMNS({ "From", "peer" }, PORT, { "Count", "packets" }, { "Warning", "warning" }) }
#define GROUPS(key) COLUMNS(PORT, { "PG", key, CELL_PER_PRIORITY })

static const struct listing pfc[] = {
	{ NULL, "pfc", NULL, COLUMNS({ "Port Rx", "port" }, { "PFC", "rx", CELL_PER_PRIORITY },
				     PEER, { "Paused", "paused_now" }) },
	{ NULL, "pfc", NULL, COLUMNS({ "Port Tx", "port" }, { "PFC", "tx", CELL_PER_PRIORITY },
				     PEER, { "Pausing", "pausing_now" }) },
	{ 0 },
}, queues[] = {
	{ NULL, "queues", "No queue has been used.",
	  COLUMNS(PORT, TXQ, { "Counter/pkts", "tx_frames" }, { "Counter/bytes", "tx_bytes" },
		  { "Drop/pkts", "drop_frames" }, { "Drop/bytes", "drop_bytes" },
		  { "Trim/pkts", "trimmed_frames" },
		  { "Depth/bytes", "depth_bytes" }, { "Watermark/bytes", "watermark_bytes" },
		  { "Paused", "paused_ns", CELL_TIME }, PEER) },
	{ 0 },
}, buffers[] = {
	{ "Buffer pools", "pools", "No buffer is shared.",
	  COLUMNS({ "Switch", "node" }, { "Pool", "pool" }, { "Size/bytes", "size_bytes" },
		  { "Used/bytes", "used_bytes" }, { "Watermark/bytes", "watermark_bytes" }) },
	{ "Priority groups: bytes held now", "groups", NULL, GROUPS("used_bytes") },
	{ "Priority groups: shared watermark", "groups", NULL, GROUPS("shared_watermark_bytes") },
	{ "Priority groups: headroom watermark", "groups", NULL, GROUPS("headroom_watermark_bytes") },
	{ "Priority groups: headroom size", "groups", NULL, GROUPS("headroom_bytes") },
	{ 0 },
}, ecn[] = {
	{ NULL, "ecn", "No queue has been used.",
	  COLUMNS(PORT, TXQ, { "Kmin/bytes", "kmin_bytes" }, { "Kmax/bytes", "kmax_bytes" },
		  { "Pmax", "pmax", CELL_SHARE }, { "Depth/bytes", "depth_bytes" },
		  { "Counter/pkts", "tx_frames" }, { "EcnMarked/pkts", "marked_frames" }, PEER) },
	WARNINGS,
	{ 0 },
}, drops[] = {
	{ NULL, "drops", "No drops.",
	  COLUMNS(PORT, { "Priority", "priority" }, { "Reason", "reason" },
		  { "Drop/pkts", "frames" }, { "Meaning", "meaning" }) },
	{ 0 },
}, nic[] = {
	{ "Congestion control", "nics", "The lab has no NICs.",
	  COLUMNS({ "Host", "host" } FOR_EACH_CONGESTION_COUNTER(NAMED)) },
	{ "Transport", "nics", NULL, COLUMNS({ "Host", "host" } FOR_EACH_TRANSPORT_COUNTER(NAMED)) },
	{ "Pauses", "pauses", NULL,
	  COLUMNS(PORT, { "N", "priority" }, { "rx_prioN_pause", "rx_pause" },
		  { "tx_prioN_pause", "tx_pause" },
		  { "rx_prioN_pause_duration", "rx_pause_duration_us" }) },
	{ "Queue pairs", "qps", "None is open.",
	  COLUMNS({ "Host", "host" }, { "To", "to" }, { "Dest QP", "dest_qpn", CELL_HEX },
		  { "Priority", "priority" }, { "Controller", "controller" },
		  { "Rate", "rate_bps", CELL_RATE }, { "Window/bytes", "window_bytes" },
		  { "Target", "target_bps", CELL_RATE }, { "Alpha", "alpha" }, { "CNPs", "cnps" },
		  { "Sent/bytes", "sent_bytes" }, { "Resent/pkts", "retransmitted_packets" },
		  { "Traffic", "traffic" }, { "Port", "port" }) },
	WARNINGS,
	{ 0 },
}, counters[] = {
	{ NULL, "counters", "Every counter is 0.",
	  COLUMNS({ "Node", "node" }, PORT, { "Priority", "priority" }, { "Pool", "pool" },
		  { "Counter", "counter" }, { "Value", "value" }) },
	{ 0 },
}, routes[] = {
	{ NULL, "routes", "No routes.",
	  COLUMNS({ "Switch", "node" }, { "Prefix", "prefix" }, { "Next hops", "next_hops" },
		  { "Ports", "ports" }) },
	{ 0 },
}, tenants[] = {
	{ NULL, "tenants", "No tenants.",
	  COLUMNS({ "Switch", "node" }, { "Tenant", "tenant" }, { "VNI", "vni" },
		  { "Prefix", "prefix" }, { "Tunnel to", "tunnel_to" },
		  { "Next hops", "next_hops" }) },
	{ 0 },
}, ecmp[] = {
	{ NULL, "ecmp", "No route has more than one path.",
	  COLUMNS({ "Switch", "node" }, { "Group", "group" }, { "Mode", "mode" },
		  { "Prefixes", "prefixes" }, PORT, PEER, { "State", "state" },
		  { "Weight", "weight", CELL_SHARE },
		  { "Counter/pkts", "tx_frames" }, { "Counter/bytes", "tx_bytes" },
		  { "Share", "share", CELL_SHARE }, { "Flowlets", "flowlets" },
		  { "Path changes", "path_changes" }) },
	{ 0 },
}, watchdog[] = {
	{ NULL, "watchdog", "No priority is lossless.",
	  COLUMNS({ "QUEUE", "port", CELL_PLAIN, ":", "priority" }, { "STATUS", "status" },
		  { "STORM DETECTED/RESTORED", "storms_detected", CELL_PLAIN, "/", "storms_restored" },
		  { "TX DROP", "tx_drop_frames" }, { "RX DROP", "rx_drop_frames" },
		  { "ACTION", "action" }, { "DETECTION TIME", "detection_ns", CELL_TIME },
		  { "RESTORATION TIME", "restoration_ns", CELL_TIME }) },
	{ 0 },
}, interfaces[] = {
	{ NULL, "interfaces", NULL,
	  COLUMNS(PORT, INTERFACE, PEER, { "State", "state" }, { "Speed", "speed_bps", CELL_RATE },
		  { "Mode", "mode" }, { "MAC", "mac" },
		  { "MTU", "mtu" }, { "Addresses", "addresses" }, { "VLAN", "vlan" },
		  { "Tagged", "tagged" }, { "Receive", "receive" }, { "NIC", "nic" },
		  { "Overran pause", "overran_pause" }) },
	{ 0 },
}, arp[] = {
	{ NULL, "arp", "No neighbour is known.",
	  COLUMNS({ "Address", "address" }, { "MacAddress", "mac" }, PORT, INTERFACE) },
	{ 0 },
}, mac[] = {
	{ NULL, "mac", "No station is known.",
	  COLUMNS({ "Vlan", "vlan" }, { "MacAddress", "mac" }, PORT, INTERFACE) },
	{ 0 },
}, lldp[] = {
	{ NULL, "lldp", "No neighbour has sent LLDP.",
	  COLUMNS(PORT, INTERFACE, { "Chassis", "chassis" }, { "RemoteDevice", "remote_system" },
		  { "RemotePortID", "remote_port" }, { "PFC", "pfc" }, { "Source", "source" }) },
	{ "Settings that differ", "warnings", NULL, COLUMNS(PORT, { "Warning", "warning" }) },
	{ 0 },
};
/* clang-format on */

#define SUBJECTS                                                                                   \
	"pfc|queues|buffers|ecn|drops|nic|counters|routes|tenants|ecmp|watchdog|interfaces|arp|"   \
	"mac|lldp|config"

static const struct subject {
	const char *name;
	const struct listing *listings; /* NULL for YAML */
} subjects[] = {
	{ "pfc", pfc },		  { "queues", queues },
	{ "buffers", buffers },	  { "ecn", ecn },
	{ "drops", drops },	  { "nic", nic },
	{ "routes", routes },	  { "ecmp", ecmp },
	{ "watchdog", watchdog }, { "interfaces", interfaces },
	{ "arp", arp },		  { "mac", mac },
	{ "lldp", lldp },	  { "counters", counters },
	{ "tenants", tenants },	  { "config", NULL },
};

static int print_config(const json_t *config, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = doc_from_json(config, "config", err);

	return doc ? doc_write(doc, stdout, err) : -1;
}

static void print_heading(const json_t *reply)
{
	u64 cleared_ns = json_get_count(reply, "cleared_ns");

	printf("%s%s at %s of fabric time", isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "\n",
	       json_get_text(reply, "lab"),
	       format_time(json_get_count(reply, "now_ns") * PS_PER_NS).text);
	if (cleared_ns)
		printf(", cleared at %s", format_time(cleared_ns * PS_PER_NS).text);
	printf("\n\n");
}

static int show_once(const struct cli_args *args, const struct subject *subject, struct error *err)
{
	bool as_json = cli_flag(args, "json"), watching = cli_flag(args, "watch");
	json_auto_t *reply = control_ask(
		cli_value(args, "lab"),
		json_pack("{ss ss ss* sb}", "request", "show", "subject", subject->name, "node",
			  cli_operands(args).items[1], "all", cli_flag(args, "all")),
		err);

	if (!reply)
		return -1;
	if (watching && as_json) {
		json_dumpf(reply, stdout, JSON_COMPACT | JSON_DIGITS);
		putchar('\n');
		return 0;
	}
	if (watching)
		print_heading(reply);
	if (!subject->listings && !as_json)
		return print_config(json_object_get(reply, "config"), err);
	listings_print(subject->listings, reply, as_json, stdout);
	return 0;
}

static int run_show(const struct cli_args *args, struct error *err)
{
	const char *name = cli_operands(args).items[0];
	const struct subject *subject = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++)
		if (!strcmp(name, subjects[i].name))
			subject = &subjects[i];
	if (!subject)
		return refuse(err, "cannot show '%s'; choose from " SUBJECTS, name);
	while (!show_once(args, subject, err)) {
		if (!cli_flag(args, "watch") || fflush(stdout))
			return STATUS_OK;
		poll(NULL, 0, WATCH_INTERVAL_MS);
	}
	return -1;
}

static const struct cli_option show_options[] = {
	CLI_OPTION_JSON,
	{ "watch", 'w', NULL, "show it again every second; with --json, a line each time" },
	{ "all", 'a', NULL, "include lossy priorities that were never used, and counters at 0" },
	CLI_OPTION_LAB,
	{ 0 },
};

const struct cli_command show_command = {
	.name = "show",
	.operands = SUBJECTS " [NODE]",
	.summary = "Show the counters or settings of a running lab",
	.details =
		"NODE is a switch, a host or a port. Counters run from the last 'rocelab clear'.",
	.examples = "sudo rocelab show pfc\nsudo rocelab show queues leaf1 --watch\n"
		    "sudo rocelab show nic h1 --json",
	.options = show_options,
	.min_operands = 1,
	.max_operands = 2,
	.run = run_show,
};
