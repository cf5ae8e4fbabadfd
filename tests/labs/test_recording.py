"""What `run -o` saves, and what `report` makes of it."""
import csv
import json
import resource
import signal

import pytest

import harness

LAB = """
name: saved
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 3}
switch: {buffer: {size: 3MiB}, ecn: {kmin: 300KB, kmax: 900KB}}
traffic:
  - {from: h1..h5, to: h6, size: 1MB}
  - {pattern: poisson, load: 20%, duration: 300us, size: 2KB}
events: [{at: 100us, set: {switch.ecn.kmin: 100KB}}]
"""
FILES = {"lab.yaml", "result.json", "recording.json", "report.html", "flows.csv", "events.csv",
         "fabric.csv", "queues.csv", "ingress.csv", "pauses.csv", "senders.csv"}


def save(directory, *settings, lab=LAB, **options):
    return harness.run(lab, *settings, args=("-o", directory), **options)


def table(directory, name):
    with open(directory / f"{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def total(rows, column):
    return sum(float(row[column]) for row in rows)


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_recording_changes_nothing_and_the_saved_lab_runs_alike(tmp_path):
    result = harness.repeatable(save(tmp_path, "seed=5"))
    assert set(contents(tmp_path)) == FILES
    assert harness.repeatable(json.loads((tmp_path / "result.json").read_text())) == result
    assert harness.repeatable(harness.run(LAB, "seed=5")) == result
    assert harness.repeatable(save(tmp_path, lab=tmp_path / "lab.yaml")) == result


@pytest.mark.root
def test_both_engines_save_the_same_files(tmp_path):
    for engine in "kernel", "offline":
        save(tmp_path / engine, engine=engine)
        (tmp_path / engine / "result.json").unlink()
    assert contents(tmp_path / "kernel") == contents(tmp_path / "offline")


def test_series_and_events_add_up_to_the_counters(tmp_path):
    result = save(tmp_path)
    totals, fabric = result["totals"], table(tmp_path, "fabric")
    for column, key in [("marked_packets", "ecn_marked"), ("cnp_packets", "cnps"),
                        ("pause_frames", "pause_frames")]:
        assert total(fabric, column) == totals[key] > 0
    assert total(table(tmp_path, "pauses"), "paused_ns") == pytest.approx(totals["paused_ns"], 1e-3)
    sent_bits = sum(float(row["sent_bps"]) * (int(row["end_ns"]) - int(row["start_ns"])) / 1e9
                    for row in table(tmp_path, "senders"))
    assert sent_bits == pytest.approx(8 * total(result["flows"], "bytes"), 1e-4)
    assert len(table(tmp_path, "flows")) == len(result["flows"]) > 1000

    events = table(tmp_path, "events")
    xoffs = sum(group["xoffs"] for port in result["ports"] for group in port["classes"])
    assert sum(event["event"] == "xoff" for event in events) == xoffs
    assert total(table(tmp_path, "ingress"), "xoff_events") == xoffs
    assert [(event["time_ns"], event["detail"]) for event in events if event["event"] == "set"] == [
        ("100000", "switch.ecn.kmin=100KB")]
    assert {row["kmin_bytes"] for row in table(tmp_path, "queues")
            if int(row["start_ns"]) > 100000} == {"100000"}


def test_the_threshold_moves_with_the_free_pool(tmp_path):
    """Two ports that fill a pool B under alpha 1 each stop at B / 3 (Choudhury and Hahne)."""
    save(tmp_path, lab="""
        topology: {kind: star, hosts: 3}
        switch: {ecn: off, buffer: {pool: 900KB, alpha: 1, reserved: 0}}
        traffic: [{from: h1..h2, to: h3, size: 2MB}]""")
    thresholds = [int(row["xoff_threshold_bytes"]) for row in table(tmp_path, "ingress")
                  if row["port"] == "sw1-p1" and row["xoff_threshold_bytes"]]
    assert max(thresholds) == 900000
    assert min(thresholds) == pytest.approx(300000, 0.02)


def test_alpha_decays_between_cnps_as_the_paper_says(tmp_path):
    save(tmp_path, lab="""
        topology: {kind: star, hosts: 3}
        switch: {ecn: {kmin: 20KB, kmax: 50KB}}
        nic: {dcqcn: {preset: paper, dce_tcp_rtt: 5us, dce_tcp_g: 1000}}
        traffic: [{from: h1, to: h3, duration: 600us}, {from: h2, to: h3, size: 100KB}]""")
    alpha = {int(row["end_ns"]): float(row["alpha_ratio"]) for row in table(tmp_path, "senders")
             if row["from"] == "h1" and row["alpha_ratio"]}
    assert alpha[200000] / alpha[100000] == pytest.approx((1000 / 1024) ** 20, 0.03)


def test_a_microburst_survives_in_a_long_run_of_a_large_fabric(tmp_path):
    result = save(tmp_path, lab="""
        topology: {kind: star, hosts: 200}
        duration: 10s
        traffic:
          - {pattern: shift, size: 8KB, repeat: 5, every: 2s}
          - {from: h1..h8, to: h150, size: 16KB, start: 3333ms}""")
    queues = table(tmp_path, "queues")
    deepest = max(queues, key=lambda row: int(row["peak_bytes"]))
    assert int(deepest["peak_bytes"]) == result["totals"]["peak_queue_bytes"] > 100000
    assert deepest["port"] == "sw1-p150" and deepest["end_bytes"] == "0"
    assert int(deepest["start_ns"]) <= 3333e6 < int(deepest["end_ns"])
    assert len(table(tmp_path, "fabric")) <= 800
    assert len({(row["port"], row["priority"]) for row in queues}) == 64
    assert json.loads((tmp_path / "recording.json").read_text())["series"]["queues"]["cut"]


def test_events_are_bounded_and_say_so(tmp_path):
    result = save(tmp_path, lab="""
        topology: {kind: star, hosts: 3}
        link: {delay: 10ns}
        switch: {ecn: off, buffer: {static: 4KiB, xon_offset: 256B}}
        nic: {pfc: {response_time: 0}}
        traffic: [{from: h1..h2, to: h3, size: 30MB}]""")
    xoffs = sum(group["xoffs"] for port in result["ports"] for group in port["classes"])
    *kept, last = table(tmp_path, "events")
    assert len(kept) == 20000 and last["event"] == "cut"
    assert int(last["detail"].split()[0]) == 2 * xoffs - 20000


@pytest.mark.parametrize("name, cell", [("=1+1", "'=1+1"), ("-a", "'-a"),
                                        ('a,"b";\nc', 'a,"b";\nc')])
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name, cell):
    save(tmp_path, "traffic.1.name=other", f"traffic.0.name={json.dumps(name)}")
    assert {row["traffic"] for row in table(tmp_path, "flows")} == {cell, "other"}


def test_a_lab_of_the_users_own_is_not_replaced(tmp_path):
    path = harness.write_lab(tmp_path, LAB)
    done = harness.run_text(path, args=("-o", tmp_path), status=2)
    assert "would replace" in done.stderr and contents(tmp_path) == {"lab.yaml": LAB.encode()}


def test_a_failed_save_leaves_the_earlier_run_whole(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150000, 150000))

    small = "traffic=[{from: h1, to: h2, size: 1KB}]"
    save(tmp_path, small)
    before = contents(tmp_path)
    done = harness.run_text(LAB, small, "name=later", args=("-o", tmp_path), status=1,
                            preexec_fn=limit_file_size)
    assert "report.html" in done.stderr and contents(tmp_path) == before


def test_report_draws_the_page_that_run_did(tmp_path):
    save(tmp_path)
    harness.rocelab("report", tmp_path, "-o", tmp_path / "again.html")
    page = (tmp_path / "again.html").read_text()
    assert page == (tmp_path / "report.html").read_text()
    assert "Dan Vanderkam" in page and "Permission is hereby granted" in page


@pytest.mark.parametrize("text, words", [
    (None, "makes such a directory"), ('{"format": 1,\n"name"', "recording.json:2"),
    ('{"format": 2}', "newer rocelab"), ('{"format": 1}', "not a whole recording")])
def test_report_refuses_what_is_not_a_recording(tmp_path, text, words):
    if text:
        (tmp_path / "recording.json").write_text(text)
    assert words in harness.rocelab("report", tmp_path, status=2).stderr
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("damage", [lambda values: values.append(1), lambda values: values.pop(),
                                    lambda values: values.insert(0, str(values.pop()))])
def test_report_refuses_a_series_that_is_not_a_number_for_each_sample(tmp_path, damage):
    save(tmp_path)
    path = tmp_path / "recording.json"
    recording = json.loads(path.read_text())
    damage(next(iter(recording["series"]["queues"]["list"][0]["values"].values())))
    path.write_text(json.dumps(recording))
    assert "not a whole recording" in harness.rocelab("report", tmp_path, status=2).stderr
