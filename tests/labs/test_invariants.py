"""What must hold in any lab. ROCELAB_SEEDS=500 tries that many in place of the usual number."""
import collections
import json
import os

import pytest

import harness
from arithmetic import drops
from random_labs import random_lab

SEEDS = int(os.environ.get("ROCELAB_SEEDS", 150))
SANITIZED = harness.ROOT / "build/rocelab-sanitized"


def play(lab, *args, **options):
    """A run may fail its flows or deadlock, but it ends, and has nothing to complain of."""
    done = harness.run_text(lab, args=("--json", *args), status=None, timeout=120, **options)
    assert not [line for line in done.stderr.splitlines()
                if "of fabric time" not in line and "has no effect while" not in line]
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
        assert 0 <= in_flight <= (3 if ports[port["peer"]]["pause_frames"] else 0), name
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


def check_promises(lab, result):
    """What the lab's settings promise, where no fault of its own excuses it."""
    totals, switch = result["totals"], lab["switch"]
    faults = {key for event in lab["events"] for key in event}
    lasting = any("for" not in event for event in lab["events"])
    if not lasting and not result["deadlock"]:
        assert result["status"] in ("finished", "flows_failed")
        assert class_sum(result["ports"], "queue_bytes", "ingress_bytes") == 0
    if switch["load_balancing"]["mode"] == "ecmp" and not faults & {"state", "set"}:
        assert totals["reordered_packets"] == 0
    ignores_pauses = switch.get("watchdog", {}).get("action") == "forward"
    if not faults & {"state", "loss", "corruption", "speed", "delay"} and not ignores_pauses:
        assert totals["lossless_drops"] == 0
    if not (totals["drops"] or totals["reordered_packets"] or totals["timeouts"]):
        assert totals["retransmitted_packets"] == 0
    # The ideal stores and forwards, along one path over the links as they start.
    if (lab["topology"]["kind"] == "star" and switch["forwarding"] != "cut-through"
            and "delay" not in faults):
        assert all(flow["slowdown"] > 0.999 for flow in result["flows"] if flow["slowdown"])
    assert all(port["utilisation"] <= 1 for port in result["ports"])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_frames_are_accounted_for_and_promises_kept(seed):
    lab = random_lab(seed)
    result = play(lab)
    check_conservation(result)
    check_promises(lab, result)


@pytest.mark.parametrize("seed", range(SEEDS // 5))
def test_sanitizers_find_nothing_and_ticks_may_end_anywhere(seed, tmp_path):
    """A capture renders every frame, and ends each tick at the first arrival."""
    if not SANITIZED.exists() or SANITIZED.stat().st_mtime < os.path.getmtime(harness.BINARY):
        pytest.skip("needs a fresh 'make build/rocelab-sanitized'")
    lab = random_lab(seed)
    checked = play(lab, "--pcap", tmp_path / "frames.pcapng", executable=SANITIZED)
    (tmp_path / "frames.pcapng").unlink()
    assert harness.repeatable(checked) == harness.repeatable(play(lab))


@pytest.mark.root
@pytest.mark.parametrize("seed", range(SEEDS // 15))
def test_the_engines_agree(seed):
    lab = random_lab(seed)
    assert harness.repeatable(play(lab, engine="kernel")) == harness.repeatable(play(lab))
