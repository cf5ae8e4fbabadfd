/* SPDX-License-Identifier: MIT */
/* Says on standard error how a long run is getting on. */
#pragma once

#include "agent/agent.h"

void progress_start(struct agent *agent);
