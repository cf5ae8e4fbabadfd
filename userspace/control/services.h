/* SPDX-License-Identifier: MIT */
/* The services that every lab which stays up has. */
#pragma once

#include "agent/agent.h"

struct service_options {
	const char *metrics_address; /* "[ADDRESS:]PORT" of the Prometheus endpoint; or NULL */
};

int services_start(struct agent *agent, const struct service_options *options, struct error *err);
