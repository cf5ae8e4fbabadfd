/* SPDX-License-Identifier: MIT */
/* A command's end of the control socket. control/requests.def lists the requests. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/*
 * Asks the agent of `lab`, or with NULL of the only lab, and gives its reply. Takes over `request`,
 * as json_pack() makes it; NULL stands for text that was not UTF-8.
 */
json_t *control_ask(const char *lab, json_t *request, struct error *err);

/* The same, for a request that has only its name. */
json_t *control_ask_for(const char *lab, const char *request, struct error *err);
/* The two halves of control_ask(), for a request whose reply is followed by a stream. */
int control_send(const char *lab, json_t *request, struct error *err);
json_t *control_receive(int connection, struct error *err);
