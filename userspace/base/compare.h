/* SPDX-License-Identifier: MIT */
/* For the functions that qsort() and its kin are given. */
#pragma once

#include <rocelab/types.h>

/* -1, 0 or 1, which a difference of wide or unsigned numbers would not give. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const u64 *)left, *(const u64 *)right);
}
