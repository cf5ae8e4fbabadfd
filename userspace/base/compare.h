/* SPDX-License-Identifier: MIT */
/* For the functions that qsort() and its kin are given. */
#pragma once

/* -1, 0 or 1, which a difference of wide or unsigned numbers would not give. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
