"""Compares results with references that we did not write. docs/validation.md has the method."""
import collections
import re
import subprocess
import sys

import against_arithmetic
import against_balancing
import against_clusters
import against_hpcc
import against_paper
import against_random
import page


def sonic():
    page.need_root()
    report = subprocess.run([sys.executable, "-m", "pytest", "-c", "tests/pytest.ini", "-rA",
                             "tests/labs/test_sonic.py", "tests/labs/test_sonic_frames.py"],
                            cwd=page.ROOT, capture_output=True,
                            text=True).stdout
    outcomes = collections.defaultdict(list)
    for outcome, name in re.findall(r"^(PASSED|FAILED|ERROR) \S*::test_(\w+)", report, re.M):
        outcomes[name].append(outcome == "PASSED")
    if not outcomes:
        sys.exit(report)
    table = page.Table("Test", "Cases passed", "")
    for name, passed in outcomes.items():
        table.add(f"`{name}`", f"{sum(passed)} of {len(passed)}", table.verdict(all(passed)))
    return table


def soft_roce():
    """Eight QPs keep 4 MB in flight from each sender, several times its share of the buffer."""
    page.need_root()
    lab = {"topology": {"kind": "star", "hosts": 3}, "mtu": 4096, "ip_mtu": 4200,
           "switch": {"buffer": {"size": "2MiB", "alpha": 1}, "ecn": "off"},
           "nic": {"dcqcn": "off"},
           "traffic": [{"from": "h1..h2", "to": "h3", "size": "2MiB", "qps": 8}]}
    results = (page.run(lab, "hosts={h1..h3: {kind: soft-roce}}", engine="kernel"), page.run(lab))
    table = page.Table("Measure", "Soft-RoCE", "Built-in", "Difference", "Allowed", "")
    for label, unit, read in (
            ("Goodput", "Gb/s", lambda result: result["traffic"][0]["goodput_bps"] / 1e9),
            ("Peak queue", "KB", lambda result: result["totals"]["peak_queue_bytes"] / 1e3)):
        real, builtin = map(read, results)
        table.add(label, f"{real:.1f} {unit}", f"{builtin:.1f} {unit}",
                  f"{builtin / real - 1:+.1%}", "10%",
                  table.verdict(abs(builtin / real - 1) <= 0.1))
    return table


if __name__ == "__main__":
    page.main("docs/validation.md", {"hpcc": against_hpcc.section,
                                     "controllers": against_hpcc.controllers_section,
                                     "uec": against_balancing.uec_section,
                                     "balancing": against_balancing.section,
                                     "sonic": sonic,
                                     "clusters": against_clusters.section,
                                     "calibrated": against_clusters.calibrated,
                                     "paper": against_paper.section,
                                     "arithmetic": against_arithmetic.section,
                                     "soft-roce": soft_roce,
                                     "tuning": against_random.section}, optional=["tuning"])
