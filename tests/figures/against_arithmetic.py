"""Compares marking, scheduling and headroom with what arithmetic says they must be."""
import math

import page

PAYLOAD, FRAME, WIRE, CHARGED = 1024, 1086, 1106, 1280


def star(hosts, traffic, switch, **more):
    return {"topology": {"kind": "star", "hosts": hosts}, "traffic": traffic, "switch": switch,
            **more}


def marking(table):
    """A queue is filled to a depth, and then fed at exactly the rate at which it drains."""
    kmin, kmax, pmax, frames = 100 * CHARGED, 500 * CHARGED, 0.2, 200_000
    for depth in (100, 150, 300, 500, 510):
        lab = star(2, [{"from": "h1", "to": "h2", "transport": "udp", "duration": "1s",
                        "rate": "100Gbps"}],
                   {"transmit": "off", "ecn": {"kmin": f"{kmin}B", "kmax": f"{kmax}B",
                                               "pmax": pmax}},
                   duration=f"{frames * WIRE * 80}ps",
                   events=[{"at": f"{1_000_000 + (2 * depth + 3) * WIRE * 40}ps",
                            "set": {"switch.transmit": "on"}}])
        queue = page.class_of(page.run(lab), "sw1-p2")
        chance = 1 if depth * CHARGED > kmax else pmax * (depth * CHARGED - kmin) / (kmax - kmin)
        share = queue["ecn_marked"] / queue["tx_frames"]
        error = 3 * math.sqrt(chance * (1 - chance) / queue["tx_frames"])
        table.add(f"Marks with {depth} frames behind", f"{chance:.2%}", f"{share:.2%}",
                  f"3σ, {error:.2%}", table.verdict(abs(share - chance) <= error))


def shares(table):
    weights, payloads = {0: 50, 1: 30, 2: 15, 4: 5}, {0: 256, 1: 4096, 2: 1024, 4: 2048}
    traffic = [{"from": f"h{n + 2}", "to": "h1", "priority": p, "mtu": payloads[p],
                "transport": "udp", "rate": "100Gbps", "duration": "1s"}
               for n, p in enumerate(weights)]
    result = page.run(star(5, traffic, {"priorities": {p: {"weight": weights[p]} for p in weights}},
                           mtu=4096, duration="5ms"))
    queues = {p: page.class_of(result, "sw1-p1", p) for p in weights}
    wire_bytes = {p: queues[p]["tx_bytes"] + 20 * queues[p]["tx_frames"] for p in weights}
    for p, weight in weights.items():
        share = wire_bytes[p] / sum(wire_bytes.values())
        table.add(f"DWRR weight {weight}, payloads of {payloads[p]} B", f"{weight}%",
                  f"{share:.2%}", "1% of it", table.verdict(abs(100 * share / weight - 1) <= 0.01))


def least_headroom_frames(lab, most):
    """By bisection on real drops."""
    low, high = 0, most
    while high - low > 1:
        middle = (low + high) // 2
        result = page.run(lab, f"switch.buffer.headroom={middle * CHARGED}B")
        low, high = (middle, high) if result["totals"]["lossless_drops"] else (low, middle)
    return high


def headroom(table):
    for gbps, metres, quanta in ((25, 5, 80), (100, 40, 394), (100, 300, 394), (400, 2000, 905)):
        lab = star(2, [{"from": "h1", "to": "h2", "size": "100MB"}],
                   {"transmit": "off", "buffer": {"static": "100KB"}},
                   link={"speed": f"{gbps}Gbps", "cable": f"{metres}m"}, duration="1ms")
        # Both ways along the cable, the response, a frame under way at each end, and the pause.
        window = 2 * metres * 5 * gbps / 8 + 64 * quanta + 2 * WIRE + 84
        formula = window / WIRE + 1
        least = least_headroom_frames(lab, 2 * math.ceil(formula))
        table.add(f"Least headroom at {gbps} Gb/s and {metres} m", f"{formula:.1f} frames",
                  f"{least} frames", "2 frames", table.verdict(0 <= formula - least <= 2))


def section():
    table = page.Table("Measure", "Arithmetic", "rocelab", "Allowed", "")
    marking(table)
    shares(table)
    headroom(table)
    return table
