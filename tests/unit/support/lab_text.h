/* SPDX-License-Identifier: MIT */
/* Labs from text, for tests. Each fails the test, with the loader's message, where it cannot. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"
#include "lab/lab.h"

/* Last, because its fail() macro would rewrite the declaration in base/error.h. */
#include <cmocka.h>

#define STAR_OF_4 "topology: {kind: star, hosts: 4}\n"
#define LEAF_SPINE_2X2 "topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}\n"

/* The text is called test.yaml in messages. Assignments may follow it. */
#define LAB_TEXT(...) lab_text_build((const char *const[]){ __VA_ARGS__, NULL })
/* Asserts that the lab is refused as bad input, with `message` somewhere in what is said. */
#define LAB_TEXT_REFUSED(message, ...)                                                             \
	lab_text_refused(message, (const char *const[]){ __VA_ARGS__, NULL })

struct lab *lab_text_build(const char *const *text_and_assignments);
void lab_text_refused(const char *message, const char *const *text_and_assignments);
void lab_text_assert_message(const struct error *err, const char *message);

const struct lab_node *lab_text_node(const struct lab *lab, const char *name);
const struct port_settings *lab_text_port(const struct lab *lab, const char *name);
const struct lab_link *lab_text_link(const struct lab *lab, const char *port);
/* Whether every effective setting of the two is equal. */
bool lab_text_same(const struct lab *a, const struct lab *b);
