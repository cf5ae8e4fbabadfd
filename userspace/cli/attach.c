// SPDX-License-Identifier: MIT
#include "agent/attach/arguments.h"
#include "agent/journal/persistent.h"
#include "agent/metrics/metrics.h"
#include "agent/serve/daemon.h"
#include "agent/serve/services.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/lab_argument.h"
#include "lab/attached_hosts.h"

struct launch {
	const struct lab *lab;
	struct service_options services;
};

static void describe_port(const struct agent *agent, const struct lab_attachment *attachment)
{
	const struct lab *lab = agent->lab;
	u64 speed_bps = lab_port_link(lab, attachment->port)->speed_bps;

	printf("  %-15s %-8s %s, %s", attachment->interface, lab->ports[attachment->port].name,
	       attachment->address_count ? "routed" : "bridged", format_rate(speed_bps).text);
	if (agent->pacer.dilation > 1)
		printf(" (%s in wall time)",
		       format_rate((u64)((double)speed_bps / agent->pacer.dilation)).text);
	printf("%s\n", attachment->nic ? ", with a NIC" : "");
}

static struct agent *start_agent(void *context, struct error *err)
{
	struct agent_options options = { .engine = ENGINE_KERNEL, .persistent = true };
	const struct launch *launch = context;
	const struct lab *lab = launch->lab;
	struct agent *agent = agent_up(lab, options, err);
	bool unprotected = false;

	if (!agent)
		return NULL;
	if (services_start(agent, &launch->services, err))
		return agent_abandon(agent);
	printf("%s is up, at a dilation of %g, until 'rocelab down %s'.\n",
	       runtime_name(agent->runtime), agent->pacer.dilation, runtime_name(agent->runtime));
	for (u32 i = 0; i < lab->attach->count; i++) {
		const struct lab_attachment *attachment = &lab->attach->all[i];

		describe_port(agent, attachment);
		unprotected |= !attachment->nic &&
			       port_lossless_priorities(&lab->ports[attachment->port].settings);
	}
	if (metrics_address(agent))
		printf("Its metrics are at http://%s/metrics\n", metrics_address(agent));
	if (unprotected)
		printf("A port without a NIC is lossless only if its neighbour obeys pause "
		       "frames.\n"
		       "Linux's veths and taps do not: give those `nic`.\n");
	return agent;
}

static struct doc *read_arguments(const struct cli_args *args, struct error *err)
{
	struct attach_words words = {
		.interfaces = cli_operands(args).items,
		.routes = cli_values(args, "route").items,
		.name = cli_value(args, "name"),
		.namespace_name = cli_value(args, "netns"),
		.speed = cli_value(args, "speed"),
		.nic = cli_flag(args, "nic"),
	};
	const char *file = cli_value(args, "file");

	if (!file == !cli_operands(args).count)
		refuse(err, "name either interfaces or a lab file (--file)");
	else if (!file)
		return attach_words_to_doc(&words, err);
	else if (cli_values(args, "route").count || words.name || words.namespace_name ||
		 words.speed || words.nic)
		refuse(err, "a lab file is changed with --set only");
	else
		return doc_load(file, err);
	return NULL;
}

static int attach(const struct cli_args *args, struct error *err)
{
	CLEANUP(doc_freep) struct doc *doc = read_arguments(args, err);
	CLEANUP(lab_freep) struct lab *lab = NULL;
	const char *address = cli_value(args, "metrics");

	if (!doc || (address && metrics_check_address(address, err)) ||
	    apply_settings(args, doc, err))
		return -1;
	lab = lab_build(doc, err);
	if (!lab)
		return -1;
	if (!lab->attach)
		return refuse(err, "the lab has no `attach` block; 'rocelab up' starts such a lab");
	if (lab->warning)
		notice("%s", lab->warning);
	if (lab->duration_ps != NEVER_PS)
		notice("the lab's duration applies to 'run' only; this lab stays up until 'down'");
	return daemon_start(start_agent, &(struct launch){ lab, { .metrics_address = address } },
			    err);
}

static const struct cli_option attach_options[] = {
	{ "speed", 0, "RATE", "the speed of every port; 100Gbps unless given" },
	{ "route", 0, "PREFIX=ROUTER", "add a static route", true },
	{ "nic", 0, NULL, "run the NIC function for every interface" },
	{ "netns", 0, "NAME", "the namespace that holds the interfaces" },
	{ "name", 0, "NAME", "the lab's name; 'attach' unless given" },
	{ "file", 'f', "LAB", "take everything from a lab file with an `attach` block" },
	CLI_OPTION_METRICS,
	CLI_OPTION_SET,
	{ 0 },
};

const struct cli_command attach_command = {
	.name = "attach",
	.operands = "[INTERFACE[=ITEM,...]]...",
	.summary = "Run a switch on interfaces that already exist",
	.details = "An interface with addresses is a routed port, and one without is bridged.\n"
		   "An ITEM is one of:\n"
		   "  ADDRESS/LENGTH  an IPv4 or IPv6 address of the switch's port\n"
		   "  tag:N           the VLAN tag on a routed port's frames\n"
		   "  vlan:N          the VLAN of a bridged port's untagged frames\n"
		   "  trunk:N[..M]    VLANs that a bridged port carries tagged\n"
		   "  nic             obey pauses and run DCQCN for the host behind it\n"
		   "  receive:xdp|tc  the hook that takes its frames\n"
		   "'rocelab down' leaves each interface as it was found.",
	.examples = "sudo rocelab attach veth-a veth-b --speed 100Mbps\n"
		    "sudo rocelab attach veth-a=10.1.0.1/24,nic veth-b=10.2.0.1/24,nic\n"
		    "sudo rocelab attach tap0=vlan:10 tap1=vlan:20 vx0=trunk:10,trunk:20",
	.options = attach_options,
	.max_operands = -1,
	.run = attach,
};
