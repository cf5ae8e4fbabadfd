"""`check`: each error's harm happens in a run, and its printed remedy removes it."""
import json
import shlex

import pytest

import harness
from harness import rocelab, run, run_text, write_lab

INCAST = """
topology: {kind: star, hosts: 9}
traffic: [{from: h1..h8, to: h9, size: 1MB}]
"""
TWO_LEAVES = """
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 4, uplink: {speed: 400Gbps}}
traffic: [{from: h1..h4, to: h5, size: 2MB}]
"""
# Each host sends two switches further round, so every link carries two flows.
RING = """
topology:
  kind: explicit
  hosts: h1..h5
  switches: s1..s5
  links: [{a: h1, b: s1}, {a: h2, b: s2}, {a: h3, b: s3}, {a: h4, b: s4}, {a: h5, b: s5},
          {a: s1, b: s2}, {a: s2, b: s3}, {a: s3, b: s4}, {a: s4, b: s5}, {a: s5, b: s1}]
traffic: [{pattern: shift, by: 2, size: 3MB}]
"""
TRIANGLE = """
topology:
  kind: explicit
  hosts: h1..h3
  switches: s1..s3
  links: [{a: h1, b: s1}, {a: h2, b: s2}, {a: h3, b: s3},
          {a: s1, b: s2}, {a: s2, b: s3}, {a: s3, b: s1}]
routes: [{node: s1, to: h3, via: s2}, {node: s2, to: h1, via: s3}, {node: s3, to: h2, via: s1}]
traffic: [{pattern: shift, by: 2, size: 3MB}]
"""
SPINES = """
topology: {kind: leaf-spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
traffic: [{pattern: shift, by: 4, size: 500KB}]
"""
SPRAY = "switch.load_balancing.mode=spray"
PFC_ONLY = ("nic.dcqcn=off", "switch.buffer.static=50KB", "switch.buffer.lossy.static=300KB")


@pytest.fixture
def check(tmp_path):
    def review(lab, *settings, args=("--json",)):
        changes = [word for setting in settings for word in ("--set", setting)]
        done = rocelab("check", write_lab(tmp_path, lab), *changes, *args, status=None)
        assert done.returncode in (0, 1), done.stderr
        if not args:
            return done.stdout
        report = json.loads(done.stdout)
        assert done.returncode == (report["errors"] > 0)
        return report
    return review


def rules(report, severity=None):
    return [finding["rule"] for finding in report["findings"]
            if severity in (None, finding["severity"])]


@pytest.fixture
def mend(check):
    """The settings with the remedy that is printed for their only error, as a shell reads it."""
    def with_remedy(rule, lab, *settings):
        assert set(rules(check(lab, *settings), "error")) == {rule}
        text = check(lab, *settings, args=())
        remedy = text.split("To mend every error at once:\n" if "To mend" in text
                            else "Remedy:\n")[1].split("\n\n")[0]
        words = shlex.split(remedy.replace("\\\n", ""))
        assert set(words[::2]) == {"--set"}
        mended = (*settings, *words[1::2])
        assert not rules(check(lab, *mended), "error")
        return mended
    return with_remedy


@pytest.fixture
def heed(check):
    """The settings with the remedy of their only finding, which is a warning."""
    def with_remedy(rule, lab, *settings):
        report = check(lab, *settings)
        assert rules(report) == rules(report, "warning") == [rule]
        mended = (*settings, *report["findings"][0]["remedy"])
        assert not rules(check(lab, *mended))
        return mended
    return with_remedy


def drops(result):
    return {drop["reason"] for drop in result["drops"]}


DROPPING = {
    "long cable": ("headroom", INCAST, "headroom_full",
                   "link.cable=1km", "switch.buffer.headroom=60KB"),
    "no headroom": ("headroom", INCAST, "headroom_full", "switch.buffer.headroom=0"),
    "port override": ("headroom", INCAST, "headroom_full", "switch.buffer.headroom=5KB",
                      "ports.sw1-p2.priorities.3.buffer.headroom=5KB"),
    "small packets": ("headroom", INCAST, "headroom_full",
                      "traffic.0.mtu=256", "switch.buffer.headroom=64KB"),
    "shared headroom": ("headroom-pool", INCAST, "headroom_full",
                        "switch.buffer.headroom_pool=150KB"),
    "lossy dscp": ("roce-in-lossy-class", INCAST, "queue_full", "traffic.0.dscp=10"),
    "nic ignores pauses": ("pfc-mismatch", INCAST, "headroom_full", "hosts.h1..h3.nic.pfc=off"),
    "spine without pfc": ("pfc-mismatch", TWO_LEAVES, "headroom_full", "switches.spine.pfc=off"),
    "remapped": ("class-changes", TWO_LEAVES, "queue_full", "ports.leaf2-p5.dscp_map.26=1"),
    "remapped, lossless": ("class-changes", TWO_LEAVES, "headroom_full",
                           "switch.pfc.priorities=[3, 4]", "ports.leaf2-p5.dscp_map.26=4"),
    "wred": ("drop-before-pause", INCAST, "wred_non_ect", "traffic.0.ect=off",
             "switch.ecn={kmin: 100KB, kmax: 200KB, non_ect: drop}"),
}


@pytest.mark.parametrize("case", DROPPING)
def test_errors_that_drop(mend, case):
    rule, lab, reason, *settings = DROPPING[case]
    mended = mend(rule, lab, *PFC_ONLY, *settings)
    assert reason in drops(run(lab, *PFC_ONLY, *settings, "duration=500us", status=None))
    after = run(lab, *mended)
    assert not after["drops"] and after["totals"]["pause_frames"]


def test_headroom_error_begins_near_where_drops_do(check):
    stalled = (*PFC_ONLY, "link.cable=300m", "switch.transmit=off", "duration=100us")
    # 100 Gb/s x (3 us + 394 quanta) + 2 x 1122 + 84 = 65,044 B, at 1280 / 1106, plus a frame.
    needed = 75520 + 1280
    for headroom, faulted, dropped in ((needed, False, False), (needed - 1, True, False),
                                       (needed * 93 // 100, True, True)):
        settings = (*stalled, f"switch.buffer.headroom={headroom}B")
        report = check(INCAST, *settings)
        assert rules(report) == ["headroom" if faulted else "headroom-small-frames"]
        assert bool(run(INCAST, *settings)["drops"]) == dropped
    assert f"= {needed} B" in report["findings"][0]["arithmetic"][2]


@pytest.mark.parametrize("setting", ["switch.buffer={size: 1MiB}",
                                     "switch.buffer={size: 300KB}",
                                     "switch.buffer={size: 8MiB, pool: 9MiB}"])
def test_settings_that_a_run_refuses_are_still_reviewed(mend, setting):
    settings = ("nic.dcqcn=off", setting, "events=[{at: 1us, set: {switch.ecn.pmax: 5%}}]")
    assert "buffer" in run_text(INCAST, *settings, status=2).stderr
    assert not run(INCAST, *mend("buffer-exhausted", INCAST, *settings))["drops"]


def test_overcommitted_buffer_holds_more_than_it_has(mend):
    settings = ("nic.dcqcn=off", "switch.buffer={size: 2MiB, pool: 2MiB, alpha: 8}")
    assert run(INCAST, *settings)["totals"]["peak_queue_bytes"] > 2 << 20
    after = run(INCAST, *mend("buffer-overcommitted", INCAST, *settings))
    assert after["totals"]["peak_queue_bytes"] <= 2 << 20 and not after["drops"]


def test_a_remedy_also_mends_what_it_would_break(mend):
    settings = (*PFC_ONLY, "link.cable=1km", "switch.buffer.size=3MiB",
                "switch.buffer.headroom=60KB")
    mended = mend("headroom", INCAST, *settings)
    assert len(mended) == len(settings) + 2
    assert not run(INCAST, *mended)["drops"]


def test_pfc_before_ecn(mend):
    settings = ("traffic.0={from: h1..h2, to: h9, size: 10MB}", "switch.buffer.static=400KB",
                "switch.ecn={kmin: 1MiB, kmax: 2MiB}")
    before = run(INCAST, *settings)["totals"]
    after = run(INCAST, *mend("pfc-before-ecn", INCAST, *settings))["totals"]
    assert before["pause_frames"] and not before["ecn_marked"]
    assert after["ecn_marked"] and not after["pause_frames"]


@pytest.mark.parametrize("setting", ["switch.dscp_map.48=3", "nic.dcqcn.cnp_dscp=26",
                                     "nic.dcqcn.cnp_802p_prio=3"])
def test_cnps_behind_data_slow_senders_late(mend, setting):
    # h1 is slow, so a queue stands before it and pauses h3, whose CNPs for h1 go that way.
    lab = """
    topology: {kind: star, hosts: 3}
    links: {h3: {speed: 25Gbps}}
    switch: {buffer: {static: 2MB}, ecn: {kmin: 100KB, kmax: 200KB}}
    hosts: {h1: {nic: {receive_rate: 1Gbps}}}
    duration: 2ms
    traffic:
      - {from: h3, to: h1, duration: 2ms, ect: off}
      - {from: h1, to: h3, duration: 1ms, start: 1ms}
    """

    def queue_towards_h3(result):
        port = next(port for port in result["ports"] if port["name"] == "sw1-p3")
        return next(c["peak_queue_bytes"] for c in port["classes"] if c["priority"] == 3)

    after = queue_towards_h3(run(lab, *mend("cnp-in-data-class", lab, setting)))
    assert queue_towards_h3(run(lab, setting)) > 2 * after


@pytest.mark.parametrize("lab", [RING, TRIANGLE], ids=["shortest routes", "pinned routes"])
def test_deadlock(check, mend, lab):
    stuck = run(lab, *PFC_ONLY, status=1)
    chain = check(lab, *PFC_ONLY)["findings"][0]["arithmetic"][1].split(" -> ")
    assert stuck["status"] == "deadlock" and set(stuck["deadlock"]["cycle"]) == set(chain)
    after = run(lab, *mend("deadlock", lab, *PFC_ONLY))
    assert after["status"] == "finished" and not after["drops"]


def test_deadlock_follows_the_routes_and_not_the_wiring(check):
    assert not rules(check(TRIANGLE, "routes=null"))
    assert not rules(check(TRIANGLE, "routes.2=null"))
    assert rules(check(RING, "traffic.0.by=1")) == ["deadlock-other-traffic"]
    assert rules(check(RING, "switch.watchdog=on")) == ["deadlock-until-watchdog"]
    assert rules(check(RING, "switch.watchdog.action=alert")) == ["deadlock"]
    assert rules(check(RING, "switch.pfc=off")) == ["no-lossless-class"]


def test_deadlock_that_an_event_brings(check):
    report = check(RING, "links.s1/s2.state=down", "events=[{at: 2ms, link: s1/s2, state: up}]")
    assert rules(report) == ["deadlock"]
    assert report["findings"][0]["arithmetic"][0].startswith("After the event at 2 ms")


@pytest.mark.parametrize("rule, lab, settings", [
    ("headroom-small-frames", INCAST, ["switch.buffer.headroom=100KB"]),
    ("headroom-pool-oversubscribed", INCAST,
     ["switch.pfc.priorities=[3, 4]", "switch.buffer.headroom_pool=700KB"]),
    ("buffer-overcommitted-on-paper", INCAST, ["switch.buffer={size: 32MiB, pool: 31MiB}"]),
    ("pfc-before-ecn-under-load", INCAST, ["switch.buffer={size: 3MiB, alpha: 1}"]),
    ("drop-before-ecn", INCAST, ["switch.pfc=off", "switch.buffer.lossy.static=300KB"]),
    ("ecn-off", INCAST, ["switch.ecn=off"]),
    ("no-lossless-class", INCAST, ["switch.pfc=off"]),
    ("usual-dscp-lossy", INCAST, ["traffic=null", "switch.dscp_map.26=1"]),
    ("pfc-mismatch-unused", INCAST, ["nic.pfc.priorities=[3, 4]"]),
    ("maps-differ", TWO_LEAVES, ["switches.spine.dscp_map.27=0"]),
    ("no-route", TWO_LEAVES, ["links.leaf1/spine1.state=down"]),
    ("pause-too-short", INCAST, ["ports.sw1-p2.pfc.quanta=35"]),
    ("pause-too-short", INCAST, ["switch.pfc.quanta=100", "link.jitter=1us"]),
    ("pause-too-short", INCAST, ["links.h1.jitter=200us"]),
    ("pause-too-short", INCAST, ["events=[{at: 5us, set: {switch.pfc.quanta: 1}}]"]),
    ("pause-too-short", INCAST, ["events=[{at: 5us, node: sw1-p1, set: {switch.pfc.quanta: 1}}]"]),
    ("spray-onto-go-back-n", SPINES, [SPRAY, "traffic=null"]),
    ("spray-onto-go-back-n", SPINES, [SPRAY, "traffic=null", "hosts.h1..h8.kind=soft-roce"]),
    ("spray-onto-go-back-n", SPINES, [SPRAY, "hosts.h1..h7.nic.reordering=tolerate"]),
    ("spray-onto-go-back-n", SPINES,
     ["events=[{at: 5us, set: {switch.load_balancing.mode: spray}}]"]),
    ("timeout-below-queueing", INCAST, ["events=[{at: 5us, set: {nic.timeout: 20us}}]"]),
    ("timeout-below-queueing", INCAST,
     ["nic.timeout=1ms", "events=[{at: 5us, host: h9, receive_rate: 1Gbps}]"]),
    ("timeout-below-queueing", INCAST, ["nic.timeout=20us", "nic.early_resend=10us"]),
    ("timeout-below-queueing", INCAST, ["nic.timeout=20us", "nic.early_resend=30us"]),
    ("ecn-too-low", INCAST, ["link.speed=3200Gbps"]),
    ("ecn-off", INCAST, ["switch.ecn=off", "nic.congestion_control=dctcp"]),
    ("ecn-too-high", INCAST, ["links.h9.speed=10Gbps"]),
    ("ecn-too-high", INCAST, ["link.speed=10Mbps", "nic.timeout=100s"]),
    ("ecn-too-high", INCAST, ["switch.ecn={kmin: 5KB, kmax: 5MB, pmax: 1%}"]),
])
def test_warnings_do_not_fail_and_have_remedies(check, rule, lab, settings):
    report = check(lab, *settings)
    assert rule in rules(report, "warning") and not report["errors"]
    remedy = report["findings"][rules(report).index(rule)]["remedy"]
    after = check(lab, *settings, *remedy)
    assert remedy and rule not in rules(after) and not after["errors"]


def test_pauses_of_one_quantum_do_not_hold_and_run_says_so(heed):
    settings = (*PFC_ONLY, "switch.pfc.quanta=1", "duration=100us")
    assert drops(run(INCAST, *settings)) == {"headroom_full"}
    assert "pfc.quanta = 1 " in run_text(INCAST, *settings).stderr
    mended = heed("pause-too-short", INCAST, *settings)
    assert not run(INCAST, *mended)["drops"] and "quanta" not in run_text(INCAST, *mended).stderr
    later = run_text(INCAST, "duration=1us", "events=[{at: 5us, set: {switch.pfc.quanta: 1}}]")
    assert "After the event at 5 us" in later.stderr and "pfc.quanta = 1 " in later.stderr


@pytest.mark.parametrize("quanta, warned, dropped", [(25, True, True), (35, True, False),
                                                     (36, False, False)])
def test_a_pause_must_outlast_the_frame_that_its_renewal_waits_for(check, quanta, warned, dropped):
    # Half of 36 x 64 B is the first to cover 1102 + 20 B. Lapses that rare need luck to drop.
    lab = """
    topology: {kind: star, hosts: 3}
    hosts: {h3: {nic: {receive_rate: 100Mbps, buffer: 20KB}}}
    duration: 300us
    traffic: [{from: h1, to: h3, size: 20MB}, {from: h2, to: h1, size: 20MB, rate: 61Gbps}]
    """
    settings = (*PFC_ONLY, "nic.timeout=1s", f"switch.pfc.quanta={quanta}")
    assert rules(check(lab, *settings)) == ["pause-too-short"] * warned
    assert bool(run(lab, *settings)["drops"]) == dropped


@pytest.mark.parametrize("setting", [SPRAY,
                                     "switch.load_balancing={mode: flowlet, inactivity: 50ns}",
                                     "switch.load_balancing={mode: letflow, inactivity: 50ns}"])
def test_spraying_onto_go_back_n_resends(heed, setting):
    settings = (setting, "link.jitter=300ns")
    before = run(SPINES, *settings, status=None)
    after = run(SPINES, *heed("spray-onto-go-back-n", SPINES, *settings))
    assert before["totals"]["retransmitted_packets"] > 1000
    assert not after["totals"]["retransmitted_packets"]
    assert after["duration_ns"] < before["duration_ns"] / 2


@pytest.mark.parametrize("settings", [
    [SPRAY, "traffic.0={from: h1, to: h2, size: 1MB}"],
    [SPRAY, "topology.spines=1"],
    [SPRAY, "traffic.0.transport=udp"],
    ["switch.load_balancing.mode=flowlet"],
], ids=["one leaf", "one path", "udp", "flowlets"])
def test_what_cannot_be_reordered_draws_no_warning(check, settings):
    assert not rules(check(SPINES, *settings))
    assert not run(SPINES, *settings, "link.jitter=300ns")["totals"]["retransmitted_packets"]


# A small message joins the queue when it is deepest. Without DCQCN that is 7/8 of 8 MB, or 560 us.
@pytest.mark.parametrize("settings, short, long", [
    (["nic.dcqcn=off", "traffic.1={from: h1, to: h9, size: 1KB, start: 85us}"], "500us", "650us"),
    (["traffic.1={from: h1, to: h9, size: 1KB, start: 35us}"], "130us", "240us"),
    (["traffic.0.from=h1", "link.cable=20km"], "390us", "410us"),
], ids=["pfc", "dcqcn", "cable"])
@pytest.mark.parametrize("key", ["nic.timeout", "nic.early_resend"])
def test_a_timeout_below_the_wait_fires_with_nothing_lost(check, heed, key, settings, short, long):
    def timeouts(*settings):
        result = run(INCAST, *settings, status=None)
        assert not result["drops"]
        return result["totals"]["timeouts"]

    assert timeouts(*settings, f"{key}={short}")
    assert not timeouts(*heed("timeout-below-queueing", INCAST, *settings, f"{key}={short}"))
    assert not rules(check(INCAST, *settings, f"{key}={long}"))
    assert not timeouts(*settings, f"{key}={long}")


@pytest.mark.parametrize("traffic", ["{from: h1, to: h9, size: 1MB}",
                                     "{pattern: permutation, size: 1MB}",
                                     "{from: h1..h8, to: h9, size: 1MB, rate: 10Gbps}",
                                     "{from: h1..h8, to: h9, size: 10KB}"])
def test_a_short_timeout_is_no_fault_where_no_queue_can_build(check, traffic):
    settings = (f"traffic.0={traffic}", "nic.timeout=20us")
    assert not rules(check(INCAST, *settings))
    assert not run(INCAST, *settings)["totals"]["timeouts"]


@pytest.mark.parametrize("rule, settings, figure", [
    ("window-below-round-trip", ["nic={congestion_control: hpcc, base_rtt: 1us}"], "duration_ns"),
    ("t-high-below-round-trip",
     ["nic={congestion_control: timely, timely: {t_low: 1us, t_high: 3us}}"], "duration_ns"),
    ("ecn-too-low-for-dctcp", ["nic.congestion_control=dctcp", "link.delay=20us",
                               "switch.ecn={kmin: 1KB, kmax: 2KB}", "traffic.0.size=20MB"],
     "duration_ns"),
    ("ecn-above-target-delay", ["nic.congestion_control=nscc", "topology.hosts=9",
                                "traffic.0.from=[h1..h2, h4..h9]"], "mean_queue_bytes"),
])
def test_a_controller_that_does_not_suit_the_fabric(heed, rule, settings, figure):
    lab = "{topology: {kind: star, hosts: 3}, traffic: [{from: h1..h2, to: h3, size: 2MB}]}"

    def cost(*changes):
        result = run(lab, *changes)
        port = next(port for port in result["ports"] if port["name"] == "sw1-p3")
        return {**next(each for each in port["classes"] if each["priority"] == 3), **result}[figure]

    assert cost(*settings) > 1.05 * cost(*heed(rule, lab, *settings))


def test_a_curve_far_too_low_slows_flows(check, heed):
    lab = """
    topology: {kind: star, hosts: 5}
    mtu: 4096
    traffic: [{pattern: poisson, load: 50%, size: 200KB, duration: 1ms}]
    """

    def fct_ns(*settings):
        return run(lab, *settings)["traffic"][0]["fct_mean_ns"]

    low = "switch.ecn={kmin: 15KB, kmax: 60KB, pmax: 100%}"
    usual = "switch.ecn={kmin: 150KB, kmax: 1500KB, pmax: 100%}"
    mended_ns = fct_ns(*heed("ecn-too-low", lab, low))
    assert fct_ns(low) > 2 * mended_ns
    assert not rules(check(lab, usual)) and fct_ns(usual) < 1.2 * mended_ns


def test_a_curve_far_too_high_keeps_small_messages_waiting(check, heed):
    lab = """
    topology: {kind: star, hosts: 4}
    traffic:
      - {from: h1..h2, to: h4, size: 2MB}
      - {from: h3, to: h4, size: 1KB, repeat: 10, every: 100us, start: 100us}
    """

    def wait_ns(*settings):
        return run(lab, *settings)["traffic"][1]["fct_max_ns"]

    assert wait_ns("link.speed=10Gbps") > 300_000
    assert wait_ns(*heed("ecn-too-high", lab, "link.speed=10Gbps")) < 150_000
    assert not rules(check(lab, "link.speed=25Gbps")) and wait_ns("link.speed=25Gbps") < 200_000


def test_the_bundled_labs_and_presets_draw_none_of_those_warnings(check):
    names = [line.split()[0] for line in rocelab("labs").stdout.splitlines()
             if line.startswith("  ")]
    names.remove("step")  # its curve is too low on purpose, for tune to mend
    reports = [json.loads(rocelab("check", name, "--json", status=None).stdout) for name in names]
    reports += [check(INCAST, f"switch.preset={preset}", f"link.speed={gbps}Gbps")
                for preset in ("trident3", "tomahawk3", "spectrum4", "cumulus-roce")
                for gbps in (25, 100, 400, 800)]
    assert len(names) > 20
    assert not {rule for report in reports for rule in rules(report)} & {
        "pause-too-short", "spray-onto-go-back-n", "timeout-below-queueing", "ecn-too-low",
        "ecn-too-high"}


@pytest.mark.parametrize("host", [17, 64, 65, 128])
def test_one_looping_route_among_many_hosts_is_found(check, host):
    lab = f"""
    topology: {{kind: fat-tree, k: 8}}
    routes: [{{node: edge1, to: h{host}, via: agg1}}, {{node: agg1, to: h{host}, via: edge1}}]
    traffic: [{{pattern: permutation, size: 4KB}}]
    """
    assert rules(check(lab)) == ["deadlock"]
    assert rules(check(lab, f"traffic.0={{from: h1, to: h{host - 1}, size: 4KB}}")) == [
        "deadlock-other-traffic"]


@pytest.mark.parametrize("rule, setting", [
    ("link-loses-all", "link.loss=100%"),
    ("link-loses-all", "links.h9.corruption=100%"),
    ("link-loses-all", "events=[{at: 1us, link: h9, loss: 100%}]"),
    ("pause-storm", "hosts.h9.nic.pause_storm=on"),
    ("pause-storm", "events=[{at: 1us, host: h9, pause_storm: on}]"),
    ("host-stalled", "hosts.h9.nic.receive_rate=0"),
])
def test_a_fault_that_stops_traffic_is_named(check, rule, setting):
    settings = ("traffic.0.size=50KB", "duration=100us", setting)
    finding, = check(INCAST, *settings)["findings"]
    assert finding["rule"] == rule
    assert run(INCAST, *settings, status=None)["traffic"][0]["finished"] == 0
    assert run(INCAST, *settings, *finding["remedy"])["traffic"][0]["finished"] == 8


def test_headers_that_go_first_starve_data(check):
    settings = ("switch={pfc: off, trim: on, ecn: off, buffer: {lossy: {static: 50KB}}}",
                "nic={congestion_control: none, reordering: tolerate}", "mtu=256",
                "duration=100us", "switch.priorities.4.strict=on")
    finding, = check(INCAST, *settings)["findings"]
    assert finding["rule"] == "headers-starve-data"
    starved, fed = (run(INCAST, *settings, *more)["traffic"][0]["delivered_bytes"]
                    for more in ((), finding["remedy"]))
    assert starved < fed / 10
    assert rules(check(INCAST, *settings, "mtu=4096")) == []


def test_a_read_escapes_a_controller_that_needs_acks(check):
    settings = ("traffic.0={from: h1..h4, to: h9, size: 200KB, operation: read}",
                "nic.congestion_control=hpcc")
    finding, = check(INCAST, *settings)["findings"]
    assert finding["rule"] == "read-uncontrolled"
    free, held = (run(INCAST, *settings, *more)["totals"]["peak_queue_bytes"]
                  for more in ((), finding["remedy"]))
    assert free > 2 * held
    assert rules(check(INCAST, settings[0])) == []


def test_one_remedy_for_many_errors(check):
    settings = ("switch.buffer.headroom=1KB", "nic.pfc=off", "nic.dcqcn.cnp_dscp=26")
    report = check(TWO_LEAVES, *settings)
    assert set(rules(report, "error")) == {"headroom", "pfc-mismatch", "cnp-in-data-class"}
    assert not check(TWO_LEAVES, *settings, *report["remedy"])["errors"]


@pytest.mark.parametrize("path", sorted(harness.EXAMPLES.glob("*.yaml")), ids=lambda p: p.stem)
def test_examples_are_clean_but_for_the_one_to_tune(path):
    findings = json.loads(rocelab("check", path, "--json").stdout)["findings"]
    assert [each["rule"] for each in findings] == ["ecn-too-low"] * (path.stem == "step")


def test_bad_input_is_not_a_finding(tmp_path):
    done = rocelab("check", write_lab(tmp_path, INCAST + "swich: {}\n"), status=2)
    assert "lab.yaml:4" in done.stderr and not done.stdout
