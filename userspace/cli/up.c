// SPDX-License-Identifier: MIT
#include "agent/journal/persistent.h"
#include "agent/metrics/metrics.h"
#include "agent/serve/daemon.h"
#include "agent/serve/services.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/lab_argument.h"
#include "tools/check/check.h"

struct launch {
	const struct lab *lab; /* NULL to resume whatever is there */
	const char *name;
	bool paused;
	struct agent_options agent;
	struct service_options services;
};

static void announce(const struct agent *agent)
{
	const char *name = runtime_name(agent->runtime);

	if (agent->options.resumed)
		printf("%s carries on from %s of fabric time.\n", name,
		       format_time(agent_now_ps(agent)).text);
	else if (agent->options.engine == ENGINE_OFFLINE)
		printf("%s is up on the offline engine, at a dilation of %g.\n", name,
		       agent->pacer.dilation);
	else
		printf("%s is up, at a dilation of %g and with %s of kernel memory. Its links are "
		       "in the namespace %s.\n",
		       name, agent->pacer.dilation, format_bytes(agent->fixed_bytes).text,
		       runtime_fabric_namespace(agent->runtime));
	if (metrics_address(agent))
		printf("Its metrics are at http://%s/metrics\n", metrics_address(agent));
	if (agent->pacer.paused)
		printf("Its clock is paused until 'rocelab pace continue'.\n");
}

static bool lacks_agent(const char *name)
{
	CLEANUP(runtime_closep) struct runtime *runtime = runtime_open(name, &(struct error){ 0 });

	return runtime && journal_is_orphaned(runtime);
}

static struct agent *start_agent(void *context, struct error *err)
{
	const struct launch *launch = context;
	bool resumable = launch->agent.engine == ENGINE_KERNEL;
	struct agent *agent = !launch->lab || (resumable && lacks_agent(launch->name))
				      ? agent_resume(launch->name, launch->lab, launch->agent, err)
				      : agent_up(launch->lab, launch->agent, err);

	if (!agent)
		return NULL;
	if (services_start(agent, &launch->services, err))
		return agent_abandon(agent);
	if (launch->paused)
		agent_pace(agent, agent->pacer.dilation, true);
	if (agent->options.resumed && agent_try(agent, err)) {
		error_prefix(err, "the lab cannot go on, so take it down: ");
		return agent_abandon(agent);
	}
	announce(agent);
	return agent;
}

static int read_options(const struct cli_args *args, struct launch *launch, struct error *err)
{
	const char *limit = cli_value(args, "journal"), *address = cli_value(args, "metrics");
	bool resume = cli_flag(args, "resume");

	*launch = (struct launch){ .name = cli_value(args, "lab"),
				   .paused = cli_flag(args, "paused"),
				   .agent = { .persistent = true },
				   .services = { .record = cli_flag(args, "record"),
						 .metrics_address = address } };
	if (engine_argument(args, &launch->agent.engine, err))
		return -1;
	if (launch->agent.engine == ENGINE_OFFLINE && (resume || limit))
		return refuse(err,
			      "--%s is for the kernel engine; an offline lab ends with its agent",
			      resume ? "resume" : "journal");
	if (resume == !!cli_operands(args).count)
		return refuse(err, "give either a LAB to build, or --resume");
	if (resume && cli_values(args, "set").count)
		return refuse(err,
			      "--resume keeps the lab's settings; change them with 'rocelab set'");
	if (!resume && launch->name)
		return refuse(err, "--lab goes with --resume; name a new lab with --set name=NAME");
	if (limit && parse_bytes(limit, &launch->agent.journal_limit_bytes, err))
		return error_prefix(err, "--journal: ");
	if (limit && launch->agent.journal_limit_bytes < LEAST_JOURNAL_BYTES)
		return refuse(err, "--journal must be at least %s",
			      spell_bytes(LEAST_JOURNAL_BYTES).text);
	return address ? metrics_check_address(address, err) : 0;
}

static int bring_up(const struct cli_args *args, struct error *err)
{
	CLEANUP(lab_freep) struct lab *lab = NULL;
	struct launch launch;

	if (read_options(args, &launch, err))
		return -1;
	if (cli_operands(args).count) {
		launch.lab = lab = lab_argument(args, err);
		if (!lab || check_warn_of_pauses(lab, err))
			return -1;
		launch.name = lab->name;
		if (lab->duration_ps != NEVER_PS)
			notice("the lab's duration applies to 'run' only; this lab stays up until "
			       "'down'");
	}
	return daemon_start(start_agent, &launch, err);
}

static const struct cli_option up_options[] = {
	CLI_OPTION_ENGINE,
	CLI_OPTION_SET,
	CLI_OPTION_METRICS,
	{ "paused", 0, NULL, "hold the clock until 'rocelab pace continue'" },
	{ "record", 0, NULL, "keep time series for 'report --running'; on with real hosts" },
	{ "resume", 0, NULL, "start a new agent for a lab whose agent has died" },
	CLI_OPTION_LAB,
	{ "journal", 0, "SIZE", "keep at most this much for --resume to replay (256MiB)" },
	{ 0 },
};

const struct cli_command up_command = {
	.name = "up",
	.operands = "[LAB]",
	.summary = "Build a fabric and keep it running",
	.details =
		"Its traffic and programs start at once. The fabric stays until 'rocelab down'.\n"
		"If the same lab is up already but its agent has died, this resumes it.\n"
		"With --engine offline neither this nor the commands that follow need root. Such "
		"a\n"
		"lab has only built-in hosts, and cannot be resumed.",
	.examples =
		"sudo rocelab up lab.yaml --metrics 9464\nsudo rocelab exec h1 -- ping 10.0.2.2\n"
		"sudo rocelab up --resume\nrocelab up incast --engine offline",
	.options = up_options,
	.max_operands = 1,
	.run = bring_up,
};
