"""`tune`: its gains are real, keep the constraints, repeat, and beat chance."""
import json
import statistics

import pytest

from harness import rocelab, run, write_lab

# The poor start: bulk flows fill a queue that is marked far too late, and requests wait in it.
DEEP_QUEUE = """
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 4}
mtu: 4096
switch: {ecn: {kmin: 2MB, kmax: 8MB, pmax: 5%}}
traffic:
  - {from: h1..h3, to: h5, size: 2MB}
  - {name: rpc, from: h4, to: h6, size: 8KB, repeat: 30, every: 15us, start: 50us}
"""
LATENCY = ("--objective", "traffic.rpc.fct_mean_ns")
# Another: marks come so early that the senders leave the link idle.
THROTTLED = """
topology: {kind: star, hosts: 5}
mtu: 4096
switch: {ecn: {kmin: 5KB, kmax: 20KB, pmax: 100%}}
traffic: [{from: h1..h4, to: h5, size: 1MB}]
"""
SMALL = ("--budget", "70")


def tune(*args, **options):
    return json.loads(rocelab("tune", *args, "--json", **options).stdout)


def goodput(result):
    return (sum(entry["delivered_bytes"] for entry in result["traffic"])
            / max(entry["end_ns"] for entry in result["traffic"]))


def test_a_poor_start_gains_30_percent_on_fresh_seeds(tmp_path):
    lab, tuned = write_lab(tmp_path, DEEP_QUEUE), tmp_path / "tuned.yaml"
    report = tune(lab, *LATENCY, "--max-pauses", "0", "-o", tuned)
    assert report["verdict"] == "improved" and report["runs"] <= report["budget_runs"] == 300
    assert not set(report["fresh_seeds"]) & set(report["search_seeds"])
    before, after = ([run(path, f"seed={seed}") for seed in report["fresh_seeds"]]
                     for path in (lab, tuned))
    for old, new in zip(before, after):
        assert new["status"] == "finished" and goodput(new) >= 0.9 * goodput(old)
        assert new["totals"]["drops"] == new["totals"]["pause_frames"] == 0
    old, new = ([result["traffic"][1]["fct_mean_ns"] for result in results]
                for results in (before, after))
    gains = [(a - b) / statistics.mean(old) for a, b in zip(old, new)]
    assert report["gain"] == pytest.approx(statistics.mean(gains)) and report["gain"] >= 0.3
    # Student's t for four degrees of freedom.
    assert report["gain_margin"] == pytest.approx(2.776 * statistics.stdev(gains) / 5 ** 0.5)
    rocelab("check", tuned)


def test_the_optimiser_beats_random_search_over_several_seeds(tmp_path):
    lab = write_lab(tmp_path, DEEP_QUEUE)
    found = {method: [tune(lab, *LATENCY, "--method", method, "--set", f"seed={seed}", status=None)
                      for seed in range(1100, 1900, 100)]
             for method in ("nlopt", "random")}
    ours, chance = ([report["labs"][0]["after"][report["objective"]] for report in found[method]]
                    for method in found)
    assert all(report["runs"] <= 300 for report in found["nlopt"])
    assert sum(a < b for a, b in zip(ours, chance)) > len(ours) / 2
    assert statistics.mean(ours) < 0.9 * statistics.mean(chance)


def test_the_outcome_depends_on_the_seed_and_not_on_the_cores(tmp_path):
    args = (write_lab(tmp_path, THROTTLED), *SMALL)
    report = tune(*args, "-j", "1")
    assert report == tune(*args, "-j", "7")
    assert report["settings"] != tune(*args, "--set", "seed=50")["settings"]


def test_several_labs_get_the_same_settings(tmp_path):
    job = THROTTLED.replace("from: h1..h4, to: h5, size: 1MB", "collective: all-to-all, size: 2MB")
    labs = [write_lab(tmp_path, job, "a.yaml"), write_lab(tmp_path, job.replace("5}", "3}"))]
    outputs = [tmp_path / "x.yaml", tmp_path / "y.yaml"]
    report = tune(*labs, "--objective", "job-time", "--budget", "140", "-o", outputs[0],
                  "-o", outputs[1])
    assert report["labs"][0]["assignments"] == report["labs"][1]["assignments"]
    for entry, path in zip(report["labs"], outputs):
        times = [run(path, f"seed={seed}")["jobs"][0]["jct_ns"] for seed in report["fresh_seeds"]]
        assert entry["after"]["job_time_ns"] == pytest.approx(statistics.mean(times))


def test_overrides_in_the_lab_do_not_hide_the_search(tmp_path):
    curve = "{kmin: 5KB, kmax: 20KB, pmax: 100%}"
    lab = write_lab(tmp_path, THROTTLED + f"ports: {{sw1-p5: {{ecn: {curve}}}}}\n")
    report = tune(lab, "--keep", "nic", "--keep", "switch.buffer", *SMALL, "-o", lab)
    assert [entry["key"] for entry in report["settings"]] == [
        "switch.ecn.kmin", "switch.ecn.kmax", "switch.ecn.pmax"]
    assert report["verdict"] == "improved"
    assert run(lab, "ports=null")["flows"] == run(lab)["flows"]


def test_a_gain_that_is_only_chance_is_called_noise(tmp_path):
    # Each value gives other random marks, and none is better by more than a hair.
    lab = write_lab(tmp_path, THROTTLED.replace("5KB, kmax: 20KB, pmax: 100%",
                                                "100KB, kmax: 4MB, pmax: 5%"))
    outputs = [rocelab("tune", lab, "--only", "--search", "switch.ecn.pmax=4.5%..5.5%", *SMALL,
                       "--objective", "mean-fct", "--set", f"seed={seed}", status=None).stdout
               for seed in (100, 200, 300, 400)]
    assert any("WITHIN NOISE" in text for text in outputs)
    assert sum("WITHIN NOISE" in text or "unchanged" in text for text in outputs) >= 3


def test_constraints_that_cannot_be_kept_write_nothing(tmp_path):
    done = rocelab("tune", write_lab(tmp_path, THROTTLED), *SMALL, "--min-goodput", "101Gbps",
                   "-o", tmp_path / "tuned.yaml", status=1)
    assert "NO SETTINGS" in done.stdout and not (tmp_path / "tuned.yaml").exists()


def test_a_constraint_changes_the_winner(tmp_path):
    args = (write_lab(tmp_path, THROTTLED), "--budget", "120")
    free = tune(*args)["labs"][0]["after"]
    held = tune(*args, "--require", "totals.peak_queue_bytes < 1MB")["labs"][0]["after"]
    assert held["peak_queue_bytes"] < 1e6 < free["peak_queue_bytes"]


@pytest.mark.parametrize("args, words", [
    (["--objective", "speed"], "tail-fct"),
    (["--objective", "totals.dorps"], "cannot be measured"),
    (["--objective", "job-time"], "collectives"),
    (["--require", "status == finished"], "numbers"),
    (["--max-pauses", "few"], "few"),
    (["--budget", "20"], "at least"),
    (["--search", "switch.ecn.kmn=1KB..2KB"], "kmin"),
    (["--search", "switch.ecn.kmin=1us..2us"], "no valid lab"),
    (["--keep", "link"], "nothing under it"),
    (["--only"], "nothing to search"),
    (["--method", "magic"], "random"),
    (["-o", "a", "-o", "b"], "once for each lab"),
])
def test_bad_input(tmp_path, args, words):
    assert words in rocelab("tune", write_lab(tmp_path, THROTTLED), *args, status=2).stderr
