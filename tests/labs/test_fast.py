"""`--fast` against the exact run, and against arithmetic."""
import pytest

from harness import ROOT, repeatable, rocelab, run, write_lab

STAR = {"topology": {"kind": "star", "hosts": 4}, "link": {"speed": "100Gbps"}, "mtu": 4096}
WIRE_SHARE = 4096 / (4096 + 82)
RAILS = {"gpu": "h100", "link": {"speed": "100Gbps"}, "mtu": 4096,
         "topology": {"kind": "rail", "servers": 4, "gpus_per_server": 2, "spines": 2,
                      "servers_per_leaf": 2}}
MODEL = {"layers": 8, "hidden": 512, "feed_forward": 2048, "heads": 8, "vocabulary": 4096}


def fast(lab, *settings, args=(), **options):
    return run(lab, *settings, args=["--fast", *args], **options)


def skipped(result):
    return result["fast_forward"]["skipped_share"]


def sent_bytes(result):
    return sum(port["tx_bytes"] for port in result["ports"])


def flows(*entries, **keys):
    return {**STAR, "traffic": list(entries), **keys}


def step(**parallel):
    return {**RAILS, "traffic": [{"training": MODEL, "parallel": parallel, "sequence": 2048,
                                  "microbatches": 6, "efficiency": "5%"}]}


@pytest.mark.parametrize("keys", [{}, {"operation": "send"}, {"operation": "read"},
                                  {"transport": "udp"}], ids=str)
def test_a_long_flow_takes_wire_time_and_delivers_every_byte(keys):
    reads = keys.get("operation") == "read"
    size = 400_000_001 if reads else 100_000_000_001
    result = fast(flows({"from": "h1", "to": "h2", "size": f"{size}B", **keys}))
    flow, = result["flows"]
    assert flow["delivered_bytes"] == size
    assert flow["fct_ns"] == pytest.approx(size * 8 / 100 / WIRE_SHARE, rel=0.01)
    assert skipped(result) > 0.99 or reads


def test_pauses_and_paused_time_grow_at_their_measured_rates():
    lab = flows({"from": "h1..h3", "to": "h4", "size": "200MB"}, switch={"ecn": "off"})
    quick, exact = fast(lab), run(lab)
    assert skipped(quick) > 0.5
    assert quick["duration_ns"] == pytest.approx(exact["duration_ns"], rel=0.005)
    for key in ("pause_frames", "frame_hops"):
        assert quick["totals"][key] == pytest.approx(exact["totals"][key], rel=0.05)
    paused = [result["ports"][0]["classes"][0]["paused_ns"] for result in (quick, exact)]
    assert paused[0] == pytest.approx(paused[1], rel=0.02)


SLOW = {"link": {"speed": "10Gbps"}}
UNCONTROLLED = {**SLOW, "nic": {"dcqcn": "off"}}
PAIR = {"from": "h1..h2", "to": "h3", "size": "100MB"}
SHORT_SPANS = {
    "a queue that fills and then pauses": flows(PAIR, **UNCONTROLLED),
    "a slow receiver": flows({"from": "h1", "to": "h2", "size": "200MB"}, **UNCONTROLLED,
                             hosts={"h2": {"nic": {"receive_rate": "4Gbps"}}}),
    "a link that begins to carry ACKs": flows({"from": "h1", "to": "h2", "size": "200MB"}, **SLOW),
    "a paced flow": flows({"from": "h1", "to": "h2", "size": "100MB", "rate": "170Mbps"}),
    "a queue that creeps": flows({**PAIR, "rate": "5.01Gbps"}, **UNCONTROLLED),
    "TIMELY's recovery": flows(PAIR, **SLOW, topology={"kind": "star", "hosts": 3},
                               nic={"congestion_control": "timely"}),
}


@pytest.mark.parametrize("name", SHORT_SPANS)
def test_too_short_a_span_is_not_taken_for_the_whole(name):
    quick, exact = fast(SHORT_SPANS[name]), run(SHORT_SPANS[name])
    assert quick["duration_ns"] == pytest.approx(exact["duration_ns"], rel=0.003)
    for key in ("paused_ns", "peak_queue_bytes"):
        assert quick["totals"][key] == pytest.approx(exact["totals"][key], rel=0.03)
    # Hosts' ports only: a switch's pauses can fall into another rhythm long after any span.
    for ours, theirs in zip(quick["ports"], exact["ports"][:len(exact["nics"])]):
        assert ours["tx_frames"] == pytest.approx(theirs["tx_frames"], rel=0.05)


def test_an_event_is_met_at_its_time():
    lab = flows({"from": "h1", "to": "h2", "size": "10GB"}, switch={"ecn": "off"},
                events=[{"at": "400ms", "link": "h1-p1", "speed": "25Gbps"}])
    left = 10e9 * 8 / WIRE_SHARE - 100 * 400e6
    result = fast(lab)
    assert result["duration_ns"] == pytest.approx(400e6 + left / 25, rel=0.002)
    assert skipped(result) > 0.9


def test_a_stream_ends_at_its_duration():
    result = fast(flows({"from": "h1", "to": "h2", "duration": "2s"}))
    assert result["flows"][0]["goodput_bps"] == pytest.approx(100e9 * WIRE_SHARE, rel=0.002)


UNSKIPPABLE = {
    "arrivals": flows({"pattern": "poisson", "load": "60%", "duration": "3ms",
                       "sizes": [["10KB", 50], ["1MB", 100]]}),
    "rare loss": flows({"from": "h1", "to": "h2", "size": "200MB"},
                       link={"speed": "100Gbps", "loss": 1e-5}),
    "a slow recovery": flows({"from": "h1", "to": "h4", "size": "300MB"},
                             {"from": "h2..h3", "to": "h4", "size": "10MB"}),
    "a queue that fills slowly until it drops": flows(
        {"from": "h1..h2", "to": "h4", "size": "150MB", "transport": "udp", "rate": "50.2Gbps"},
        switch={"buffer": {"size": "200KB"}, "pfc": "off"}),
}


@pytest.mark.parametrize("name", UNSKIPPABLE)
def test_what_is_not_steady_is_played_exactly(name):
    quick = fast(UNSKIPPABLE[name])
    assert quick.pop("fast_forward")["skipped_share"] == 0
    assert repeatable(quick) == repeatable(run(UNSKIPPABLE[name]))


def test_a_deadlock_is_not_skipped():
    quick, exact = (run_lab(ROOT / "netns-lab/08-deadlock/lab.yaml") for run_lab in (fast, run))
    assert quick["deadlock"] == exact["deadlock"] and quick["status"] == "deadlock"


@pytest.mark.parametrize("base", [STAR, RAILS], ids=["plain", "nccl"])
@pytest.mark.parametrize("kind", ["all-reduce", "all-to-all"])
def test_iterations_that_agree_are_repeated(base, kind):
    lab = {**base, "traffic": [{"collective": kind, "size": "2MiB", "repeat": 60, "gap": "2ms"}]}
    quick, exact = fast(lab), run(lab)
    assert skipped(quick) > 0.8
    assert quick["jobs"][0]["iteration_mean_ns"] == pytest.approx(
        exact["jobs"][0]["iteration_mean_ns"], rel=0.01)
    assert quick["jobs"][0]["iterations_done"] == 60
    assert sent_bytes(quick) == pytest.approx(sent_bytes(exact), rel=0.01)


@pytest.mark.parametrize("algorithm", ["ring", "tree"])
def test_a_long_call_is_shortened(algorithm):
    lab = {**STAR, "gpu": "h100", "nccl": {"algorithm": algorithm}, "switch": {"ecn": "off"},
           "traffic": [{"collective": "all-reduce", "size": "512MiB"}]}
    quick, exact = fast(lab), run(lab)
    assert skipped(quick) > 0.5
    assert quick["jobs"][0]["jct_ns"] == pytest.approx(exact["jobs"][0]["jct_ns"], rel=0.02)
    assert quick["jobs"][0]["network_bytes"] == exact["jobs"][0]["network_bytes"]


@pytest.mark.parametrize("parallel", [{"tensor": 2}, {"pipeline": 2, "sharding": "full"}], ids=str)
def test_a_step_keeps_its_time_and_its_bytes(parallel):
    quick, exact = fast(step(**parallel)), run(step(**parallel))
    assert skipped(quick) > 0.3
    assert quick["jobs"][0]["jct_ns"] == pytest.approx(exact["jobs"][0]["jct_ns"], rel=0.01)
    for name, kind in exact["jobs"][0]["parallelism"].items():
        for key in ("calls", "network_bytes", "scale_up_bytes"):
            assert quick["jobs"][0]["parallelism"][name][key] == kind[key]
    assert sent_bytes(quick) == pytest.approx(sent_bytes(exact), rel=0.02)


@pytest.mark.parametrize("change", [
    {"events": [{"at": "30ms", "link": "h1-p1", "speed": "10Gbps"}]},
    {"traffic": [{"from": "h3", "to": "h2", "size": "200MB", "start": "30ms"}]}], ids=str)
def test_repeats_end_when_something_else_comes(change):
    job = {"collective": "all-reduce", "size": "4MiB", "repeat": 80}
    lab = {**STAR, "switch": {"ecn": "off"}, **change, "traffic": [job, *change.get("traffic", [])]}
    quick, exact = fast(lab), run(lab)
    assert skipped(quick) > 0.2
    assert quick["jobs"][0]["jct_ns"] == pytest.approx(exact["jobs"][0]["jct_ns"], rel=0.02)


def test_a_job_on_a_faulty_link_still_meets_the_job_that_shares_its_spine():
    lab = {**STAR, "switch": {"ecn": "off"},
           "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 1, "hosts_per_leaf": 2},
           "events": [{"at": "0ns", "link": "h1-p1", "loss": "1e-12"}],
           "traffic": [{"collective": "all-reduce", "size": "2MiB", "repeat": 30, "hosts": hosts}
                       for hosts in (["h1", "h3"], ["h2", "h4"])]}
    assert [job["jct_ns"] for job in fast(lab)["jobs"]] == pytest.approx(
        [job["jct_ns"] for job in run(lab)["jobs"]], rel=0.01)


def test_recording_changes_no_time(tmp_path):
    lab = step(tensor=2)
    assert fast(lab, args=["-o", str(tmp_path / "out")])["jobs"] == fast(lab)["jobs"]


@pytest.mark.root
def test_both_engines_skip_alike():
    lab = flows({"from": "h1..h2", "to": "h4", "size": "1GB", "rate": "10Gbps"},
                {"collective": "all-reduce", "size": "64KiB", "repeat": 30, "start": "1s"})
    assert repeatable(fast(lab, engine="kernel")) == repeatable(fast(lab))


def test_the_summary_says_what_was_skipped(tmp_path):
    path = write_lab(tmp_path, flows({"from": "h1", "to": "h2", "size": "10GB"}))
    line = rocelab("run", path, "--engine", "offline", "--fast").stdout.splitlines()[1]
    assert line.startswith("--fast extrapolated 99.") and line.endswith("in steady stretches.")


@pytest.mark.parametrize("keys, args, cause", [
    ({}, ["--pcap", "frames.pcapng"], "--pcap cannot save"),
    ({"hosts": {"h1": {"kind": "linux"}}, "traffic": []}, [], "real hosts"),
    ({"dilation": 10}, [], "dilation")])
def test_it_is_refused_by_name(tmp_path, monkeypatch, keys, args, cause):
    monkeypatch.chdir(tmp_path)
    path = write_lab(tmp_path, {**flows({"from": "h1", "to": "h2", "size": "1MB"}), **keys})
    assert cause in rocelab("run", path, "--fast", *args, status=2).stderr
