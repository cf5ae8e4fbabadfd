/* SPDX-License-Identifier: MIT */
/* Real hosts see their links fail and return, and get their routes back after their own flaps. */
#pragma once

#include "model/loop/agent.h"

int cables_start(struct agent *agent, struct error *err);
