// SPDX-License-Identifier: MIT
#include "tools/trials/meter.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define TERMINAL_INTERVAL_MS 200
#define LOG_INTERVAL_MS 5000

struct meter meter_start(u32 done, u32 total)
{
	u64 now_ms = wall_ms();

	return (struct meter){ done, total, done, now_ms, now_ms };
}

void meter_advance(struct meter *meter, const char *remark)
{
	bool terminal = isatty(STDERR_FILENO);
	u64 now_ms = wall_ms(), left_s;

	meter->done++;
	if (now_ms - meter->shown_ms < (terminal ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS))
		return;
	meter->shown_ms = now_ms;
	left_s = (now_ms - meter->started_ms) * (meter->total - meter->done) /
		 (meter->done - meter->done_before) / 1000;
	fprintf(stderr, "%srocelab: %u of %u runs, about %llu:%02llu left%s%s",
		terminal ? "\r" : "", meter->done, meter->total, left_s / 60, left_s % 60, remark,
		terminal ? "\033[K" : "\n");
}

void meter_skip(struct meter *meter)
{
	meter->done++;
	meter->done_before++;
}

void meter_finish(struct meter *meter)
{
	if (meter->shown_ms != meter->started_ms && isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}
