/* SPDX-License-Identifier: MIT */
/* Keeps the table of frames from running out, where no setting bounds what it has to hold. */
#pragma once

#include "model/loop/agent.h"

/* Between ticks. Grows a table that is nearly full, or else has a lab that stays up shed load. */
int storage_review(struct agent *agent, struct error *err);
/* Refuses new settings under which the links and buffers hold more than the table ever could. */
int storage_check(const struct agent *agent, const struct lab *changed, struct error *err);
