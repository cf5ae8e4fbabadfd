// SPDX-License-Identifier: MIT
#include "tools/calibrate/series.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

bool word_number(const char *word, double *number)
{
	char *end;

	*number = strtod(word, &end);
	return end != word && !*end && isfinite(*number);
}

int measurements_read(struct measurements *all, char *text, const char *path, struct error *err)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	u32 before = all->count;

	read_nccl_tests(all, copy, path);
	if (read_perftest(all, text, path, err))
		return -1;
	if (all->count == before)
		return refuse(err,
			      "%s: it has no row of results from nccl-tests or perftest; give what "
			      "a program such as all_reduce_perf or ib_write_lat printed",
			      path);
	return 0;
}

void measurements_free(struct measurements *all)
{
	for (u32 i = 0; i < all->count; i++) {
		free(all->series[i].place);
		free(all->series[i].rows);
	}
	free(all->series);
}
