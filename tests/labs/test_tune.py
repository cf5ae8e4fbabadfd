"""`tune`: its gains are real, keep the constraints, repeat, and beat chance."""
import json
import signal
import statistics
import subprocess

import pytest

from harness import BINARY, ROOT, rocelab, run, write_lab

# The poor start: bulk flows fill a queue that is marked far too late, and requests wait in it.
DEEP_QUEUE = (ROOT / "tests/figures/tuning/a.yaml").read_text()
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


def test_a_gain_that_is_only_chance_changes_nothing(tmp_path):
    # Each value gives other random marks, and none is better by more than a hair.
    lab = write_lab(tmp_path, THROTTLED.replace("5KB, kmax: 20KB, pmax: 100%",
                                                "100KB, kmax: 4MB, pmax: 5%"))
    outputs = [rocelab("tune", lab, "--only", "--search", "switch.ecn.pmax=4.5%..5.5%", *SMALL,
                       "--objective", "mean-fct", "--set", f"seed={seed}", status=None).stdout
               for seed in (100, 200, 300, 400)]
    assert sum("the settings are unchanged" in text for text in outputs) >= 3


def test_a_gain_within_noise_is_not_shipped(tmp_path):
    lab, tuned = write_lab(tmp_path, DEEP_QUEUE), tmp_path / "tuned.yaml"
    # Two fresh seeds make the interval too wide for a gain that varies.
    search = (*LATENCY, "--only", "--search", "switch.ecn.kmin=500KB,1MB", *SMALL,
              "--min-goodput", "0", "--confirm-seeds", "2")
    reports = [tune(lab, *search, "--set", f"seed={seed}", "-o", f"{tuned}.{seed}", status=None)
               for seed in range(100, 700, 100)]
    noisy = [report for report in reports if report["verdict"] == "within_noise"]
    assert noisy
    for report in noisy:
        assert report["withheld"] and not report["labs"][0]["assignments"]
        written = tmp_path / f"tuned.yaml.{report['search_seeds'][0]}"
        assert "kmin: 2MB" in written.read_text() and "priorities" not in written.read_text()
    told = rocelab("tune", lab, *search, "--set", f"seed={noisy[0]['search_seeds'][0]}", "--set",
                   "expect=[totals.drops == 0]", "-o", tuned)
    assert "with the search's winner" in told.stdout and "may no longer hold" in told.stderr


def test_every_change_that_is_shipped_earns_its_place(tmp_path):
    # The buffer is so large that no alpha ever pauses a port.
    lab = write_lab(tmp_path, """
    topology: {kind: leaf-spine, leaves: 2, spines: 8, hosts_per_leaf: 8}
    link: {speed: 400Gbps, cable: 30m}
    mtu: 4096
    switch: {preset: spectrum4, ecn: {kmin: 150KB, kmax: 1500KB, pmax: 100%}}
    traffic:
      - {name: ep, collective: all-to-all, size: 16MiB, repeat: 2, gap: 200us}
      - {name: ckpt, from: h1..h4, to: h16, size: 8MB, start: 100us}
    """)
    report = tune(lab, "--objective", "job-time", "--budget", "150")
    shipped = report["labs"][0]["assignments"]

    def job_ns(settings):
        return statistics.mean(run(lab, *settings, f"seed={seed}")["jobs"][0]["jct_ns"]
                               for seed in report["fresh_seeds"])

    assert report["verdict"] == "improved" and report["gain"] > 0.25 and report["runs"] <= 150
    assert shipped and not [change for change in shipped if "alpha" in change]
    for change in shipped:
        without = job_ns([other for other in shipped if other != change])
        assert without > 1.005 * report["labs"][0]["after"]["job_time_ns"]


@pytest.mark.parametrize("budget", [44, 45, 57, 90])
def test_small_budgets_are_kept_and_ship_no_idle_change(tmp_path, budget):
    report = tune(write_lab(tmp_path, THROTTLED), "--budget", budget)
    assert report["runs"] <= budget
    assert not [change for change in report["labs"][0]["assignments"] if "alpha" in change]


def test_pfc_only_stands_beside_the_winner(tmp_path):
    lab = write_lab(tmp_path, THROTTLED + "hosts: {h1: {nic: {dcqcn: {rpg_gd: 10}}}}\n")
    args = (lab, *SMALL, "--only", "--search", "switch.ecn.kmin=5KB..10KB")
    report = tune(*args)
    alone = [run(lab, "hosts=null", "nic.dcqcn=off", f"seed={seed}")["traffic"][0]["fct_max_ns"]
             for seed in report["fresh_seeds"]]
    assert report["labs"][0]["pfc_only"]["fct_max_ns"] == pytest.approx(statistics.mean(alone))
    assert report["labs"][0]["pfc_only"]["cnps"] == 0 and report["pfc_only"]["gain"] > 0.3
    assert "PFC only (nic.dcqcn=off) does" in rocelab("tune", *args).stdout
    held = rocelab("tune", *args, "--require", "peak_queue_bytes < 1MB").stdout
    assert "BROKEN in 5" in held and "PFC only (" not in held
    assert tune(*args, "--set", "switch.pfc=off")["pfc_only"] is None


def interrupt(args, checkpoint, runs, number):
    """Stops a tune once it has kept that many runs."""
    with subprocess.Popen([BINARY, "tune", *map(str, args), "-j", "1"], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists() or checkpoint.read_text().count("\n") < runs:
            assert process.poll() is None
        process.send_signal(number)
    assert process.returncode


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_tune_resumes_to_the_same_answer(tmp_path, number):
    tuned, checkpoint = tmp_path / "tuned.yaml", tmp_path / "tuned.yaml.checkpoint"
    args = (write_lab(tmp_path, DEEP_QUEUE), *LATENCY, "--budget", "120", "-o", tuned)
    whole, text = tune(*args), tuned.read_text()
    assert not checkpoint.exists()
    tuned.unlink()
    interrupt(args, checkpoint, 10, number)
    checkpoint.write_text(checkpoint.read_text()[:-20])
    interrupt(args, checkpoint, 55, number)
    assert not tuned.exists()
    kept = checkpoint.read_text().count("\n") - 1
    with checkpoint.open() as log:
        done = rocelab("tune", *args, "--json")
        assert log.read().count("\n") - 1 == whole["runs"]
    assert f"after the {kept} runs" in done.stderr
    assert json.loads(done.stdout) == whole and tuned.read_text() == text
    assert not checkpoint.exists()


def test_another_request_does_not_resume(tmp_path):
    lab, checkpoint = write_lab(tmp_path, DEEP_QUEUE), tmp_path / "kept"
    args = (lab, "--checkpoint", checkpoint)
    interrupt(args, checkpoint, 3, signal.SIGINT)
    kept = checkpoint.read_text()
    for more, words in ((SMALL, "--budget"), (LATENCY, "--objective"),
                        (["--allow-drops"], "--allow-drops"), (["--set", "seed=9"], "the lab")):
        assert f"differs in {words}" in rocelab("tune", *args, *more, status=2).stderr
    write_lab(tmp_path, THROTTLED)
    assert "differs in the lab" in rocelab("tune", *args, status=2).stderr
    assert "no checkpoint" in rocelab("tune", lab, "--checkpoint", lab, status=2).stderr
    assert checkpoint.read_text() == kept and lab.read_text() == THROTTLED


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


ITERATIONS = {"topology": {"kind": "star", "hosts": 3}, "mtu": 4096,
              "traffic": [{"collective": "all-reduce", "size": "60KB", "repeat": 10}]}


def test_a_lab_of_jobs_alone_is_tuned_for_their_time(tmp_path):
    report = tune(write_lab(tmp_path, ITERATIONS), "--only", "--search", "mtu=2048,4096", *SMALL)
    assert report["objective"] == "job_time_ns"


@pytest.mark.parametrize("budget, exactly", [(70, False), (400, True)])
def test_a_fast_search_is_confirmed_exactly_if_the_budget_allows(tmp_path, budget, exactly):
    done = rocelab("tune", write_lab(tmp_path, ITERATIONS), "--fast", "--objective", "job-time",
                   "--only", "--search", "mtu=1024,2048,4096", "--budget", budget, "--json")
    fast = json.loads(done.stdout)["fast"]
    assert fast["confirmed_exactly"] == exactly == (fast["exact_budget_runs"] <= budget)


def test_parallel_gives_the_same_outcome(tmp_path, monkeypatch):
    monkeypatch.setenv("PARALLEL_HOME", str(tmp_path))
    command = ("tune", write_lab(tmp_path, THROTTLED), "--only", "--search",
               "switch.ecn.kmax=20KB,1MB", "--confirm-seeds", 2, "--budget", 24, "--json")
    assert rocelab(*command, "--via", "parallel", "--program", BINARY).stdout == \
        rocelab(*command).stdout
    lost = rocelab(*command, "--via", "parallel", "--program", "/nonexistent", status=1)
    assert "came back with no result" in lost.stderr
