"""SONiC configurations as labs. tests/unit/test_import.c exports them and reads them back."""
import json
import re
import subprocess

import pytest
import yaml

import harness
import switches

SAMPLE = harness.ROOT / "netns-lab/production/config_db.json"
SHIPPED = ["buffer-lt2-p32o64", "buffers-dell6100", "buffers-mellanox2410-dynamic",
           "buffers-mellanox4600c-t1", "qos-arista7060x6", "qos-dell6100", "qos-mellanox4600c-c64",
           "s6000-config_db", "z9264f-config_db-old-refs", "qos-dell6100 buffers-dell6100",
           "qos-mellanox4600c-c64 buffers-mellanox4600c-t1"]


def convert(directory, *args, change=lambda db: None, status=0):
    db = json.loads(SAMPLE.read_text())
    change(db)
    path = directory / "config_db.json"
    path.write_text(json.dumps(db, indent=1))
    return harness.rocelab("import", "sonic", path, *args, status=status)


def each(table, **fields):
    return lambda db: [entry.update(fields) for entry in db[table].values()]


def edit(table, key, **fields):
    return lambda db: db.setdefault(table, {}).setdefault(key, {}).update(fields)


@pytest.mark.parametrize("names", SHIPPED)
def test_a_shipped_file_runs_without_a_lossless_drop(names):
    files = [harness.shared(f"data/sonic/{name}.json") for name in names.split()]
    text = harness.rocelab("import", "sonic", *files).stdout
    assert harness.run(text)["totals"]["drops"] == 0
    # With nothing to slow the senders, only PFC and its headroom can prevent loss.
    totals = harness.run(text, "nic.dcqcn=off", "traffic.0.size=20MB")["totals"]
    assert totals["pause_frames"] > 0 and totals["drops"] == 0


def test_every_setting_of_the_sample_arrives(tmp_path):
    lab = yaml.safe_load(convert(tmp_path).stdout)
    switch = lab["switch"]
    assert switch["buffer"] == {
        "size": "16MB", "cell": "208B", "pool": "12MB", "headroom_pool": "2MB", "alpha": 0.125,
        "reserved": "2080B", "headroom": "150KB", "xon": "4160B", "xon_offset": "4160B",
        "lossy": {"reserved": "2080B", "alpha": 2, "pool": "8MB"}}
    assert switch["ecn"] == {"kmin": "2MB", "kmax": "8MB", "pmax": "5%", "non_ect": "drop",
                             "priorities": [3]}
    assert switch["watchdog"] == {"detection": "200ms", "restoration": "400ms", "action": "drop"}
    assert switch["priorities"][3]["weight"] == 4 and switch["priorities"][6]["strict"]
    assert lab["ports"] == {"sw1-p9": {"buffer": {"headroom": "170KB"}}}
    assert lab["links"] == {"h9": {"speed": "100Gbps", "cable": "40m"}}
    assert lab["topology"]["hosts"] == 9


def test_dscp_26_is_lossy_where_the_map_says_so(tmp_path):
    done = convert(tmp_path)
    assert "26 lands in priority 1, which is LOSSY" in done.stderr
    flood = ["nic.dcqcn=off", "duration=1ms"]
    assert harness.run(done.stdout, *flood, status=None)["totals"]["drops"] == 0
    totals = harness.run(done.stdout, *flood, "traffic.0.dscp=26", "traffic.0.priority=null",
                         status=None)["totals"]
    assert totals["drops"] > 0 and totals["pause_frames"] == 0


def test_too_small_an_xoff_drops_and_check_says_why(tmp_path):
    text = convert(tmp_path, change=edit("BUFFER_PROFILE", "short", xoff="10000")).stdout
    assert harness.run(text, "duration=1ms", status=None)["totals"]["lossless_drops"] > 0
    review = harness.rocelab("check", harness.write_lab(tmp_path, text), status=1)
    assert "headroom" in review.stdout


def test_a_computed_profile_follows_sonics_formula(tmp_path):
    def dynamic(db):
        each("BUFFER_PG", profile="NULL")(db)
        db["LOSSLESS_TRAFFIC_PATTERN"] = {"AZURE": {"mtu": 1024, "small_packet_percentage": 100}}
    lab = yaml.safe_load(convert(tmp_path, "--cell", "144B", change=dynamic).stdout)
    # 1024 + 3 x (9100 + 631 of cable + 819 + 394 x 64), rounded up to KiB.
    assert lab["switch"]["buffer"]["headroom"] == "106KiB"


@pytest.mark.parametrize("change, note", [
    (edit("SCHEDULER", "roce", pir="1000"), "not modelled: SCHEDULER pir"),
    (edit("BUFFER_PROFILE", "short", xof="1"), "not modelled: BUFFER_PROFILE xof"),
    (edit("TC_TO_DSCP_MAP", "site", x="1"), "not modelled: the table TC_TO_DSCP_MAP"),
    (edit("WRED_PROFILE", "roce", ecn="ecn_none"), "drops without marking"),
    (edit("PORT", "Ethernet0", pfc_asym="on"), "not modelled: PORT pfc_asym"),
    (edit("TC_TO_PRIORITY_GROUP_MAP", "site", **{"3": "0"}), "queue 3 is lossy"),
    (edit("TC_TO_QUEUE_MAP", "site", **{"3": "5"}), "lossless queue 5 in priority group 3"),
    (edit("X\ntraffic: []\u2028mtu: 256", "a"), "X?traffic: []???mtu: 256"),
])
def test_what_is_left_out_is_listed_in_both_places(tmp_path, change, note):
    done = convert(tmp_path, change=change)
    assert note in done.stderr
    assert any(note in line for line in done.stdout.splitlines() if line.startswith("#"))


def test_old_references_and_fragments_give_the_same_lab(tmp_path):
    db = json.loads(SAMPLE.read_text())
    for table, field, target in [("BUFFER_PG", "profile", "BUFFER_PROFILE"),
                                 ("BUFFER_PROFILE", "pool", "BUFFER_POOL"),
                                 ("QUEUE", "scheduler", "SCHEDULER")]:
        for entry in db[table].values():
            entry[field] = f"[{target}|{entry[field]}]"
    db["PORT_QOS_MAP"] = {",".join(db["PORT_QOS_MAP"]): db["PORT_QOS_MAP"]["Ethernet0"]}
    for table in db:
        (tmp_path / table).write_text(json.dumps({table: db[table]}), encoding="utf-16")
    assert harness.rocelab("import", "sonic", *(tmp_path / table for table in db)).stdout == \
        harness.rocelab("import", "sonic", SAMPLE).stdout


@pytest.mark.parametrize("before, after", [
    ("admin@leaf1:~$ show runningconfiguration all\n", "\nadmin@leaf1:~$ \n"),
    ("root@sonic:/etc/sonic# cat config_db.json\n", "root@sonic:/etc/sonic# "),
    ("$ sonic-cfggen -d --print-data\n", "\n$"),
])
def test_prompts_round_a_paste_change_nothing(tmp_path, before, after):
    text = before + SAMPLE.read_text().strip() + after
    assert switches.text_of("sonic", text, tmp_path) == switches.imported("sonic", SAMPLE)
    (tmp_path / "pasted").write_text(before + '{"PORT": {\n"a@b": }}' + after)
    assert "pasted:3: not valid JSON" in harness.rocelab("import", "sonic", tmp_path / "pasted",
                                                         status=2).stderr


def test_the_settings_alone_serve_another_topology(tmp_path):
    settings = convert(tmp_path, "--settings-only").stdout
    assert list(yaml.safe_load(settings)) == ["switch"]
    result = harness.run(settings + """
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 4}
nic: {dcqcn: off}
traffic: [{pattern: incast, to: h1, size: 2MB}]""")
    assert result["totals"]["pause_frames"] > 0 and result["totals"]["drops"] == 0


@pytest.mark.parametrize("change, marker, message", [
    (edit("BUFFER_PROFILE", "long", xoff="170,000"), "170,000", "is not a whole number"),
    (edit("BUFFER_PROFILE", "long", dynamic_th="99"), '"99"', "from -8 to 7"),
    (edit("BUFFER_PG", "Ethernet8|3", profile="gone"), "gone", "BUFFER_PROFILE has no 'gone'"),
    (edit("BUFFER_PG", "Ethernet8|3-4", profile="long"), "Ethernet8|3-4", "overlaps"),
    (edit("CABLE_LENGTH", "AZURE", Ethernet8="far"), "far", "whole metres"),
    (edit("PORT_QOS_MAP", "Ethernet8", pfc_enable="3;4"), "3;4", "list of priorities"),
    (edit("PORT", "a;b", speed="1"), "a;b", "cannot name a port"),
    (lambda db: db.update(SCHEDULER=["x"]), '"SCHEDULER"', "a table is an object"),
])
def test_bad_input_is_refused_at_its_line(tmp_path, change, marker, message):
    done = convert(tmp_path, change=change, status=2)
    line = int(re.search(r"config_db\.json:(\d+): ", done.stderr)[1])
    assert marker in (tmp_path / "config_db.json").read_text().splitlines()[line - 1]
    assert message in done.stderr and not done.stdout


def test_the_guide_runs_as_written(tmp_path):
    real = harness.ROOT.parent / "shared/data/sonic/z9264f-config_db-old-refs.json"
    (tmp_path / "config_db.json").write_bytes((real if real.exists() else SAMPLE).read_bytes())
    (tmp_path / "leaf01.txt").write_bytes(switches.OWN["nvue"].read_bytes())
    (tmp_path / "rocelab").symlink_to(harness.BINARY)
    guide = (harness.ROOT / "docs/from-production.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", guide, re.M | re.S))
    done = subprocess.run(["sh", "-e"], input=script, cwd=tmp_path, text=True, timeout=600,
                          capture_output=True, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert done.returncode == 0, done.stdout + done.stderr
    before, after = (harness.run(tmp_path / name)["totals"] for name in ["lab.yaml", "tuned.yaml"])
    assert after["peak_queue_bytes"] < 0.7 * before["peak_queue_bytes"] and after["drops"] == 0
    # What is exported is what was tuned: it comes back as a switch that behaves the same.
    again = yaml.safe_load(harness.rocelab("import", "sonic", tmp_path / "config_db.json",
                                           tmp_path / "changes.json").stdout)
    tuned = yaml.safe_load((tmp_path / "tuned.yaml").read_text())
    again.update({key: tuned[key] for key in ["nic", "traffic"] if key in tuned})
    assert harness.run(again)["totals"]["peak_queue_bytes"] == pytest.approx(
        after["peak_queue_bytes"], rel=0.1)
    assert "mlxconfig" in (tmp_path / "nic.sh").read_text()
    *changes, last = switches.commands("nvue", (tmp_path / "changes.sh").read_text())
    assert 1 <= len(changes) <= 3 and last == "nv config apply"
    assert all(line.startswith("nv set qos congestion-control ") for line in changes)
    # The step is faster on the switch as those lines leave it.
    step = yaml.safe_load((tmp_path / "step.yaml").read_text())
    slow_ns = harness.run(step)["jobs"][0]["jct_ns"]
    step.update(switches.imported("nvue", tmp_path / "leaf01.txt", tmp_path / "changes.sh",
                                  "--settings-only"))
    assert harness.run(step)["jobs"][0]["jct_ns"] < 0.9 * slow_ns
