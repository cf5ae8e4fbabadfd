"""mixed.py MINUTES SEED: mixed traffic and live changes, with flat memory and no lossless drop."""
import collections
import json
import os
import pathlib
import random
import re
import sys
import time
import urllib.request

from harness import rocelab
from live import Metrics, ask, status
from own_lab import LAB, runtime_directory
from real_hosts import assert_nothing_left, background, on, serve

JOURNAL_BYTES = 1 << 20
# The least that a leak must add, between the end of the warm-up and the end, to be called one.
GROWTH_BYTES = 512 << 10
WARM_UP_SHARE = 1 / 3
ROUND_S = 6
BUILT_IN = "[h2, h3, h5, h6]"
TRAFFIC = [
    "{from: [h2, h3, h5], to: h6, size: 1GB}",
    f"{{pattern: permutation, hosts: {BUILT_IN}, size: 3MB, qps: 2}}",
    f"{{pattern: poisson, hosts: {BUILT_IN}, load: 30%, duration: 1s, size: 30KB}}",
    f"{{collective: all-reduce, hosts: {BUILT_IN}, size: 1MB, repeat: 100}}",
    "{from: h5..h6, to: h2, size: 64KB, repeat: 1000, every: 300us}",
    # Not to the slow h6, so that a drop at its NIC can only be a lossless one.
    "{from: h3, to: h5, transport: udp, priority: 0, rate: 3Gbps, duration: 1s}",
]
CHANGES = [
    ("switch.ecn.kmin", ["10KB", "50KB", "150KB"], "leaf"),
    ("switch.ecn", ["on", "off"], "leaf2"),
    ("switch.buffer.alpha", ["1/32", "1/8", "1"], "leaf"),
    ("switch.load_balancing.mode", ["ecmp", "flowlet", "letflow"], "leaf1"),
    ("switch.priorities.3.weight", ["1", "20"], "spine"),
    ("nic.dcqcn", ["on", "off"], "h2..h3"),
    ("nic.dcqcn.rpg_ai_rate", ["5Mbps", "100Mbps"], "h5"),
    ("nic.receive_rate", ["4Gbps", "unlimited"], "h6"),
]
UPLINKS = ["leaf1-p4", "leaf1-p5", "leaf2-p4", "leaf2-p5"]
SUBJECTS = ["pfc", "queues", "buffers", "ecn", "drops", "nic", "routes", "ecmp", "config"]


def resident_bytes(pid):
    text = pathlib.Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(re.search(r"VmRSS:\s+(\d+)", text)[1])


def cpu_s(pid):
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def sample(pid, runtime):
    return {"resident_bytes": resident_bytes(pid),
            "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
            "runtime_bytes": sum(path.stat().st_size for path in runtime.glob("*/*")
                                 if path.is_file())}


def change(dice, tally):
    key, values, node = dice.choice(CHANGES)
    rocelab("set", f"{key}={dice.choice(values)}", "--node", node)
    tally["changes"] += 1


def flap(dice, tally):
    port = dice.choice(UPLINKS)
    rocelab("set", "link.state=down", "--node", port)
    time.sleep(dice.uniform(0, 0.5))
    rocelab("set", "link.state=up", "--node", port)
    tally["flaps"] += 1


def play_round(dice, tally):
    """Built-in traffic comes and goes around a TCP transfer, while settings change."""
    names = [rocelab("traffic", "start", entry).stdout.strip() for entry in dice.sample(TRAFFIC, 2)]
    change(dice, tally)
    if dice.random() < 0.5:
        flap(dice, tally)
    report = serve("h4", ["iperf3", "-s", "-1"],
                   "h1", ["iperf3", "-c", "h4", "-b", "2M", "-l", "8K", "-t", ROUND_S, "-J"], 5201)
    tally["tcp_bytes"] += json.loads(report)["end"]["sum_received"]["bytes"]
    change(dice, tally)
    on("h4", "ping", "-c1", "-w60", "h1-v6")
    ask("show", dice.choice(SUBJECTS))
    rocelab("traffic", "stop")
    for entry in ask("traffic", "list")["traffic"]:
        if entry["name"] in names:
            assert not entry["failed"], entry
            tally["workloads"] += 1
            tally["built_in_bytes"] += entry["delivered_bytes"]


def scrape(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}/metrics", timeout=60) as reply:
        return Metrics(reply.read().decode())


def drops(metrics):
    counts = collections.Counter()
    for labels, frames in metrics.series["dropped_frames_total"]:
        counts[labels["reason"]] += int(frames)
    return dict(counts)


def judge(samples, tally):
    warm = max(1, int(len(samples) * WARM_UP_SHARE))
    # The journal fills and starts anew, so the runtime directory is flat to within its limit.
    allowed = {"resident_bytes": GROWTH_BYTES, "descriptors": 2, "runtime_bytes": JOURNAL_BYTES}
    peaks = {key: [max(each[key] for each in part) for part in (samples[:warm], samples[warm:])]
             for key in allowed}
    print("greatest during the warm-up, and after it:", peaks)
    for key, (early, late) in peaks.items():
        assert late <= early + allowed[key], f"{key} grew"
    assert tally["tcp_bytes"] and tally["built_in_bytes"]


def soak(runtime, minutes, dice):
    rocelab("up", LAB, "--metrics", 0, "--journal", f"{JOURNAL_BYTES}B")
    lab, tally, samples = status(), collections.Counter(), []
    start_s = time.monotonic()
    with background("exec", "h1", "--", "ping", "-q", "-i0.2", "h4"):
        while len(samples) < 2 or time.monotonic() < start_s + 60 * minutes:
            play_round(dice, tally)
            metrics = scrape(lab["metrics"])
            dropped = drops(metrics)
            samples.append(sample(lab["pid"], runtime))
            print(f"{time.monotonic() - start_s:5.0f} s", samples[-1], dropped, flush=True)
            assert not dropped["headroom_full"] and not dropped.get("nic_buffer_full")
    print(dict(tally), f"{metrics('fabric_time_seconds_total'):.2f} s of fabric time,",
          f"{cpu_s(lab['pid']):.0f} s of the agent's CPU")
    print({name: int(metrics(name)) for name in metrics.series
           if re.search("(pfc|marked|port_transmit).*frames", name)})
    judge(samples, tally)
    rocelab("down")
    assert_nothing_left(runtime)


if __name__ == "__main__":
    with runtime_directory() as directory:
        soak(directory, float(sys.argv[1]), random.Random(int(sys.argv[2])))
    print("The soak passed.")
