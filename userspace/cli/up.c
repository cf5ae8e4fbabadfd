// SPDX-License-Identifier: MIT
#include "agent/daemon.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/lab_argument.h"
#include "control/services.h"

static struct agent *start_agent(void *lab, struct error *err)
{
	struct agent_options options = { .engine = ENGINE_KERNEL, .persistent = true };
	struct agent *agent = agent_new(lab, options, err);

	if (agent && services_start(agent, &(struct service_options){ 0 }, err))
		return agent_abandon(agent);
	if (agent)
		printf("%s is up, at a dilation of %g and with %s of maps. Its links are in the "
		       "namespace %s.\n",
		       runtime_name(agent->runtime), agent->pacer.dilation,
		       format_bytes(agent->fixed_bytes).text,
		       runtime_fabric_namespace(agent->runtime));
	return agent;
}

static int bring_up(const struct cli_args *args, struct error *err)
{
	CLEANUP(lab_freep) struct lab *lab = lab_argument(args, err);

	if (!lab)
		return -1;
	if (lab->duration_ps != NEVER_PS)
		notice("the lab's duration applies to 'run' only; this lab stays up until 'down'");
	return daemon_start(start_agent, lab, err);
}

static const struct cli_option up_options[] = { CLI_OPTION_SET, { 0 } };

const struct cli_command up_command = {
	.name = "up",
	.operands = "LAB",
	.summary = "Build a fabric on the kernel engine and keep it running",
	.details = "The lab's traffic plays at once. The fabric stays until 'rocelab down'.",
	.examples = "sudo rocelab up lab.yaml\nsudo rocelab exec h1 -- ping 10.0.2.2",
	.options = up_options,
	.min_operands = 1,
	.max_operands = 1,
	.run = bring_up,
};
