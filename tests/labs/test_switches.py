"""Importing NVUE, Junos and EOS, and exporting only what changed. No device has seen any of it."""
import copy
import json
import random
import re
import shlex

import pytest

import harness
from switches import (OUTSIDE, OWN, PUBLISHED, applied, commands, export, imported, settings,
                      text_of)

EVERY = [pytest.param(vendor, path, id=path.name) for vendor, path in [*OWN.items(), *PUBLISHED]]
needs_published = pytest.mark.skipif(not PUBLISHED, reason="needs the outside reference files")


@pytest.mark.parametrize("vendor, ports, expected", [
    ("nvue", "swp1s0, swp1s1, swp2s0, swp2s1, swp3s0, swp3s1, swp4s0, swp4s1, swp63, swp64",
     {"ecn.priorities": [0, 3], "priorities.3.ecn.kmin": "150KB", "priorities.3.weight": 50,
      "watchdog.detection": "300ms", "priorities.6.strict": True}),
    ("junos", "et-0/0/0:0, et-0/0/0:1, et-0/0/1",
     {"dscp_map": {"0..23": 0, 24: 3, 25: 0, 26: 3, "27..47": 0, 48: 6, "49..63": 0},
      "buffer.alpha": 0.25, "priorities.3.weight": 60, "priorities.3.ecn.pmax": "30%",
      "watchdog.detection": "400ms", "load_balancing.inactivity": "32us"}),
    ("eos", "Ethernet1/1, Ethernet2/1, Ethernet3/1",
     {"priorities.3.ecn.kmin": "200KiB", "priorities.3.weight": 70, "priorities.0.weight": 10,
      "priorities.4.strict": True, "watchdog.restoration": "500ms",
      "load_balancing.mode": "flowlet"}),
])
def test_a_pasted_configuration_gives_its_settings_and_no_secret(vendor, ports, expected):
    done = harness.rocelab("import", vendor, OWN[vendor])
    lab = imported(vendor, OWN[vendor])
    first = settings(lab)[0]
    assert {key: first.get(key) for key in expected} == expected
    assert first["pfc.priorities"] == [3] and lab["traffic"][0]["dscp"] == 26
    assert lab["device_ports"][vendor] == ports and lab["link"]["speed"] == "400Gbps"
    assert "not-a-real" not in done.stdout + done.stderr


@pytest.mark.parametrize("vendor", ["nvue", "junos", "eos"])
def test_colours_and_no_break_spaces_change_nothing(tmp_path, vendor):
    text = OWN[vendor].read_text().replace(" ", "\xa0").replace("\n", "\x1b[0m\r\n\x1b[1;32m")
    assert text_of(vendor, text, tmp_path) == imported(vendor, OWN[vendor])


@pytest.mark.parametrize("vendor", ["sonic", "nvue", "eos"])
@pytest.mark.parametrize("against", [False, True])
def test_a_kmax_beyond_the_buffer_is_warned_of(tmp_path, vendor, against):
    path = harness.write_lab(tmp_path, imported(vendor, OWN[vendor]))
    for kmax, warned in ("500MB", True), ("5MB", False):
        done = harness.rocelab("export", vendor, path, *["--against", OWN[vendor]] * against,
                               "--set", f"switch.priorities.3.ecn.kmax={kmax}")
        assert (f"WARNING: ecn.kmax {kmax} is beyond the whole buffer" in done.stderr) == warned


@pytest.mark.parametrize("vendor", ["junos", "eos"])
def test_a_lab_without_ecn_is_exported_whole(tmp_path, vendor):
    lab = {"topology": {"kind": "star", "hosts": 3}, "switch": {"ecn": "off"}}
    done = harness.rocelab("export", vendor, harness.write_lab(tmp_path, lab))
    read_back = settings(text_of(vendor, done.stdout, tmp_path))[0]
    assert read_back["pfc.priorities"] == [3] and 3 not in read_back["ecn.priorities"]


def test_a_new_lossless_class_on_junos_can_be_undone(tmp_path):
    done = export("junos", imported("junos", OWN["junos"]), OWN["junos"], tmp_path,
                  "--set", "switch.pfc.priorities=[3,4]", "--set", "switch.dscp_map.40=4")
    after = imported("junos", applied("junos", OWN["junos"], done.stdout, tmp_path))["switch"]
    assert after["pfc"]["priorities"] == [3, 4] and after["dscp_map"][40] == 4
    assert "input dscp code-point 101000 pfc" in done.stdout


def test_junos_set_lines_give_what_braces_do(tmp_path):
    text = re.sub(r'"[^"]*"|/\*.*?\*/|##.*|.*(master|admin@).*', "", OWN["junos"].read_text())
    lines, path = [], []
    for words, mark in re.findall(r"([^{};]*)([{};])", text):
        whole = " ".join([*path, *words.split()])
        path = path + [words.strip()] if mark == "{" else path[:-1] if mark == "}" else path
        lines += [f"set {whole}".replace("inactive: ", "")] * (mark == ";")
    lines.append("deactivate interfaces et-0/0/3")
    assert text_of("junos", "\n".join(lines), tmp_path) == imported("junos", OWN["junos"])


@pytest.mark.parametrize("vendor, text, message", [
    ("nvue", "nv set interface swp4-1 link state up", ":1: 'swp4-1' is not a list"),
    ("nvue", "nv set interface swp1\nnv set qos pfc default-global switch-priority 9",
     ":2: qos pfc default-global switch-priority: '9' is not a number from 0 to 7"),
    ("nvue", "nv set interface swp1,sw\np2 qos pfc profile x", ":2: this is part of a command"),
    ("nvue", "nv set qos pfc 'a;b' tx enable", "is not a name or a value"),
    ("nvue", "interface Ethernet1\n", "looks like a file for eos"),
    ("junos", "interfaces {\n et-0/0/0 { mtu 9000;\n", "ends within a block"),
    ("junos", "set interfaces et-0/0/0 mtu 9000\n"
              "set class-of-service interfaces et-* scheduler-map m", "scheduler-maps has no 'm'"),
    ("eos", "interface Ethernet1\n tx-queue 3\n  random-detect ecn minimum-threshold 9 cells",
     ":3: "),
])
def test_bad_input_is_refused_with_its_place(tmp_path, vendor, text, message):
    (tmp_path / "bad").write_text(text)
    done = harness.rocelab("import", vendor, tmp_path / "bad", status=2)
    assert message in done.stderr and not done.stdout


@needs_published
def test_the_two_forms_of_one_nvue_switch_give_one_lab():
    labs = [imported("nvue", path) for path in (OUTSIDE / "vendors/nvue").iterdir()]
    assert len(labs) == 2 and labs[0] == labs[1] and labs[0]["topology"]["hosts"] == 144


@pytest.mark.parametrize("vendor, path", [case for case in EVERY if case.values[0] != "sonic"])
def test_an_import_runs_without_a_lossless_drop(vendor, path):
    lab = imported(vendor, path)
    lab["traffic"][0]["size"] = "2MB"
    totals = harness.run(lab)["totals"]
    assert totals["lossless_drops"] == 0 and totals["peak_queue_bytes"] > 2e5


def as_bytes(text):
    number, unit = re.fullmatch(r"(\d+)(\w+)", text).groups()
    return int(number) * {"B": 1, "KB": 1e3, "MB": 1e6, "KiB": 1 << 10, "MiB": 1 << 20}[unit]


def sizes_as_numbers(lab):
    return [{key: as_bytes(value) if re.fullmatch(r"\d+\w*B", str(value)) else value
             for key, value in port.items()} for port in settings(lab)]


def undone(vendor, path, undo, directory):
    if vendor != "sonic":
        return applied(vendor, path, undo, directory)
    tables = json.loads(path.read_text())
    for _, _, verb, name, *rest in map(shlex.split, undo.splitlines()):
        table, key = name.split("|", 1)
        if verb == "HSET":
            tables[table][key][rest[0]] = rest[1]
        elif verb == "HDEL":
            del tables[table][key][rest[0]]
        if verb == "DEL" or not tables[table][key]:
            del tables[table][key]
    path.write_text(json.dumps(tables))
    return path


def check_change(vendor, source, lab, changed, directory):
    """The device becomes the changed lab, and the undoing takes it back."""
    done = export(vendor, changed, source, directory)
    assert "cannot express" not in done.stderr
    after = applied(vendor, source, done.stdout, directory)
    assert sizes_as_numbers(imported(vendor, after)) == sizes_as_numbers(changed)
    undo = export(vendor, changed, source, directory, "--undo").stdout
    assert settings(imported(vendor, undone(vendor, after, undo, directory))) == settings(lab)
    return commands(vendor, done.stdout)


def threshold_step(vendor, source):
    """Junos has thresholds only in hundredths of a queue."""
    notes = harness.rocelab("import", vendor, source).stderr
    return int(as_bytes(re.search(r"level of 1 is (\w+)", notes)[1])) if vendor == "junos" else 1000


def marking_blocks(lab):
    return [block["ecn"] for block in [lab["switch"], *lab.get("ports", {}).values()]
            if "kmin" in block.get("ecn", {})]


@pytest.mark.parametrize("vendor, path", EVERY)
def test_no_change_is_no_command_and_kmin_is_only_kmin(tmp_path, vendor, path):
    lab = imported(vendor, path)
    assert commands(vendor, export(vendor, lab, path, tmp_path).stdout) == []
    changed = copy.deepcopy(lab)
    marking_blocks(changed)[0]["kmin"] = f"{threshold_step(vendor, path)}B"
    lines = check_change(vendor, path, lab, changed, tmp_path)
    assert 1 <= len(lines) <= 3 and all(re.search(
        "min.*threshold|fill-level|^nv config apply|^qos profile|tx-queue", line) for line in lines)


def random_change(pick, vendor, lab, step):
    """Changes a value that the device can hold exactly, for the whole switch or for one port."""
    switch = lab["switch"]
    block = switch if pick.random() < 0.6 else lab.setdefault("ports", {}).setdefault(
        f"sw1-p{pick.randint(1, lab['topology']['hosts'])}", {})
    kind = pick.choice(["curve", "pmax", "weight", "dscp", "watchdog", "alpha", "balancing"])
    if kind == "curve":
        low = pick.randint(1, 40)
        block.setdefault("ecn", {}).update(kmin=f"{low * step}B",
                                           kmax=f"{pick.randint(low + 1, 90) * step}B")
    elif kind == "pmax":
        block.setdefault("ecn", {})["pmax"] = f"{pick.randint(1, 100)}%"
    elif kind == "weight":
        block.setdefault("priorities", {}).setdefault(3, {})["weight"] = pick.randint(2, 40)
    elif kind == "dscp":
        priorities = [value for key, value in switch["dscp_map"].items()
                      for ends in [str(key).split("..")]
                      for _ in range(int(ends[0]), int(ends[-1]) + 1)]
        priorities[pick.randrange(1, 24)] = pick.choice([priorities[0], 3])
        runs = [i for i in range(64) if not i or priorities[i] != priorities[i - 1]] + [64]
        switch["dscp_map"] = {(a if a + 1 == b else f"{a}..{b - 1}"): priorities[a]
                              for a, b in zip(runs, runs[1:])}
    elif kind == "watchdog":
        detection = f"{pick.randint(2, 9)}00ms"
        for each in [switch, *lab.get("ports", {}).values()]:
            each.get("watchdog", {}).update(detection=detection)
    elif kind == "alpha" and vendor != "eos":
        switch["buffer"]["alpha"] = 2.0 ** pick.randint(-4, 2)
    elif kind == "balancing" and vendor == "junos":
        switch["load_balancing"]["inactivity"] = f"{pick.randint(65, 999)}us"


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("vendor", OWN)
def test_random_changes_arrive_and_can_be_undone(tmp_path, vendor, seed):
    lab, pick = imported(vendor, OWN[vendor]), random.Random(f"{vendor} {seed}")
    changed, step = copy.deepcopy(lab), threshold_step(vendor, OWN[vendor])
    # One entry for each port, so that a change to one does not meet a range.
    changed["ports"] = {f"sw1-p{i}": copy.deepcopy(block)
                        for names, block in lab.get("ports", {}).items()
                        for ends in [re.findall(r"-p(\d+)", names)]
                        for i in range(int(ends[0]), int(ends[-1]) + 1)}
    for _ in range(4):
        random_change(pick, vendor, changed, step)
    check_change(vendor, OWN[vendor], lab, changed, tmp_path)


@pytest.mark.parametrize("vendor, change, expected, warning", [
    ("nvue", "switch.pfc.priorities=[3,4]", "nv set qos pfc default-global switch-priority 3,4",
     "drop frames"),
    ("nvue", "switch.buffer.headroom=200KB", "nv set qos pfc default-global port-buffer 219456",
     "advises against"),
    ("nvue", "switch.load_balancing.mode=spray", "nv set router adaptive-routing enable on",
     "flaps every link"),
    ("junos", "switch.buffer.alpha=2", "set class-of-service shared-buffer ingress "
     "buffer-partition lossless dynamic-threshold 8", "ALL ports"),
    ("junos", "switch.load_balancing={mode: spray}",
     "set forwarding-options enhanced-hash-key ecmp-dlb per-packet", "reorders"),
    ("eos", "switch.pfc.priorities=[3,4]", "priority-flow-control priority 4 no-drop", "flap"),
    ("eos", "switch.load_balancing.mode=ecmp", "ip hardware fib load-balance distribution hash",
     "reorders"),
    ("sonic", "switch.pfc=off", "PORT_QOS_MAP|Ethernet0 pfc_enable ", "drop frames"),
])
def test_a_change_that_disturbs_traffic_is_warned_of(tmp_path, vendor, change, expected, warning):
    done = export(vendor, imported(vendor, OWN[vendor]), OWN[vendor], tmp_path, "--set", change)
    assert expected in commands(vendor, done.stdout)
    assert re.search(f"^WARNING: .*{warning}", done.stderr, re.M)


@pytest.mark.parametrize("vendor, change, message", [
    ("nvue", "ports.sw1-p9.buffer.alpha=4", "needs alpha 1 of priority 3"),
    ("sonic", "ports.sw1-p1.buffer.alpha=4", "so none is printed"),
    ("sonic", "switch.pfc.priorities=[3,4,5]", "a merge cannot do"),
    ("eos", "ports.sw1-p1.dscp_map.0=3", "so none is printed"),
    ("eos", "device_ports.eos=Ethernet7..Ethernet9", "Ethernet7, which is not in use"),
])
def test_what_would_change_other_ports_is_refused(tmp_path, vendor, change, message):
    done = export(vendor, imported(vendor, OWN[vendor]), OWN[vendor], tmp_path, "--set", change,
                  status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("vendor", OWN)
def test_a_labs_defaults_do_not_reach_a_switch(tmp_path, vendor):
    lab = {"topology": {"kind": "star", "hosts": 2}}
    text = export(vendor, lab, OWN[vendor], tmp_path).stdout
    after = applied(vendor, OWN[vendor], text, tmp_path)
    old, new = (settings(imported(vendor, path))[0] for path in (OWN[vendor], after))
    assert all(re.match(r"priorities\.3\.ecn|(priorities\.3\.)?buffer\.alpha|dscp_map", key)
               for key in {*old, *new} if old.get(key) != new.get(key))
    assert new["priorities.3.ecn.pmax"] == "20%"


def test_a_change_to_a_priority_without_traffic_is_warned_of(tmp_path):
    lab = harness.write_lab(tmp_path, harness.rocelab(
        "import", "nvue", OWN["nvue"], "--settings-only").stdout + """
topology: {kind: rail, servers: 4, gpus_per_server: 2, spines: 1}
traffic: [{from: h1, to: h3, size: 1MB}]
""")
    both, one = (harness.rocelab("export", "nvue", lab, "--against", OWN["nvue"], "--set",
                                 f"{block}.ecn.kmax=3MB").stderr
                 for block in ("switch", "switch.priorities.3"))
    assert "ECN changes in priority 0 too" in both and "ECN changes" not in one
    # Two rails and a spine. The servers' scale-up domains are no switches to configure.
    assert "one of 3;" in both
