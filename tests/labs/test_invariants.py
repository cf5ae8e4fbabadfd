"""What must hold in any lab. ROCELAB_SEEDS=500 tries that many in place of the usual number."""
import collections
import json
import os
import random

import pytest
from pytest import approx

import harness
from arithmetic import drops
from random_labs import random_cluster, random_lab

SEEDS = int(os.environ.get("ROCELAB_SEEDS", 150))
FIRST = int(os.environ.get("ROCELAB_FIRST_SEED", 0))
PATIENCE_S = 120
SANITIZED = harness.ROOT / "build/rocelab-sanitized"
EXPECTED_NOTICES = ("of fabric time", "has no effect while", "Pauses are too short",
                    "does not apply everywhere")


def sanitized():
    if not SANITIZED.exists() or SANITIZED.stat().st_mtime < os.path.getmtime(harness.BINARY):
        pytest.skip("needs a fresh 'make build/rocelab-sanitized'")
    return SANITIZED


def play(lab, *args, **options):
    """A run may fail its flows or deadlock, but it ends, and has nothing to complain of."""
    done = harness.run_text(lab, args=("--json", *args), status=None, timeout=PATIENCE_S,
                            **options)
    assert not [line for line in done.stderr.splitlines()
                if not any(words in line for words in EXPECTED_NOTICES)]
    result = json.loads(done.stdout)
    assert done.returncode == (result["status"] != "finished")
    assert result["status"] in ("finished", "flows_failed", "deadlock", "stalled")
    return result


def class_sum(ports, *keys):
    return sum(entry[key] for port in ports for entry in port["classes"] for key in keys)


def check_conservation(result):
    """Each frame was passed on, is still queued, or has been counted as dropped."""
    dropped = collections.defaultdict(collections.Counter)
    for entry in result["drops"]:
        dropped[entry["port"]][entry["reason"]] += entry["frames"]
    assert sum(drops(result).values()) == result["totals"]["drops"]
    ports = {port["name"]: port for port in result["ports"]}
    for name, port in ports.items():
        after_arrival = class_sum([port], "egress_drops", "ingress_drops") + sum(
            dropped[name][reason] for reason in ("no_route", "ttl_expired", "fcs_error"))
        lost = sum(dropped[name].values()) - after_arrival
        in_flight = ports[port["peer"]]["tx_frames"] - port["rx_frames"] - lost
        # A pause that stands is being refreshed.
        assert 0 <= in_flight <= ports[port["peer"]]["pause_frames"], name
    for switch in result["switches"]:
        own = [port for port in ports.values() if port["node"] == switch["name"]]
        unroutable = sum(dropped[port["name"]][reason] for port in own
                         for reason in ("no_route", "ttl_expired"))
        held = class_sum(own, "rx_frames") - unroutable - class_sum(
            own, "tx_frames", "egress_drops", "ingress_drops")
        queued_bytes = class_sum(own, "queue_bytes")
        assert 64 * held <= queued_bytes <= 4400 * held, switch["name"]
        assert max(switch["pool_used_bytes"], class_sum(own, "ingress_bytes")) <= queued_bytes
        assert switch["peak_pool_bytes"] <= switch["pool_bytes"]


UPSETS_PAUSES = {"state", "loss", "corruption", "speed", "delay", "link.speed", "link.delay",
                 "link.jitter", "switch.latency", "switch.pfc.quanta", "switch.buffer.headroom"}


def check_promises(lab, result):
    """What the lab's settings promise, where no fault of its own excuses it."""
    totals, switch = result["totals"], lab["switch"]
    faults = {key for event in lab["events"] for key in [*event, *event.get("set", ())]}
    nic = next(iter(lab.get("hosts", {}).values()), {}).get("nic", {})
    lasting = (any("for" not in event for event in lab["events"]) or "pause_storm" in nic
               or nic.get("receive_rate") == "stalled")
    if not lasting and not result["deadlock"]:
        assert result["status"] in ("finished", "flows_failed")
        assert class_sum(result["ports"], "queue_bytes", "ingress_bytes") == 0
    moved = any(nic["link_changes"] for nic in result["nics"])
    rerouting = {"state", "set", *["speed"] * switch["load_balancing"]["weighted"]}
    if (switch["load_balancing"]["mode"] == "ecmp" and "multipath" not in lab["nic"]
            and not faults & rerouting and not moved):
        assert totals["reordered_packets"] == 0
    ignores_pauses = switch.get("watchdog", {}).get("action") == "forward"
    if not faults & UPSETS_PAUSES and not ignores_pauses:
        assert totals["lossless_drops"] == 0
    if not moved and not any(totals[cause] for cause in ("drops", "trimmed", "reordered_packets",
                                                         "timeouts", "tail_probes")):
        assert totals["retransmitted_packets"] == 0
    if switch["forwarding"] != "cut-through":
        assert all(flow["slowdown"] >= 1 for flow in result["flows"] if flow["slowdown"])
    assert all(port["utilisation"] <= 1 for port in result["ports"])


def check_loss(lab, result):
    """No more is lost than was dropped, and once nothing is held, the rest has arrived."""
    lost = 0
    for entry in result["traffic"]:
        if entry["loss_share"] is None:
            continue
        if result["status"] == "finished":
            assert entry["loss_share"] == approx(1 - entry["delivered_bytes"] / entry["bytes"],
                                                 abs=1e-9)
            lost += entry["bytes"] - entry["delivered_bytes"]
        assert result["totals"]["drops"] or not entry["loss_share"]
    assert lost <= result["totals"]["drops"] * lab["mtu"]


def seeds(share):
    return pytest.mark.parametrize("seed", range(FIRST, FIRST + SEEDS // share))


@seeds(1)
def test_frames_are_accounted_for_and_promises_kept(seed):
    lab = random_lab(seed)
    result = play(lab)
    check_conservation(result)
    check_promises(lab, result)
    check_loss(lab, result)


@seeds(3)
def test_the_udp_that_is_lost_is_the_frames_that_were_dropped(seed):
    """Here every frame but a pause is a whole UDP packet, and goes through no relay."""
    lab = random_lab(seed)
    if lab["topology"]["kind"] == "rail":
        lab["topology"]["cross_rail"] = "spine"
    lab["traffic"] = [{"pattern": "incast", "to": f"h{2 + seed % 2}", "transport": "udp",
                       "size": f"{100 * lab['mtu']}B", "priority": seed // 2 % 2 * 3}]
    result = play(lab)
    sent = sum(port["tx_data_frames"] for port in result["ports"] if port["node"][0] == "h")
    reasons = drops(result)
    unsent = sum(entry["egress_drops"] for port in result["ports"] if port["node"][0] == "h"
                 for entry in port["classes"])
    lost = (result["traffic"][0]["loss_share"] or 0) * (sent + unsent)
    on_links = sum(reasons.get(reason, 0) for reason in ("link_down", "link_loss", "fcs_error"))
    pauses = sum(port["pause_frames"] + port["resume_frames"] for port in result["ports"])
    assert -0.01 < result["totals"]["drops"] - lost < min(on_links, pauses) + 0.01


@seeds(3)
def test_an_event_that_does_nothing_changes_nothing(seed):
    lab, pick = random_lab(seed), random.Random(seed)
    plain = harness.repeatable(play(lab))
    for at_ns in (pick.randint(0, plain["duration_ns"]), pick.choice([10**6, 10**9, 10**13])):
        lab["events"].append({"at": f"{at_ns}ns", "set": {"nic.retries": lab["nic"]["retries"]}})
    assert {**harness.repeatable(play(lab)), "events_not_reached": 0} == {
        **plain, "events_not_reached": 0}


@seeds(3)
def test_hosts_with_several_links_keep_them_too(seed):
    lab = random_lab(seed, random_cluster)
    result = play(lab)
    check_conservation(result)
    check_promises(lab, result)


@seeds(3)
def test_all_traffic_survives_the_loss_of_a_plane(seed):
    lab = random_lab(seed, random_cluster)
    lab["nic"].update(timeout="2ms", retries=30)
    lab["events"] = [{"at": f"{seed % 40}us", "state": "down",
                      "link": "plane2" if "planes" in lab["topology"] else "h1-p2"}]
    result = play(lab)
    assert result["status"] == "finished" or result["deadlock"]


@pytest.mark.root
@seeds(50)
def test_the_engines_agree_on_several_links(seed):
    lab = random_lab(seed, random_cluster)
    assert harness.repeatable(play(lab, engine="kernel")) == harness.repeatable(play(lab))


@seeds(5)
def test_sanitizers_find_nothing_and_ticks_may_end_anywhere(seed, tmp_path):
    """A capture renders every frame, and ends each tick at the first arrival."""
    lab = random_lab(seed)
    checked = play(lab, "--pcap", tmp_path / "frames.pcapng", executable=sanitized())
    (tmp_path / "frames.pcapng").unlink()
    assert harness.repeatable(checked) == harness.repeatable(play(lab))


@pytest.mark.parametrize("keys", [{}, {"gpu": "h100"}], ids=["plain", "nccl"])
def test_sanitizers_find_nothing_in_what_is_skipped(keys):
    lab = {"topology": {"kind": "star", "hosts": 4}, **keys, "traffic": [
        {"collective": "all-reduce", "size": "256KiB", "repeat": 8, "gap": "1ms"},
        {"from": "h1", "to": "h2", "size": "20MB", "start": "20ms"}]}
    skipped = play(lab, "--fast", executable=sanitized())["fast_forward"]
    assert skipped["repeated_phases"] and skipped["steady_stretches"]


@pytest.mark.root
@seeds(15)
def test_the_engines_agree(seed):
    lab = random_lab(seed)
    assert harness.repeatable(play(lab, engine="kernel")) == harness.repeatable(play(lab))
