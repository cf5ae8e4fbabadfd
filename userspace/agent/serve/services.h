/* SPDX-License-Identifier: MIT */
/* The services that every lab which stays up has. */
#pragma once

#include "model/loop/agent.h"

struct service_options {
	/* "[ADDRESS:]PORT" of the Prometheus endpoint. With NULL, a resumed lab keeps its own. */
	const char *metrics_address;
	bool record; /* for reports; a lab whose real hosts make it slow anyway always does */
};

int services_start(struct agent *agent, const struct service_options *options, struct error *err);
