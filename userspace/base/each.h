/* SPDX-License-Identifier: MIT */
/* A walk over an array. */
#pragma once

/* An empty array may be NULL, to which C lets not even 0 be added. */
#define FOR_EACH_OF(each, items, count)                                                            \
	for (typeof(&*(items)) each = (items); each && each < (items) + (count); each++)
