"""`tune` against random search, from the poor starts under tuning/."""
import json
import statistics
import subprocess

import page

OBJECTIVES = {"a": "traffic.rpc.fct_mean_ns", "b": "queue-depth", "c": "mean-fct"}
SEEDS = range(1100, 2001, 100)


def tunings(lab, method):
    """A rejected winner gives exit status 1, and its figures all the same."""
    command = [page.BINARY, "tune", page.ROOT / f"tests/figures/tuning/{lab}.yaml", "--json",
               "--objective", OBJECTIVES[lab], "--method", method]
    return [json.loads(subprocess.run([*command, "--set", f"seed={seed}"],
                                      capture_output=True).stdout) for seed in SEEDS]


def figures(reports, when):
    return [report["labs"][0][when][report["objective"]] for report in reports]


def section():
    table = page.Table("Lab and objective", "Start", "Default", "Random", "Default ahead, of ten",
                       "Rejected: default, random")
    for lab, objective in OBJECTIVES.items():
        both = default, random = tunings(lab, "nlopt"), tunings(lab, "random")
        start, ours, chance = (figures(default, "before"), figures(default, "after"),
                               figures(random, "after"))
        unit = "µs" if default[0]["objective"].endswith("_ns") else "KB"
        rejected = [sum(report["verdict"] in ("constraints_broken", "worse") for report in reports)
                    for reports in both]
        table.add(f"{lab.upper()}, `{objective}`",
                  *(f"{statistics.mean(each) / 1000:.0f} {unit}" for each in (start, ours, chance)),
                  sum(a < b for a, b in zip(ours, chance)), ", ".join(map(str, rejected)))
    return table
