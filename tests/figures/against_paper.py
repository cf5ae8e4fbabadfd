"""The experiments of Zhu et al., "Congestion Control for Large-Scale RDMA Deployments" (2015)."""
import csv
import pathlib
import statistics
import tempfile

import page

WIRE_SHARE = (1024 + 82) / 1024
SEEDS = range(1, 10)
SETTLE_MS, END_MS = 60, 120
# Its switch has 12 MB, 32 ports and 8 classes, each with 22.4 KB of headroom, and beta is 8.
TESTBED = {
    "link": {"speed": "40Gbps"},
    "switch": {"buffer": {"size": "12MB", "cell": "1B", "pool": f"{12000000 - 8 * 32 * 22400}B",
                          "reserved": 0, "alpha": 1, "headroom": "22400B", "xon_offset": "3000B"},
               "ecn": {"kmin": "5KB", "kmax": "200KB", "pmax": "1%"}},
    "nic": {"dcqcn": {"preset": "paper"}},
}
PFC_ONLY = ("switch.ecn=off", "nic.dcqcn=off")


def clos(racks, pairs):
    """Two pods of two racks and two leaves each, under two spines."""
    links = [{"a": "t1..t2", "b": "l1..l2"}, {"a": "t3..t4", "b": "l3..l4"},
             {"a": "l1..l4", "b": "s1..s2"}]
    links += [{"a": hosts, "b": rack} for rack, hosts in racks.items()]
    return {**TESTBED,
            "topology": {"kind": "explicit", "hosts": sum(racks.values(), []), "links": links,
                         "switches": ["t1..t4", "l1..l4", "s1..s2"]},
            "traffic": [{"from": a, "to": b, "duration": "1s"} for a, b in pairs]}


def steady_gbps(lab, *settings, end_ms=END_MS):
    """Each flow's wire rate in the second half. Runs repeat exactly, so two give the difference."""
    early, late = (page.run(lab, *settings, f"duration={ms}ms")["flows"]
                   for ms in (end_ms // 2, end_ms))
    return [(b["delivered_bytes"] - a["delivered_bytes"]) * 8 * WIRE_SHARE / (end_ms / 2 * 1e6)
            for a, b in zip(early, late)]


def over_seeds(lab, pfc_only):
    if pfc_only:
        return [steady_gbps(lab, f"seed={seed}", *PFC_ONLY, end_ms=20) for seed in SEEDS]
    return [steady_gbps(lab, f"seed={seed}") for seed in SEEDS]


def span(rates):
    return f"{min(rates):.1f} to {max(rates):.1f}"


def parking_lot(table):
    lab = clos({"t1": ["h1"], "t2": ["h2"], "t3": ["h3"], "t4": ["h4", "r"]},
               [(f"h{n}", "r") for n in range(1, 5)])
    runs = over_seeds(lab, pfc_only=True)
    alone, others = [run[3] for run in runs], [rate for run in runs for rate in run[:3]]
    table.add("Parking lot, PFC only", "The lone sender gets up to 20 Gb/s, and more than the rest",
              f"It gets {span(alone)} Gb/s, the rest {span(others)}",
              table.verdict(19 < max(alone) < 21 and min(alone) > 0.99 * max(others)))
    runs = over_seeds(lab, pfc_only=False)
    alone, others = [run[3] for run in runs], [rate for run in runs for rate in run[:3]]
    advantage = statistics.mean(alone) / statistics.mean(others) - 1
    table.add("Parking lot, DCQCN", "Equal shares",
              f"It gets {span(alone)} Gb/s, the rest {span(others)}; means differ by "
              f"{advantage:+.0%}", table.verdict(abs(advantage) < 0.1))


def victim_gbps(remote, pfc_only):
    senders = ["h11", "h12", "h13", "h14", "h31", "h32"][:4 + remote]
    lab = clos({"t1": ["vs", *senders[:4]], "t2": ["vr"], "t3": ["h31", "h32"], "t4": ["r"]},
               [("vs", "vr")] + [(sender, "r") for sender in senders])
    return statistics.median(run[0] for run in over_seeds(lab, pfc_only))


def victim(table):
    near, far = victim_gbps(0, True), victim_gbps(2, True)
    table.add("Victim beside a 4:1 incast, PFC only",
              "10 Gb/s instead of 20; 4.5 with two more senders", f"{near:.1f} Gb/s; {far:.1f}",
              table.verdict(far < near < 15))
    near, far = victim_gbps(0, False), victim_gbps(2, False)
    table.add("The same with DCQCN", "Unaffected by the two", f"{near:.1f} Gb/s; {far:.1f}",
              table.verdict(far >= 0.95 * near >= 0.9 * 20))


def incast(senders):
    """The bottleneck's rate, and the queue at the end of each sample, once things have settled."""
    lab = {**TESTBED, "topology": {"kind": "star", "hosts": senders + 1},
           "traffic": [{"pattern": "incast", "to": "h1", "duration": "1s"}]}
    with tempfile.TemporaryDirectory() as directory:
        page.run(lab, f"duration={END_MS}ms", args=("-o", directory))
        with open(pathlib.Path(directory) / "queues.csv", newline="") as rows:
            depths = sorted(int(row["end_bytes"]) / 1e3 for row in csv.DictReader(rows)
                            if (row["port"], row["priority"]) == ("sw1-p1", "3")
                            and int(row["start_ns"]) >= SETTLE_MS * 1e6)
    return sum(steady_gbps(lab)), depths[len(depths) // 2], depths[len(depths) * 95 // 100]


def fluid_queue_kb(senders):
    """The queue at the fixed point of the paper's own fluid model, by bisection on its p."""
    packet_bits, tau, timer, stages = 8 * 1106, 50e-6, 55e-6, 5
    rate, additive = 40e9 / senders / packet_bits, 40e6 / packet_bits
    spans = (10e6 * 8 / packet_bits, timer * rate)

    def rises(p):
        alpha, cut = (1 - (1 - p) ** (period * rate) for period in (timer, tau))
        events = [rate * p / ((1 - p) ** -packets - 1) for packets in spans]
        lead = tau / cut * additive * sum((1 - p) ** (stages * packets) * each
                                          for packets, each in zip(spans, events))
        return lead * sum(events) > rate * alpha * cut / tau

    low, high = 1e-6, 0.01
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if rises(middle) else (low, middle)
    return 5 + 195 * low / 0.01


def section():
    table = page.Table("Experiment", "The paper", "rocelab", "")
    parking_lot(table)
    victim(table)
    for senders in (2, 4, 8, 12, 16, 19, 20):
        gbps, median_kb, high_kb = incast(senders)
        claim = "Over 39 Gb/s; queue at most 100 KB" if senders < 20 else "95th percentile 76.6 KB"
        table.add(f"{senders}:1 incast", f"{claim} (fluid model: {fluid_queue_kb(senders):.0f} KB)",
                  f"{gbps:.2f} Gb/s; median queue {median_kb:.0f} KB, 95th percentile "
                  f"{high_kb:.0f} KB", "rate " + table.verdict(gbps > 39) if senders < 20 else "")
    return table
