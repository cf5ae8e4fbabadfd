/* SPDX-License-Identifier: MIT */
/* Which of a NIC's links each new QP is opened on. */
#pragma once

#include "model/traffic/pairs.h"

struct rota;

struct rota *rota_new(const struct lab *lab);
void rota_free(struct rota *rota);

/*
 * The ports for a new QP, as hop_between() but on any link. The QPs of one host to one peer take
 * the links in turn. The first starts on the link that its two NICs have opened the fewest on.
 */
struct hop rota_next_hop(struct rota *rota, u32 from, u32 to);
