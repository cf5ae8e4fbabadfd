/* SPDX-License-Identifier: MIT */
/* Records a whole run, at fabric times that only the lab decides. It changes nothing in the run. */
#pragma once

#include "model/loop/agent.h"
#include "report/record/sampler.h"

/* The agent owns it. */
struct recorder *recorder_start(struct agent *agent);
/* The agent's, or NULL. */
struct recorder *recorder_find(const struct agent *agent);
/* Lets another sampler run beside the recorder's, if the agent has one. */
void recorder_admit(const struct agent *agent, struct sampler *other);
/* Brings the samples of a lab that goes on up to the present. */
void recorder_catch_up(struct recorder *recorder, struct agent *agent);
/* Once the run is over, or caught up with. With built-in hosts it is the same on every machine. */
json_t *recorder_finish(const struct recorder *recorder, struct agent *agent, const json_t *result,
			struct error *err);
