"""Fabrics of many switches: routes, load balancing, rails and workloads."""
import pytest
from pytest import approx

import harness
from arithmetic import (data_frames, drops, flow, goodput_bps, last_fct_ns, leaf_spine, message_ns,
                        packets, port, star)

SHIFT = leaf_spine(4, 4, 4, {"pattern": "shift", "by": 4, "size": "2MB"})
SPRAY = "switch.load_balancing.mode=spray"
TOLERATE = "nic.reordering=tolerate"


def test_ecmp_collisions_slow_the_reference_lab_and_spraying_mends_it():
    lab, wire_time_ns = harness.shared("labs/leaf-spine.yaml"), message_ns(10**7, 100)
    hashed, sprayed = harness.run(lab), harness.run(lab, SPRAY, TOLERATE)
    assert last_fct_ns(hashed) > 1.9 * wire_time_ns
    assert hashed["totals"]["reordered_packets"] == hashed["totals"]["drops"] == 0
    assert wire_time_ns < last_fct_ns(sprayed) < 1.15 * wire_time_ns
    assert sprayed["totals"]["retransmitted_packets"] == 0
    assert all(entry["utilisation"] > 0.85 for entry in sprayed["ports"] if entry["uplink"])


def test_reordering_costs_go_back_n_dearly_and_a_tolerant_nic_nothing():
    longer = "links.leaf1/spine1.delay=3us"
    tolerant = harness.run(SHIFT, SPRAY, longer, TOLERATE)
    strict = harness.run(SHIFT, SPRAY, longer)
    assert tolerant["totals"]["reordered_packets"] > 0
    assert tolerant["totals"]["retransmitted_packets"] == 0 == strict["totals"]["drops"]
    assert strict["totals"]["retransmitted_packets"] > packets(2 * 10**6)
    assert last_fct_ns(strict) > 2 * last_fct_ns(tolerant)


def bursts_over_unequal_paths(mode, inactivity="20us", seed=1):
    """One of two spines is 5 us further away, and a quarter as fast."""
    bursts = [flow(f"h{i}", f"h{i + 4}", "100KB", repeat=25, gap="40us", start=f"{13 * i}us")
              for i in range(1, 5)]
    return harness.run(leaf_spine(
        2, 2, 4, *bursts, seed=seed, links={"leaf1/spine2": {"delay": "6us", "speed": "25Gbps"}},
        switch={"load_balancing": {"mode": mode, "inactivity": inactivity}}))


def test_flowlets_beat_ecmp_on_bursts_and_reorder_nothing():
    mean_ns = {"ecmp": 0, "flowlet": 0}
    for mode in mean_ns:
        for seed in range(1, 7):
            result = bursts_over_unequal_paths(mode, seed=seed)
            mean_ns[mode] += sum(entry["fct_mean_ns"] for entry in result["traffic"])
            assert result["totals"]["reordered_packets"] == 0
            assert (result["totals"]["path_changes"] > 0) == (mode == "flowlet")
    assert mean_ns["flowlet"] < 0.9 * mean_ns["ecmp"]


@pytest.mark.parametrize("mode", ["flowlet", "letflow"])
@pytest.mark.parametrize("inactivity_us, reorders", [(2, True), (6, False)])
def test_a_timer_shorter_than_the_difference_in_delay_reorders(mode, inactivity_us, reorders):
    """Bursts of four packets come 3.1 or 6.1 us apart, and the paths differ by 5 us."""
    bursts = flow("h1", "h2", "4KiB", repeat=200, every=f"{6.5 if not reorders else 3.5}us")
    totals = harness.run(leaf_spine(
        2, 2, 1, bursts, links={"leaf1/spine2": {"delay": "6us"}}, nic={"reordering": "tolerate"},
        switch={"load_balancing": {"mode": mode, "inactivity": f"{inactivity_us}us"}}))["totals"]
    assert totals["path_changes"] > 50
    assert (totals["reordered_packets"] > 0) == reorders


@pytest.mark.parametrize("mode, share", [("letflow", 0.5), ("flowlet", 0)])
def test_flowlet_avoids_a_busy_uplink_and_letflow_does_not_look(mode, share):
    lab = leaf_spine(2, 2, 2, flow("h1", "h3", duration="5ms", rate="80Gbps", priority=0),
                     flow("h2", "h4", "1KB", repeat=400, every="10us", start="100us"),
                     routes=[{"node": "leaf1", "to": "h3", "via": "spine1"}],
                     switch={"load_balancing": {"mode": mode, "inactivity": "5us"}})
    # Four standard deviations of 400 fair tosses.
    assert 400 - data_frames(harness.run(lab), "leaf1", "spine2") == approx(400 * share, rel=0.2)


def test_a_flowlet_table_of_one_entry_gives_all_flows_one_path():
    def uplinks_used(table):
        result = harness.run(SHIFT, "traffic.0.size=50KB", "traffic.0.qps=8",
                             f"switch.load_balancing={{mode: letflow, table: {table}}}")
        return sum(data_frames(result, "leaf1", f"spine{i}") > 0 for i in range(1, 5))
    assert (uplinks_used(1), uplinks_used(1024)) == (1, 4)


def test_a_fat_tree_uses_every_core_unless_its_switches_hash_alike():
    def core_frames(*settings):
        result = harness.run({"topology": {"kind": "fat-tree", "k": 4}, "traffic": [
            {"pattern": "all-to-all", "size": "1KB", "qps": 8}]}, *settings)
        return [data_frames(result, f"core{i}") for i in range(1, 5)]
    between_pods = 16 * 12 * 8
    assert core_frames() == approx([between_pods / 4] * 4, rel=0.2)
    polarised = core_frames("switch.load_balancing.seed=7")
    assert sorted(polarised) == approx([0, 0, between_pods / 2, between_pods / 2], rel=0.15)


@pytest.mark.parametrize("routes, spines", [
    ([("h2", "spine2")], [2]),
    ([("h2", ["spine1", "spine3"])], [1, 3]),
    ([("10.0.0.0/8", "spine2")], [1, 2, 3]),  # the computed /24 is longer
    ([("10.0.2.2/32", "spine3"), ("h2", "spine1"), ("10.0.2.0/25", "spine2")], [3]),
    ([("10.0.2.0/31", "spine3"), ("10.0.2.0/30", "spine2"), ("h2", "spine1")], [2]),
    ([("10.0.2.128/25", "spine3"), ("h2", "spine1")], [1]),
])
def test_the_longest_pinned_prefix_wins(routes, spines):
    result = harness.run(leaf_spine(2, 3, 1, flow("h1", "h2", "1KB", qps=64), routes=[
        {"node": "leaf1", "to": to, "via": via} for to, via in routes]))
    assert [i for i in (1, 2, 3) if data_frames(result, "leaf1", f"spine{i}")] == spines


def test_a_routing_loop_ends_with_the_ttl():
    result = harness.run(leaf_spine(2, 1, 1, flow("h1", "h2", "10KiB", transport="udp"),
                                    routes=[{"node": "spine1", "to": "h2", "via": "leaf1"}]))
    assert drops(result) == {"ttl_expired": 10}
    assert result["totals"]["frame_hops"] == 10 * 64


@pytest.mark.parametrize("collective, steps", [("all-reduce", 14), ("all-gather", 7),
                                               ("reduce-scatter", 7), ("all-to-all", 7)])
def test_a_collective_on_a_star_fills_its_links(collective, steps):
    result = harness.run(star(8, {"collective": collective, "size": "32MB"}, mtu=4096))
    (job,) = result["jobs"]
    assert 0.95 < job["busbw_bytes_per_s"] * 8 / goodput_bps(100, 4096) < 1
    assert job["jct_ns"] > steps * (message_ns(4 * 10**6, 100, 4096) + 2000)
    assert data_frames(result, "h1") == steps * packets(4 * 10**6, 4096)


def rail(*traffic, **topology):
    result = harness.run({"traffic": list(traffic), "topology": {
        "kind": "rail", "servers": 4, "gpus_per_server": 4, "spines": 2, **topology}})
    frames = {tier: 0 for tier in ("leaf", "spine", "scale-up")}
    for switch in result["switches"]:
        frames[switch["tier"]] += data_frames(result, switch["name"])
    return result, frames


def test_a_ring_on_rails_works_every_nic_and_no_spine():
    result, frames = rail({"collective": "all-reduce", "size": "16MiB"})
    assert frames["spine"] == 0 < frames["scale-up"]
    # Each of 4 rings has a quarter, in 16 chunks of 256 packets, and takes 30 steps.
    assert {port(result, f"h{i}-p1")["tx_data_frames"] for i in range(1, 17)} == {30 * 256}


@pytest.mark.parametrize("to, cross_rail, expected", [
    ("h2", "spine", {"leaf": 0, "spine": 0, "scale-up": 1024}),
    ("h5", "spine", {"leaf": 1024, "spine": 0, "scale-up": 0}),
    ("h6", "spine", {"leaf": 2048, "spine": 1024, "scale-up": 0}),
    ("h6", "scale-up", {"leaf": 1024, "spine": 0, "scale-up": 1024}),
])
def test_a_transfer_on_rails_takes_the_way_it_is_told(to, cross_rail, expected):
    assert rail(flow("h1", to, "1MiB"), cross_rail=cross_rail)[1] == expected


def test_poisson_arrivals_offer_their_load():
    result = harness.run(star(8, {"pattern": "poisson", "load": "40%", "duration": "5ms",
                                  "size": "50KB"}))
    expected_flows = 8 * 0.4 * 5e6 / message_ns(50_000, 100)
    assert len(result["flows"]) == approx(expected_flows, abs=4 * expected_flows**0.5)
    assert all(entry["slowdown"] > 0.999 for entry in result["flows"])
    starts = [entry["start_ns"] for entry in result["flows"]]
    gaps = [later - earlier for earlier, later in zip(starts, starts[1:])]
    # Of exponential gaps, one in e is longer than the mean.
    assert sum(gap > 5e6 / expected_flows for gap in gaps) / len(gaps) == approx(0.368, abs=0.03)


def test_udp_loses_what_does_not_fit_the_link():
    streams = flow("h1..h2", "h3", duration="5ms", rate="80Gbps", transport="udp", priority=0)
    result = harness.run(star(3, streams, switch={"buffer": {"lossy": {"static": "50KB"}}}))
    assert result["traffic"][0]["loss_share"] == approx(1 - 100 / 160, abs=0.002)
    assert list(drops(result)) == ["queue_full"]


@pytest.mark.parametrize("amount", [{"size": "1MB"}, {"duration": "100us", "rate": "100Gbps"}])
def test_udp_that_waits_in_a_queue_is_timed_to_its_arrival(amount):
    """Three senders are done in a third of the time that their one receiver's link needs."""
    result = harness.run(star(4, flow("h1..h3", "h4", transport="udp", **amount)))
    (workload,) = result["traffic"]
    link_ns = workload["bytes"] * 8e9 / goodput_bps(100)
    assert workload["loss_share"] == 0
    assert result["duration_ns"] == workload["end_ns"] == approx(link_ns + 2000, rel=0.002)
    assert workload["goodput_bps"] == approx(goodput_bps(100), rel=0.01)
    assert workload["goodput_max_bps"] == approx(goodput_bps(100) / 3, rel=0.01)
    assert port(result, "sw1-p4")["utilisation"] > 0.99


def test_a_victim_is_blocked_behind_an_incast_that_it_has_no_part_in():
    """h2's frames share a paused uplink with h1's, whose receiver takes 10 Gb/s."""
    def victim_bps(priority):
        return harness.run(leaf_spine(
            2, 1, 2, flow("h1", "h3", duration="3ms"),
            flow("h2", "h4", duration="2ms", start="1ms", rate="50Gbps", priority=priority),
            links={"h3": {"speed": "10Gbps"}},
            switch={"ecn": "off", "pfc": {"priorities": [3, 4]}, "buffer": {"static": "100KB"}},
        ))["flows"][1]["goodput_bps"]
    assert goodput_bps(5) < victim_bps(3) < goodput_bps(10)
    assert victim_bps(4) == approx(goodput_bps(50), rel=0.02)
