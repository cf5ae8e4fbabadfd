// SPDX-License-Identifier: MIT
/*
 * Coasts through steady stretches. Once nothing has begun or ended for a moment, it watches spans
 * of doubling length until one is steady. Then the data plane stands still, with its frames where
 * they are, while the reported time goes on and every mover is shortened at its measured rate.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "model/fast/span.h"

#define SHORTEST_WINDOW_PS (16 * PS_PER_US)
/* A coast is between this few spans long, or not worth its error, and this many. */
#define LEAST_SPANS 2
#define MOST_SPANS 256
/* Controllers wander for longer than any span shows, so they are looked at again sooner. */
#define MOST_CONTROLLED_SPANS 3

enum steady_state {
	STIRRED,  /* it waits for the stir to die down */
	GAUGING,  /* over one window, to see how long a span must be */
	WATCHING, /* a span */
	COASTING,
	AT_REST, /* nothing is to be gained before the next stir */
};

struct steady {
	struct fast *fast;
	enum steady_state state;
	struct span span;
	u64 shortest_window_ps;
	u64 coast_start_ps, settled_ps; /* the second counts from the first */
};

static u64 now_ps(const struct steady *steady)
{
	return agent_now_ps(steady->fast->agent);
}

static void await(struct steady *steady, enum steady_state state, u64 wait_ps)
{
	steady->state = state;
	steady->fast->service.due_ps = state == AT_REST ? 0 : now_ps(steady) + wait_ps;
}

struct steady *steady_new(struct fast *fast)
{
	struct steady *steady = xcalloc(1, sizeof(*steady));

	*steady = (struct steady){ fast, AT_REST, { fast }, SHORTEST_WINDOW_PS };
	/* A span covers several round trips, however long the cables. */
	for (u32 port = 0; port < fast->agent->lab->port_count; port++)
		steady->shortest_window_ps = max_u64(steady->shortest_window_ps,
						     4 * fast->tables->ports[port].flight_ps);
	return steady;
}

void steady_free(struct steady *steady)
{
	span_release(&steady->span);
	free(steady);
}

/* How many times the time measured, at the pace measured, fits in before the first mover ends. */
static double spare_times(const struct movers *movers)
{
	double times = INFINITY;

	FOR_EACH_MOVER(mover, movers)
		times = fmin(times, (double)mover->pace.spare_bytes / mover_moved_bytes(mover));
	return times;
}

static void watch(struct steady *steady, u64 window_ps)
{
	span_release(&steady->span);
	if (!span_find_movers(&steady->span)) {
		await(steady, STIRRED, 2 * window_ps);
		return;
	}
	span_begin(&steady->span, window_ps);
	await(steady, WATCHING, window_ps);
}

static void begin_gauging(struct steady *steady)
{
	span_release(&steady->span);
	await(steady, span_find_movers(&steady->span) ? GAUGING : AT_REST,
	      steady->shortest_window_ps);
}

/* A window is the time in which the movers go a grain, on average: one alone may be pausing. */
static void end_gauging(struct steady *steady)
{
	const struct movers *movers = &steady->span.movers;
	double grains = 0, spare_grains = INFINITY;

	span_read_movers(&steady->span);
	FOR_EACH_MOVER(mover, movers) {
		grains +=
			mover_moved_bytes(mover) / (double)mover->pace.grain_bytes / movers->count;
		spare_grains = fmin(spare_grains, (double)mover->pace.spare_bytes /
							  (double)mover->pace.grain_bytes);
	}
	if (spare_grains < SPAN_WINDOWS * (1 + LEAST_SPANS))
		await(steady, AT_REST, 0);
	else
		watch(steady, (u64)((double)steady->shortest_window_ps *
				    (grains ? fmin(fmax(1.25 / grains, 1), 16) : 1)));
}

static void end_span(struct steady *steady)
{
	struct span *span = &steady->span;
	double spans = spare_times(&span->movers);
	double most = span_is_controlled(span) ? MOST_CONTROLLED_SPANS : MOST_SPANS;

	if (spans >= LEAST_SPANS && span_was_steady(span)) {
		steady->coast_start_ps = now_ps(steady);
		steady->settled_ps = 0;
		await(steady, COASTING,
		      (u64)(fmin(spans, most) * SPAN_WINDOWS * (double)span->window_ps));
	} else if (spans > LEAST_SPANS && span->window_ps < PS_PER_S) {
		watch(steady, 2 * span->window_ps);
	} else {
		await(steady, AT_REST, 0);
	}
}

/* What a count that grew by this much in the span has grown by, so long into the coast. */
static u64 grown(const struct steady *steady, double count, u64 coasted_ps, u64 grain)
{
	double spans = (double)coasted_ps / (double)(SPAN_WINDOWS * steady->span.window_ps);

	return (u64)(count * spans / (double)grain) * grain;
}

void steady_settle(struct steady *steady)
{
	const struct span *span = &steady->span;
	u64 coasted_ps = now_ps(steady) - steady->coast_start_ps;

	if (steady->state != COASTING || coasted_ps == steady->settled_ps)
		return;
	for (u32 i = 0; i < span->tally.count; i++) {
		const struct tally_item *item = &span->tally.items[i];
		u64 grain = item->kind == TALLY_QP_BYTES
				    ? steady->fast->tables->qps[item->index].mtu_bytes
				    : 1;

		if (span->counts[i] > 0)
			tally_credit(
				&span->tally, i,
				grown(steady, span->counts[i], coasted_ps, grain) -
					grown(steady, span->counts[i], steady->settled_ps, grain));
	}
	steady->settled_ps = coasted_ps;
}

static void end_coast(struct steady *steady)
{
	struct fast *fast = steady->fast;
	const struct movers *movers = &steady->span.movers;

	steady_settle(steady);
	steady->state = AT_REST;
	if (!steady->settled_ps)
		return;
	FOR_EACH_MOVER(mover, movers)
		mover->ops->shorten(fast->tables, fast->agent->traffic, mover->item,
				    grown(steady, mover_moved_bytes(mover), steady->settled_ps, 1));
	fast->steady_stretches++;
	fast_note_stretch(fast, steady->coast_start_ps, now_ps(steady));
}

void steady_look(struct steady *steady)
{
	switch (steady->state) {
	case STIRRED:
		begin_gauging(steady);
		break;
	case GAUGING:
		end_gauging(steady);
		break;
	case WATCHING:
		span_look(&steady->span);
		if (steady->span.looks == SPAN_WINDOWS)
			end_span(steady);
		else
			await(steady, WATCHING, steady->span.window_ps);
		break;
	default:
		end_coast(steady);
		watch(steady, steady->span.window_ps);
	}
}

void steady_stir(struct steady *steady)
{
	if (steady->state == COASTING)
		end_coast(steady);
	await(steady, STIRRED, steady->shortest_window_ps);
}

bool steady_is_coasting(const struct steady *steady)
{
	return steady->state == COASTING;
}
