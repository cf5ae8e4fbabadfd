"""Measures speed and memory, as ratios within one run. docs/performance.md has the method."""
import collections
import json
import os
import pathlib
import shlex
import statistics
import subprocess
import tempfile

import fast_forward
import page
import peers
import real_time

BARE_LOOP = page.ROOT / "build/tests/figures/bare_loop"
DATA_FRAME_BYTES, ACK_FRAME_BYTES, HEAD_BYTES = peers.PAYLOAD_BYTES + 58, 62, 128
GIB = 1 << 30
Timing = collections.namedtuple("Timing", "cpu_s output")


def timed(command, directory=None, exit_status=0):
    """The CPU time of a whole process and its children, start-up included."""
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if os.waitstatus_to_exitcode(status) != exit_status:
        raise SystemExit(f"{command} failed")
    return Timing(usage.ru_utime + usage.ru_stime, output)


def hop_ns(result):
    """CPU time for each frame hop, once the fabric stands."""
    run = result["run"]
    return 1e9 * (run["cpu_s"] - run["setup_cpu_s"]) / result["totals"]["frame_hops"]


def bare_ns(copy_bytes):
    frames, cpu_s = timed([BARE_LOOP, *map(str, (DATA_FRAME_BYTES, ACK_FRAME_BYTES, copy_bytes,
                                                 640_000))]).output.split()
    return 1e9 * float(cpu_s) / int(frames)


def peer_s(variable, arguments, directory, count_finished, case):
    timing = timed([*shlex.split(os.environ[variable]), *arguments], directory)
    if count_finished(directory, timing.output) != len(case.pairs):
        raise SystemExit(f"{variable} did not finish every flow of the {case.name}")
    return timing.cpu_s


def one_round(case, directory):
    """Every contender once, so that a noisy moment hits them alike."""
    config = peers.write_hpcc(case, directory)
    lab = page.lab_file(directory, page.import_ns3(config))
    offline = timed(page.run_command(lab))
    times = {"offline": offline.cpu_s,
             "hops": json.loads(offline.output)["totals"]["data_frame_hops"]}
    if os.geteuid() == 0:
        kernel = timed(page.run_command(lab, engine="kernel"))
        short = timed(page.run_command(lab, "link.cable=3m", engine="kernel"))
        times.update(kernel=kernel.cpu_s, kernel_ns=hop_ns(json.loads(kernel.output)),
                     short_ns=hop_ns(json.loads(short.output)),
                     coalesced=timed(page.run_command(lab, "nic.ack_every=null",
                                                      engine="kernel")).cpu_s,
                     loop_ns=bare_ns(DATA_FRAME_BYTES), lean_loop_ns=bare_ns(HEAD_BYTES))
    if os.environ.get("HPCC"):
        times["hpcc"] = peer_s("HPCC", [config.name], directory, peers.hpcc_finished, case)
    if os.environ.get("HTSIM"):
        times["htsim"] = peer_s("HTSIM", peers.write_htsim(case, directory), directory,
                                peers.htsim_finished, case)
    return times


def median_ratio(rounds, above, below):
    return statistics.median(times[above] / times[below] for times in rounds)


# Each is the first measure over the second, with the least and the most that the target allows.
RATIOS = [("Kernel engine, of the bare loop", "loop_ns", "kernel_ns", 0.7, None),
          ("Kernel engine, of a loop that copies headers only", "lean_loop_ns", "kernel_ns", 0,
           None),
          ("Kernel engine against HPCC", "hpcc", "kernel", 1, None),
          ("The same, with the default ACK coalescing", "hpcc", "coalesced", 1.5, None),
          ("Offline engine against HPCC", "hpcc", "offline", 10, None),
          ("Offline engine against csg-htsim", "htsim", "offline", 1.5, None),
          ("Kernel engine's cost for a frame, 3 m cables to 1 µs", "short_ns", "kernel_ns", 0, 2)]


def speed():
    with tempfile.TemporaryDirectory() as directory:
        cases = [[one_round(case, pathlib.Path(directory)) for _ in range(page.ROUNDS)]
                 for case in peers.CASES]
    table = page.Table("Measure", *(case.name for case in peers.CASES), "Target", "")
    for label, above, below, least, most in RATIOS:
        if above not in cases[0][0] or below not in cases[0][0]:
            table.add(label, "", "", "", "skipped: needs root, or a peer")
            continue
        ratios = [median_ratio(rounds, above, below) for rounds in cases]
        target = f"at most {most}×" if most else f"at least {least}×" if least else ""
        met = all(least <= ratio <= (most or ratio) for ratio in ratios)
        table.add(label, *(f"{ratio:.2f}×" for ratio in ratios), target,
                  table.verdict(met) if target else "")
    for name in ("offline", "kernel", "hpcc", "htsim"):
        if name in cases[0][0]:
            table.add(f"Data packet hops for each CPU second: {name}",
                      *(f"{median_ratio(rounds, 'hops', name) / 1e6:.2f} M" for rounds in cases),
                      "", "")
    return table


def cost_to_release(case, engine):
    # An offline run is so short that single timings say little.
    rounds = page.ROUNDS * (9 if engine == "offline" else 1)
    with tempfile.TemporaryDirectory() as directory:
        lab = page.lab_file(directory,
                            page.import_ns3(peers.write_hpcc(case, pathlib.Path(directory))))
        command = page.run_command(lab, engine=engine)
        return statistics.median(
            timed(command).cpu_s / timed([page.released(), *command[1:]]).cpu_s
            for _ in range(rounds))


def against_release():
    page.released()
    table = page.Table("CPU time, to 0.1.0", *(case.name for case in peers.CASES), "Target", "")
    for engine in ("offline", "kernel"):
        label = f"{engine.capitalize()} engine"
        if engine == "kernel" and os.geteuid() != 0:
            table.add(label, "", "", "", "skipped: needs root")
            continue
        ratios = [cost_to_release(case, engine) for case in peers.CASES]
        table.add(label, *(f"{ratio:.2f}×" for ratio in ratios), "at most 1.05×",
                  table.verdict(max(ratios) <= 1.05))
    return table


def shift(side, size, hosts="all"):
    """Every host of a square leaf-spine sends to the next leaf, with an ACK for each packet."""
    return {"topology": {"kind": "leaf-spine", "leaves": side, "spines": side,
                         "hosts_per_leaf": side},
            "mtu": peers.PAYLOAD_BYTES, "nic": {"ack_every": 1},
            "traffic": [{"pattern": "shift", "by": side, "size": size, "hosts": hosts}]}


def hop_cost_ratio(lab, baseline, engine="offline"):
    return statistics.median(
        hop_ns(page.run(lab, engine=engine)) / hop_ns(page.run(baseline, engine=engine))
        for _ in range(page.ROUNDS))


def poisson(duration):
    return {"topology": {"kind": "leaf-spine", "leaves": 4, "spines": 4, "hosts_per_leaf": 4},
            "traffic": [{"pattern": "poisson", "load": "50%", "duration": duration,
                         "sizes": [["10KB", 50], ["100KB", 90], ["1MB", 100]]}]}


def check_cost_ratios():
    """CPU time to check a large fat tree in each state, of that to build it and send one packet."""
    loop = "routes=[{node: edge1, to: h8192, via: agg1}, {node: agg1, to: h8192, via: edge1}]"
    states = [[], ["--set", "switch.buffer.headroom=10KB", "--set", "nic.dcqcn.cnp_dscp=26"],
              ["--set", loop]]
    with tempfile.TemporaryDirectory() as directory:
        lab = page.lab_file(directory, {"topology": {"kind": "fat-tree", "k": 32},
                                        "traffic": [{"pattern": "permutation", "size": "4KB"}]})
        build = page.run_command(lab, "traffic.0={from: h1, to: h2, size: 1KB}")
        return [statistics.median(
            timed([page.BINARY, "check", lab, *state], exit_status=bool(state)).cpu_s
            / timed(build).cpu_s for _ in range(page.ROUNDS)) for state in states]


def growth():
    table = page.Table("Measure", "Figure", "Target", "")
    small = shift(4, "20MB")
    ratio = hop_cost_ratio(shift(32, "1MB"), small)
    table.add("Cost for a frame, 1024 hosts to 16", f"{ratio:.2f}×", "at most 2×",
              table.verdict(ratio <= 2))
    few = [f"h{32 * leaf + n}" for leaf in range(4) for n in range(1, 5)]
    mostly_idle = shift(32, "20MB", few)
    mostly_idle["traffic"][0]["by"] = 4
    table.add("The same with 16 of the 1024 hosts sending",
              f"{hop_cost_ratio(mostly_idle, small):.2f}×", "", "")
    if os.geteuid() == 0:
        ratio = hop_cost_ratio(shift(32, "200KB"), shift(4, "5MB"), "kernel")
        table.add("Cost for a frame, 1024 hosts to 16, on the kernel engine", f"{ratio:.2f}×",
                  "at most 2×", table.verdict(ratio <= 2))
    bursts = shift(4, "2MB")
    bursts["traffic"][0].update(repeat=10, gap="1ms")
    pauses = {**bursts, "traffic": [{**bursts["traffic"][0], "gap": "1h"}]}
    table.add("Cost for a frame, with gaps of an hour to gaps of 1 ms",
              f"{hop_cost_ratio(pauses, bursts):.2f}×", "", "")
    short, long = (page.run(poisson(duration)) for duration in ("10ms", "100ms"))
    sizes = [result["run"]["peak_rss_bytes"] for result in (short, long)]
    table.add(f"Peak memory offline, {len(long['flows'])} flows to {len(short['flows'])}",
              f"{sizes[1] / 1e6:.1f} MB to {sizes[0] / 1e6:.1f} MB", "at most 1.25×",
              table.verdict(sizes[1] <= 1.25 * sizes[0]))
    ratios = check_cost_ratios()
    table.add("`check` of 8192 hosts to building them: clean, with errors, with a cycle",
              ", ".join(f"{ratio:.2f}×" for ratio in ratios), "at most 2×",
              table.verdict(max(ratios) <= 2))
    if os.geteuid() == 0:
        for when, share in zip(("at first", "after 50 s"), real_time.idle_shares()):
            table.add(f"An idle running lab, of one core: {when}", f"{share:.2%}", "under 2%",
                      table.verdict(share < 0.02))
    return table


def scale():
    page.need_root()
    table = page.Table("Lab", "Engine", "Frame hops", "CPU", "Peak memory", "Target", "")

    def add(name, result, most_gib, also=True):
        run = result["run"]
        # The maps and veths are resident whether or not this process has touched them.
        used = run["peak_rss_bytes"] + (run["fixed_memory_bytes"] or 0)
        table.add(name, run["engine"], f"{result['totals']['frame_hops'] / 1e6:.1f} M",
                  f"{run['cpu_s']:.0f} s", f"{used / GIB:.2f} GiB", f"under {most_gib} GiB",
                  table.verdict(also and used < most_gib * GIB and result["status"] == "finished"))

    add("`rail-1024`", page.run((page.ROOT / "netns-lab/examples/rail-1024.yaml").read_text()), 2)
    lab = {"topology": {"kind": "leaf-spine", "leaves": 8, "spines": 16, "hosts_per_leaf": 16},
           "traffic": [{"pattern": "permutation", "size": "10MB"}]}
    kernel, offline = (page.run(lab, engine=engine) for engine in ("kernel", "offline"))
    add("128-host leaf-spine, equal to offline", kernel, 4,
        {**kernel, "run": None} == {**offline, "run": None})
    return table


if __name__ == "__main__":
    page.main("docs/performance.md", {"speed": speed, "released": against_release,
                                      "growth": growth, "real-gain": real_time.gain_section,
                                      "real-time": real_time.hosts_section, "scale": scale,
                                      "fast-error": fast_forward.accuracy,
                                      "fast-savings": fast_forward.savings,
                                      "fast-steps": fast_forward.steps},
              optional=["scale", "fast-steps"])
