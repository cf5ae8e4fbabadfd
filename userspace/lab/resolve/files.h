/* SPDX-License-Identifier: MIT */
/* The files that a lab names. Its doc takes them in, so that it reads from any directory. */
#pragma once

#include "lab/document/tree.h"

/* `name` as seen from `directory`, to be freed. */
char *path_from(const char *directory, const char *name);
/* As text_load(), but refuses a pipe or a device, which a lab from elsewhere could name. */
char *named_file_load(const char *path, size_t max_bytes, struct error *err);

/* An entry of `traffic` with its `sizes` written in, or with its `trace`'s full path. */
struct doc_node *entry_standalone(struct doc_node *entry, const char *directory, struct error *err);
