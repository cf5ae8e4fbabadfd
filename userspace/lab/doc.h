/* SPDX-License-Identifier: MIT */
/* A lab file as a tree of maps, lists and text, each part remembering where it was written. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct doc;

struct doc *doc_load(const char *path, struct error *err);
/* `origin` stands for the file's name in messages, and anchors relative paths. */
struct doc *doc_parse(const char *text, size_t bytes, const char *origin, struct error *err);
struct doc *doc_clone(const struct doc *doc);
void doc_free(struct doc *doc);
void doc_freep(struct doc **doc);

/* Applies "dotted.path=VALUE", where VALUE is YAML. On failure the tree is unchanged. */
int doc_assign(struct doc *doc, const char *assignment, struct error *err);

/* Writes YAML that loads back to the same tree from any directory. */
int doc_write(const struct doc *doc, FILE *out, struct error *err);
