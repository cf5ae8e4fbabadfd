// SPDX-License-Identifier: MIT
#include "control/services.h"

#include "control/control.h"

int services_start(struct agent *agent, const struct service_options *options, struct error *err)
{
	(void)options;
	return control_start(agent, err);
}
