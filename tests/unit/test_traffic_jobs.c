// SPDX-License-Identifier: MIT
/* At 100 Gb/s the mock NIC sends 1 MB in 80 us; it arrives 1 us later, and its ACK after 2 us. */
#include <string.h>

#include "support/mock_nic.h"

#define STAR "topology: {kind: star, hosts: 4}\nlink: {speed: 100Gbps}\n"
#define RAIL_WITH(more)                                                                            \
	"link: {speed: 100Gbps}\ntopology: {kind: rail, servers: 3, gpus_per_server: 4, "          \
	"servers_per_leaf: 3, spines: 1, scale_up: {speed: 800Gbps}" more "}\n"
#define RAIL RAIL_WITH(", cross_rail: spine")
#define RELAYING_RAIL RAIL_WITH(", cross_rail: scale-up")
#define JOB(key) result_number(result, "jobs", 0, key)

static bool by_network(const struct mock_nic *nic, const struct mock_post *post)
{
	bool network = post->from_port == nic->lab->nodes[post->from].first_port;

	assert_int_equal(post->to_port, nic->lab->nodes[post->to].first_port + !network);
	assert_int_equal(network, post->from / 4 != post->to / 4);
	return network;
}

static void bandwidths_follow_nccl_tests(void **state)
{
	static const struct {
		const char *name;
		u32 steps;
		double bus_factor;
	} cases[] = {
		{ "all-reduce", 6, 1.5 },
		{ "all-gather", 3, 0.75 },
		{ "reduce-scatter", 3, 0.75 },
		{ "all-to-all", 3, 0.75 },
	};

	(void)state;
	for (u32 i = 0; i < ARRAY_SIZE(cases); i++) {
		NIC nic = MOCK_NIC(STAR "traffic: [{collective: %s, size: 4MB, qps: 2, repeat: 3, "
					"gap: 1ms}]",
				   cases[i].name);
		json_auto_t *result = mock_nic_finish(nic);
		double iteration_ns = cases[i].steps * 81000 + 1000;

		assert_int_equal(result_count(result, "flows"), 0);
		assert_string_equal(result_text(result, "jobs", 0, "collective"), cases[i].name);
		assert_within(JOB("iteration_mean_ns"), iteration_ns, 0);
		assert_within(JOB("jct_ns"), 3 * iteration_ns + 2e6, 0);
		assert_within(JOB("algbw_bytes_per_s"), 4e15 / iteration_ns, 1);
		assert_within(JOB("busbw_bytes_per_s"), 4e15 / iteration_ns * cases[i].bus_factor,
			      1);
		assert_within(JOB("retransmitted_packets"), nic->post_count, 0);
		assert_int_equal(nic->post_count, 3 * 4 * 2 * cases[i].steps);
		assert_int_equal(nic->opens, i < 3 ? 8 : 24);
		assert_int_equal(nic->open_qps, 0);
	}
}

/* Rank 0's port is kept busy by a flow at first, so the ranks fall out of step. */
static void check_steps(const char *collective, u32 steps)
{
	NIC nic = MOCK_NIC(STAR "traffic:\n- {from: h1, to: h2, size: 5MB}\n"
				"- {collective: %s, size: 4000003B, qps: 3}",
			   collective);
	bool ring = strcmp(collective, "all-to-all") != 0;
	u64 posted_ps[4][6], arrived_ps[4][6] = { 0 }, chunk_bytes[4][6] = { 0 };
	u32 posts[4] = { 0 };

	json_decref(mock_nic_finish(nic));
	for (const struct mock_post *post = nic->posts + 1; post < nic->posts + nic->post_count;
	     post++) {
		u32 step = posts[post->from]++ / 3;

		assert_in_range(step, 0, steps - 1);
		assert_int_equal(post->to, (post->from + (ring ? 1 : step + 1)) % 4);
		posted_ps[post->from][step] = post->posted_ps;
		arrived_ps[post->to][step] =
			max_u64(arrived_ps[post->to][step], post->delivered_ps);
		chunk_bytes[post->to][step] += post->bytes;
	}
	for (u32 rank = 0; rank < 4; rank++) {
		assert_int_equal(posts[rank], 3 * steps);
		for (u32 step = 1; step < steps; step++) {
			assert_int_equal(posted_ps[rank][step], max_u64(arrived_ps[rank][step - 1],
									posted_ps[rank][step - 1]));
			/* A ring passes on the chunk that came; an exchange sends each its own. */
			assert_int_equal(chunk_bytes[(rank + ring) % 4][step],
					 chunk_bytes[rank][step - 1]);
		}
	}
	assert_int_equal(chunk_bytes[0][0] + chunk_bytes[1][0] + chunk_bytes[2][0] +
				 chunk_bytes[3][0],
			 4000003);
}

static void each_step_waits_for_the_chunk_before(void **state)
{
	(void)state;
	check_steps("all-reduce", 6);
	check_steps("all-gather", 3);
	check_steps("all-to-all", 3);
}

static void a_rank_far_ahead_keeps_to_its_window(void **state)
{
	NIC nic =
		MOCK_NIC("topology: {kind: star, hosts: 40}\nlink: {speed: 100Gbps}\ntraffic:\n"
			 "- {from: h1, to: h2, size: 5MB}\n- {collective: all-reduce, size: 40KB}");
	json_auto_t *result = mock_nic_finish(nic);

	(void)state;
	assert_int_equal(nic->deepest_queue, 32);
	assert_within(result_number(result, "traffic", 1, "delivered_bytes"), 78 * 40000, 0);
}

/* Gives a bit for each host whose NIC sent; each must have sent `nic_bytes`. */
static u32 check_rail_rings(const char *hosts, double nic_bytes)
{
	NIC nic = MOCK_NIC(RAIL "traffic: [{collective: all-reduce, size: 48MB, hosts: [%s]}]",
			   hosts);
	json_auto_t *result = mock_nic_finish(nic);
	u64 sent_bytes[12] = { 0 };
	u32 senders = 0;

	for (u32 i = 0; i < nic->post_count; i++) {
		if (!by_network(nic, &nic->posts[i]))
			continue;
		assert_int_equal(nic->posts[i].from % 4, nic->posts[i].to % 4);
		sent_bytes[nic->posts[i].from] += nic->posts[i].bytes;
		senders |= BIT(nic->posts[i].from);
	}
	for (u32 host = 0; host < 12; host++)
		if (sent_bytes[host])
			assert_within(sent_bytes[host], nic_bytes, 0);
	assert_within(result_number(result, "traffic", 0, "delivered_bytes"),
		      2 * (JOB("ranks") - 1) * 48e6, 0);
	return senders;
}

static void rings_keep_to_their_rails(void **state)
{
	(void)state;
	assert_int_equal(check_rail_rings("h1..h12", 48e6 / 4 * 22 / 12), 0xfff);
	assert_int_equal(check_rail_rings("h1..h4", 0), 0);
	assert_int_equal(check_rail_rings("h2, h6, h10", 48e6 * 4 / 3), 0x222);
	/* Only rails 0 and 1 reach both servers. */
	assert_int_equal(check_rail_rings("h5, h1..h4, h6", 48e6 / 2 * 10 / 6), 0x33);
}

static void ranks_without_a_common_rail_still_form_a_ring(void **state)
{
	NIC nic = MOCK_NIC(RAIL
			   "traffic: [{collective: all-gather, size: 3MB, hosts: [h1, h7, h2]}]");
	u32 network_posts = 0;

	(void)state;
	json_decref(mock_nic_finish(nic));
	for (u32 i = 0; i < nic->post_count; i++)
		network_posts += by_network(nic, &nic->posts[i]);
	assert_int_equal(nic->post_count, 6);
	assert_int_equal(network_posts, 4);
}

static void a_cross_rail_flow_is_relayed_in_pieces(void **state)
{
	NIC nic = MOCK_NIC(RELAYING_RAIL "traffic: [{from: h1, to: h7, size: 50MiB}]");
	NIC direct = MOCK_NIC(RAIL "traffic: [{from: h1, to: h7, size: 50MiB}]");
	json_auto_t *result = mock_nic_finish(nic);

	(void)state;
	assert_int_equal(nic->post_count, 200);
	for (u32 i = 0; i < nic->post_count; i++) {
		bool network = by_network(nic, &nic->posts[i]);

		assert_int_equal(nic->posts[i].from, network ? 2 : 0);
		assert_int_equal(nic->posts[i].to, network ? 6 : 2);
		assert_int_equal(nic->posts[i].bytes, 512 << 10);
	}
	/* One piece over scale-up, and then all of them without a gap. */
	assert_within(result_number(result, "flows", 0, "fct_ns"),
		      (512 << 10) * 0.01 + 1000 + (50 << 20) * 0.08 + 2000, 0.5);
	json_decref(mock_nic_finish(direct));
	assert_int_equal(direct->post_count, 1);
	assert_true(by_network(direct, &direct->posts[0]));
}

static void a_failed_qp_fails_its_job_alone(void **state)
{
	NIC nic = MOCK_NIC(STAR "traffic:\n- {collective: all-reduce, size: 4MB, qps: 2}\n"
				"- {collective: all-to-all, size: 4MB, hosts: h3..h4}");

	(void)state;
	nic->dead_host = 1;
	json_auto_t *result = mock_nic_finish(nic);

	assert_string_equal(result_text(result, "jobs", 0, "failure"), "retry_exceeded");
	assert_true(json_is_null(result_field(result, "jobs", 0, "jct_ns")));
	assert_true(json_is_null(result_field(result, "jobs", 0, "busbw_bytes_per_s")));
	assert_string_equal(result_text(result, "jobs", 1, "status"), "finished");
	assert_int_equal(traffic_progress(nic->traffic).flows_failed, 1);
	assert_int_equal(nic->open_qps, 0);
}

static void check_refused(struct workload workload, u32 hosts, const char *words)
{
	CLEANUP(lab_freep) struct lab *lab = mock_nic_lab(STAR);
	CLEANUP(freep) u32 *nodes = xcalloc(hosts, sizeof(*nodes));
	struct lab planned = *lab;
	struct traffic_capacity capacity;
	struct error err;

	workload.name = workload.place = "job";
	workload.kind = WORKLOAD_COLLECTIVE;
	workload.from = (struct host_set){ nodes, hosts };
	planned.workloads = &workload;
	planned.workload_count = 1;
	assert_int_equal(traffic_plan(&planned, false, &capacity, &err), -1);
	assert_int_equal(err.status, STATUS_BAD_INPUT);
	assert_non_null(strstr(err.text, words));
}

static void what_cannot_be_played_is_refused(void **state)
{
	(void)state;
	check_refused((struct workload){ .size_bytes = 7, .qps = 2 }, 4, "at least 8B");
	check_refused((struct workload){ .collective = COLLECTIVE_ALL_TO_ALL,
					 .size_bytes = 1 << 30,
					 .qps = 1 },
		      2000, "3998000, and the limit is 1048575");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bandwidths_follow_nccl_tests),
		cmocka_unit_test(each_step_waits_for_the_chunk_before),
		cmocka_unit_test(a_rank_far_ahead_keeps_to_its_window),
		cmocka_unit_test(rings_keep_to_their_rails),
		cmocka_unit_test(ranks_without_a_common_rail_still_form_a_ring),
		cmocka_unit_test(a_cross_rail_flow_is_relayed_in_pieces),
		cmocka_unit_test(a_failed_qp_fails_its_job_alone),
		cmocka_unit_test(what_cannot_be_played_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
