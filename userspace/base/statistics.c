// SPDX-License-Identifier: MIT
#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

#include <rocelab/types.h>

#include "base/compare.h"
#include "base/memory.h"

void sample_add(struct sample *sample, double value)
{
	*ARRAY_APPEND(sample->values, sample->count) = value;
	sample->sorted = false;
}

void sample_free(struct sample *sample)
{
	free(sample->values);
}

double sample_mean(const struct sample *sample)
{
	double sum = 0;

	for (size_t i = 0; i < sample->count; i++)
		sum += sample->values[i];
	return sample->count ? sum / sample->count : NAN;
}

double sample_deviation(const struct sample *sample)
{
	double mean = sample_mean(sample), squares = 0;

	for (size_t i = 0; i < sample->count; i++)
		squares += (sample->values[i] - mean) * (sample->values[i] - mean);
	return sample->count > 1 ? sqrt(squares / (sample->count - 1)) : NAN;
}

double sample_margin(const struct sample *sample)
{
	/* The 97.5th percentile of t by degrees of freedom. The fit beyond is within 0.2%. */
	static const double t[] = { NAN, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306 };
	size_t freedom = sample->count ? sample->count - 1 : 0;
	double factor = freedom < ARRAY_SIZE(t) ? t[freedom] : 1.96 + 2.4 / (freedom - 1);

	return factor * sample_deviation(sample) / sqrt(sample->count);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

double sample_percentile(struct sample *sample, unsigned int percent)
{
	if (!sample->count)
		return NAN;
	if (!sample->sorted)
		qsort(sample->values, sample->count, sizeof(*sample->values), by_value);
	sample->sorted = true;
	return sample->values[max_u64((sample->count * percent + 99) / 100, 1) - 1];
}
