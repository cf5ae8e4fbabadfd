// SPDX-License-Identifier: MIT
/* Changes to a running lab, and the timeline of events. */
#include <string.h>

#include "support/lab_text.h"

static struct lab *changed(const struct lab *lab, const char *assignment, const char *node)
{
	struct error err;
	struct lab *next = lab_change(lab, (char *const *)&assignment, 1, node, &err);

	if (!next)
		fail_msg("%s", err.text);
	return next;
}

static struct lab *after_events(const struct lab *lab, u32 count)
{
	struct error err;
	struct lab *now = lab_change(lab, NULL, 0, NULL, &err);

	for (u32 i = 0; i < count; i++) {
		struct lab *next = lab_change(now, lab->events[i].assignments,
					      lab->events[i].assignment_count, NULL, &err);

		assert_non_null(next);
		lab_free(now);
		now = next;
	}
	return now;
}

static void a_change_leaves_the_running_lab_alone_and_outlives_it(void **state)
{
	(void)state;
	struct lab *lab = LAB_TEXT(LEAF_SPINE_2X2 "traffic: [{pattern: permutation, size: 1KB}]");
	CLEANUP(lab_freep) struct lab *one = changed(lab, "switch.ecn.kmin=9KB", "leaf2");
	CLEANUP(lab_freep) struct lab *two = changed(one, "nic.receive_rate=stalled", "h1..h2");
	CLEANUP(lab_freep) struct lab *three = changed(two, "switch.transmit=off", "leaf1-p2");

	assert_int_equal(lab_text_port(lab, "leaf2-p1")->classes[3].ecn.kmin_bytes, 400000);
	lab_free(lab);
	assert_int_equal(lab_text_port(three, "leaf2-p1")->classes[3].ecn.kmin_bytes, 9000);
	assert_int_equal(lab_text_port(three, "leaf1-p1")->classes[3].ecn.kmin_bytes, 400000);
	assert_true(lab_text_port(three, "leaf1-p1")->transmit &&
		    !lab_text_port(three, "leaf1-p2")->transmit);
	assert_int_equal(three->nodes[1].nic.receive_rate_bps, 0);
	assert_int_equal(three->nodes[2].nic.receive_rate_bps, RECEIVE_RATE_UNLIMITED);
	assert_string_equal(three->workloads[0].name, "traffic.0");
}

static void what_is_fixed_is_refused_by_name(void **state)
{
	(void)state;
	static char *const rows[][2] = {
		{ "topology.hosts=5", "topology cannot" },
		{ "mtu=512", "mtu cannot" },
		{ "traffic.0.size=1B", "traffic cannot" },
		{ "hosts.h2.kind=linux", "kind of h2 cannot" },
		{ "switch.buffer.size=8MiB", "buffer.size of sw1 cannot" },
		{ "switch.buffer={cell: 208B}", "buffer.cell of sw1 cannot" },
		{ "switch.credits=on", "credits of sw1 cannot" },
		{ "switch.pfc=off", "lossless) of sw1 cannot" },
		{ "nic.pfc.priorities=[3, 4]", "lossless) of h1 cannot" },
		{ "switch.load_balancing.table=8", "table of sw1 cannot" },
		{ "nic.reordering=tolerate", "reordering of h1 cannot" },
		{ "nic.host_buffer=1MB", "host_buffer of h1 cannot" },
	};
	CLEANUP(lab_freep) struct lab *lab = LAB_TEXT(STAR_OF_4);
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_null(lab_change(lab, rows[i], 1, NULL, &err));
		lab_text_assert_message(&err, rows[i][1]);
	}
	assert_null(lab_change(lab, (char *[]){ "switch.latency=1us" }, 1, "h1", &err));
	lab_text_assert_message(&err, "no switch 'h1'");
}

static void a_shadowed_change_says_what_overrides_it(void **state)
{
	(void)state;
	CLEANUP(lab_freep) struct lab *lab = LAB_TEXT(LEAF_SPINE_2X2);
	CLEANUP(lab_freep) struct lab *one = changed(lab, "switch.ecn.kmin=9KB", "leaf2");
	CLEANUP(lab_freep) struct lab *two = changed(one, "switch.ecn.kmin=5KB", NULL);
	CLEANUP(lab_freep) struct lab *three = changed(two, "switch.ecn.kmax=1MB", NULL);

	assert_true(!one->warning && two->warning && !three->warning);
	assert_non_null(strstr(two->warning, "switches.leaf2.ecn.kmin=9KB"));
}

static void a_running_switch_keeps_its_automatic_size(void **state)
{
	(void)state;
	CLEANUP(lab_freep) struct lab *lab = LAB_TEXT(STAR_OF_4);
	CLEANUP(lab_freep) struct lab *next = changed(lab, "switch.buffer.headroom=6MiB", NULL);
	struct error err;
	CLEANUP(lab_freep) struct lab *rebuilt = lab_build(next->doc, &err);

	assert_int_equal(next->nodes[4].sw.pool_bytes, (8 << 20) - 4 * 4096);
	assert_true(lab_text_same(next, rebuilt));
	assert_null(lab_change(lab, (char *[]){ "switch.buffer.headroom=8MiB" }, 1, NULL, &err));
	lab_text_assert_message(&err, "no buffer left");
}

static void events_come_in_time_order_and_may_overlap(void **state)
{
	(void)state;
	CLEANUP(lab_freep)
	struct lab *lab =
		LAB_TEXT(LEAF_SPINE_2X2 "events:\n"
					"- {at: 2ms, for: 2ms, link: leaf2/spine1, loss: 1%}\n"
					"- {at: 1ms, for: 2ms, link: leaf1/spine1, state: down}\n"
					"- {at: 4ms, host: [h1, h3..h4], pause_storm: [3]}\n");
	CLEANUP(lab_freep) struct lab *at_2ms = after_events(lab, 2);
	CLEANUP(lab_freep) struct lab *at_3ms = after_events(lab, 3);
	CLEANUP(lab_freep) struct lab *at_4ms = after_events(lab, 5);

	assert_int_equal(lab->event_count, 5);
	for (u32 i = 0; i < 5; i++)
		assert_int_equal(lab->events[i].at_ps, min_u64(i + 1, 4) * PS_PER_MS);
	assert_false(lab_text_link(at_2ms, "leaf1-p3")->up);
	assert_true(lab_text_link(at_3ms, "leaf1-p3")->up);
	assert_true(lab_text_link(at_3ms, "leaf2-p3")->loss == 0.01);
	assert_true(lab_text_link(at_4ms, "leaf2-p3")->loss == 0);
	assert_true(at_4ms->nodes[3].nic.storm_priorities == 8 &&
		    !at_4ms->nodes[1].nic.storm_priorities);
}

static void the_end_of_an_event_restores_the_lab(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ "switch.ecn=off", "{set: {switch.ecn.kmin: 1KB}}" },
		{ "switch.ecn=on", "{set: {switch.ecn.kmin: 1KB}}" },
		{ "switch.ecn=on", "{set: {switch.ecn: {kmin: 1KB}}}" },
		{ "switch.ecn.kmin=5KB", "{set: {switch.ecn: off}}" },
		{ "switch.transmit=on", "{set: {switch.transmit: off}}" },
		{ "switch.watchdog={}", "{set: {switch.watchdog.action: alert}}" },
		{ "seed=1",
		  "{set: {switch.watchdog.action: alert, switch.latency: 1us}, node: sw1}" },
		{ "switch.buffer.alpha=2", "{set: {switch.buffer.static: 1MB}}" },
		{ "links.h1.cable=3m", "{link: h1, delay: 2us, speed: 1G}" },
		{ "nic.receive_rate=9G", "{host: h1..h2, receive_rate: 0}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		CLEANUP(freep) char *event = xasprintf("events.0=%s", rows[i][1]);
		CLEANUP(lab_freep)
		struct lab *lab = LAB_TEXT(STAR_OF_4, rows[i][0], event, "events.0.at=1ms",
					   "events.0.for=1ms");
		CLEANUP(lab_freep) struct lab *during = after_events(lab, 1);
		CLEANUP(lab_freep) struct lab *after = after_events(lab, 2);

		if (lab_text_same(lab, during) || !lab_text_same(lab, after))
			fail_msg("%s after %s", event, rows[i][0]);
	}
}

static void events_that_could_not_apply_are_refused_at_load(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ "[{at: 1ms, link: h9, state: down}]", "no node 'h9'" },
		{ "[{at: 1ms, link: h1}]", "changes nothing" },
		{ "[{link: h1, state: down}]", "'at' is missing" },
		{ "[{at: 1ms, link: h1, host: h1}]", "exactly one of" },
		{ "[{at: 1ms, host: h1, loss: 1%}]",
		  "'loss' does not apply to an event on a host" },
		{ "[{at: 1ms, set: {mtu: 512}}]",
		  "test.yaml:2: events: at 1ms: mtu cannot change" },
		{ "[{at: 2ms, set: {switch.ecn.kmin: 1MB}}, {at: 1ms, set: {switch.ecn.kmax: "
		  "500KB}}]",
		  "at 2ms: switch.ecn.kmin=1MB: ecn: kmin (1MB) is above kmax (500KB)" },
		{ "[{at: 0, for: 2ms, link: h1, loss: 1%}, {at: 1ms, for: 2ms, link: h1, loss: "
		  "2%}]",
		  "its end would also undo links.h1.loss=2%" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		CLEANUP(freep) char *text = xasprintf(STAR_OF_4 "events: %s", rows[i][0]);

		LAB_TEXT_REFUSED(rows[i][1], text);
	}
	lab_free(LAB_TEXT(STAR_OF_4 "events: [{at: 0, for: 2ms, link: h1, loss: 1%},\n"
				    "  {at: 1ms, for: 1ms, link: h1, loss: 2%}]"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_leaves_the_running_lab_alone_and_outlives_it),
		cmocka_unit_test(what_is_fixed_is_refused_by_name),
		cmocka_unit_test(a_shadowed_change_says_what_overrides_it),
		cmocka_unit_test(a_running_switch_keeps_its_automatic_size),
		cmocka_unit_test(events_come_in_time_order_and_may_overlap),
		cmocka_unit_test(the_end_of_an_event_restores_the_lab),
		cmocka_unit_test(events_that_could_not_apply_are_refused_at_load),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
