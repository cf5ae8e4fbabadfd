/* SPDX-License-Identifier: MIT */
/* What a run showed, in plain words. docs/diagnosis.md lists the kinds and their fields. */
#pragma once

#include "model/loop/agent.h"

/* Watches the run, and adds `findings` to its result. */
void findings_start(struct agent *agent);
