/* SPDX-License-Identifier: MIT */
/* The fabric's counters in Prometheus's text format, and an HTTP endpoint that serves them. */
#pragma once

#include "model/loop/agent.h"

/* To be freed. */
char *metrics_text(const struct agent *agent);

/* `address` is "PORT", "IPV4:PORT" or "[IPV6]:PORT". Port 0 takes any that is free. */
int metrics_check_address(const char *address, struct error *err);
int metrics_serve(struct agent *agent, const char *address, struct error *err);
/* Where it is served, as "127.0.0.1:9464"; or NULL. */
const char *metrics_address(const struct agent *agent);
