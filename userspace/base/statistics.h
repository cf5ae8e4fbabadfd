/* SPDX-License-Identifier: MIT */
/* Figures over a list of values. Each is NAN where there are too few. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct sample {
	double *values;
	size_t count;
	bool sorted;
};

void sample_add(struct sample *sample, double value);
void sample_free(struct sample *sample);

double sample_mean(const struct sample *sample);
/* The sample standard deviation. */
double sample_deviation(const struct sample *sample);
/* Half the width of the mean's 95% confidence interval, by Student's t. */
double sample_margin(const struct sample *sample);
/* By nearest rank, so it is always one of the values. Sorts them. */
double sample_percentile(struct sample *sample, unsigned int percent);
