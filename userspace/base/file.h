/* SPDX-License-Identifier: MIT */
/* Files that are whole or absent, and the directories that hold them. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* A file being written. Nothing appears at its path until file_commit(). */
struct file_draft {
	FILE *stream; /* seekable, unless the path names a pipe or device, which is written as is */
	char *path, *temporary_path;
	bool in_place;
};

int file_begin(struct file_draft *draft, const char *path, struct error *err);
/* Reports any write that failed. Either way the draft is finished with. */
int file_commit(struct file_draft *draft, struct error *err);
/* Does nothing to a zeroed or committed draft, so it suits CLEANUP(). */
void file_abort(struct file_draft *draft);

int file_write(const char *path, const void *data, size_t bytes, struct error *err);
/* Gives the contents with an extra zero byte, to be freed. `bytes` may be NULL. */
char *file_read(const char *path, size_t limit_bytes, size_t *bytes, struct error *err);
/* Writes all of it, or gives -1 and sets errno. */
int file_write_descriptor(int fd, const void *data, size_t bytes);

/* As `mkdir -p`. */
int directory_make(const char *path, unsigned int mode, struct error *err);
/* As `rm -rf`, but follows no link and enters no other file system. */
int directory_remove(const char *path, struct error *err);
/*
 * Opens a directory whose contents root will trust, making it if need be. It must belong to this
 * user, and nobody else may write to it.
 */
int directory_open_trusted(const char *path, unsigned int mode, struct error *err);

/* The entries of a directory in order, without those that start with a dot. */
struct name_list {
	char **names;
	size_t count;
};

/* A directory that cannot be read has none. */
struct name_list directory_list(const char *path);
void name_list_free(struct name_list *list);
