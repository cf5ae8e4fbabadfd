// SPDX-License-Identifier: MIT
#include "control/services.h"

#include "control/control.h"
#include "record/live.h"

int services_start(struct agent *agent, const struct service_options *options, struct error *err)
{
	(void)options;
	live_start(agent);
	return control_start(agent, err);
}
