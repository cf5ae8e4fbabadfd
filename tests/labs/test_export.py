"""Device settings from labs, and the presets. No device has seen any of this output."""
import json
import re
import subprocess

import pytest

import harness

LAB = """
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 2}
link: {cable: 30m}
switch:
  dscp_map: {3: 3}
  buffer: {alpha: 1/4, reserved: 2000B, headroom: 90KB}
  ecn: {kmin: 150KB, kmax: 900KB, pmax: 7%, priorities: [3]}
  watchdog: {detection: 600ms, restoration: 200ms}
  priorities: {3: {weight: 5}}
switches: {spine: {ecn: {kmin: 333KB}}}
ports: {leaf1-p3: {pfc: {priorities: [3, 4]}}}
nic: {dcqcn: {rpg_ai_rate: 40Mbps, rpg_byte_reset: 64KB}}
traffic: [{from: h1, to: h3, size: 1MB}]
"""
PRESETS = re.findall(r"^\| `([a-z0-9-]+)` \| ([\d,]+) \| (\d+) \|",
                     (harness.ROOT / "docs/import-export.md").read_text(), re.M)


def export(directory, target, *args, status=0):
    return harness.rocelab("export", target, harness.write_lab(directory, LAB), *args,
                           status=status)


def test_sonic_gets_its_own_units_and_no_dangling_name(tmp_path):
    db = json.loads(export(tmp_path, "sonic").stdout)
    profile = db["BUFFER_PROFILE"][db["BUFFER_PG"]["Ethernet8|3-4"]["profile"]]
    assert (profile["size"], profile["xoff"], profile["dynamic_th"]) == ("92000", "90000", "-2")
    wred = db["WRED_PROFILE"][db["QUEUE"]["Ethernet0|3"]["wred_profile"]]
    assert (wred["green_min_threshold"], wred["green_drop_probability"]) == ("150000", "7")
    assert db["PORT"]["Ethernet0"] == {"speed": "100000"}
    assert db["CABLE_LENGTH"]["AZURE"]["Ethernet4"] == "30m"
    assert db["PFC_WD"]["Ethernet0"]["detection_time"] == "600"
    assert [entry["pfc_enable"] for entry in db["PORT_QOS_MAP"].values()] == ["3", "3", "3,4"]
    assert all(entry["pool"] in db["BUFFER_POOL"] for entry in db["BUFFER_PROFILE"].values())
    assert all(isinstance(value, str) for table in db.values() for entry in table.values()
               for value in entry.values())


@pytest.mark.parametrize("target, lines", [
    ("nvue", ["nv set qos pfc rocelab2 switch-priority 3,4",
              "nv set interface swp3 qos pfc profile rocelab2",
              "nv set qos pfc rocelab1 cable-length 30",
              "nv set qos congestion-control rocelab1 traffic-class 3 min-threshold 150000",
              "nv set qos congestion-control rocelab1 traffic-class 0 ecn disable",
              "nv set qos mapping rocelab1 dscp 3,24,25,26,27,28,29,30,31 switch-priority 3",
              "nv set qos egress-scheduler rocelab1 traffic-class 3 bw-percent 50",
              "ingress-lossless-buffer shared-alpha alpha_1_4",
              "nv set qos pfc-watchdog polling-interval 200", "pfc-watchdog robustness 3"]),
    ("eos", ["qos map dscp 3 24 25 26 27 28 29 30 31 to traffic-class 3",
             "tx-queue 3\n      no priority\n      bandwidth percent 50\n      random-detect ecn "
             "minimum-threshold 150000 bytes maximum-threshold 900000 bytes max-mark-probability 7",
             "priority-flow-control priority 4 no-drop", "timeout 0.60",
             "interface Ethernet3\n   service-profile rocelab2", "! cannot express: the buffer's"]),
])
def test_a_switch_language_holds_the_labs_values(tmp_path, target, lines):
    text = export(tmp_path, target).stdout
    assert [line for line in lines if line not in text] == []
    assert "333000" in export(tmp_path, target, "--node", "spine1").stdout


def test_the_nic_script_calls_its_tools_with_the_labs_values(tmp_path):
    mocks = "".join(f'{tool}() {{ echo {tool} "$@"; }}\n'
                    for tool in ["mlnx_qos", "mlxconfig", "cma_roce_tos"])
    calls = subprocess.run(["/bin/sh"], input=mocks + export(tmp_path, "mlx").stdout, text=True,
                           env={"NETDEV": "e", "RDMA_DEVICE": "r", "PATH": str(tmp_path)},
                           capture_output=True, check=True).stdout
    for words in ["-i e --pfc 0,0,0,1,0,0,0,0", "--dscp2prio set,3,3", "-d r -t 106",
                  "--tcbw 10,10,10,50,10,10,0,0", "RPG_AI_RATE_P1=40 ", "RPG_BYTE_RESET_P1=1000 "]:
        assert words in calls


@pytest.mark.parametrize("target, setting, words", [
    ("sonic", "switch.buffer.alpha=0.3", "alpha 0.3: written as 0.25"),
    ("sonic", "switch.ecn.pmax=0.2%", "ecn.pmax 0.2%: written as 1%"),
    ("sonic", "switch.watchdog.detection=1ms", "watchdog.detection of 1ms: written as 100ms"),
    ("sonic", "switch.load_balancing.mode=spray", "load_balancing"),
    ("nvue", "switch.buffer.static=1MB", "a static limit of 1MB"),
    ("nvue", "switch.ecn.mark=enqueue", "ecn.mark enqueue"),
    ("eos", "switch.priorities.0.strict=on", "a strict queue below a weighted one"),
    ("mlx", "nic.dcqcn.algorithm=paper", "dcqcn.algorithm paper"),
    ("mlx", "nic.dcqcn.rpg_ai_rate=100Kbps", "RPG_AI_RATE of 0.1Mbps: written as 1Mbps"),
])
def test_what_a_target_cannot_express_is_named(tmp_path, target, setting, words):
    assert words not in export(tmp_path, target).stderr
    done = export(tmp_path, target, "--set", setting)
    assert f"cannot express: {words}" in done.stderr and "never tried on a device" in done.stderr
    assert target == "sonic" or words in done.stdout


def test_ports_take_the_names_that_the_lab_gives(tmp_path):
    assert "interface swp23 " in export(tmp_path, "nvue",
                                        "--set", "device_ports.nvue=swp21..swp23").stdout
    for names, message in [("swp1", "names 1 ports"), ("[a, b, c;d]", "cannot name a port")]:
        done = export(tmp_path, "nvue", "--set", f"device_ports.nvue={names}", status=2)
        assert message in done.stderr and not done.stdout
    assert "needs a switch" in export(tmp_path, "eos", "--node", "h1", status=2).stderr


@pytest.mark.parametrize("name, size, cell", PRESETS)
def test_a_preset_is_as_documented_and_lossless(tmp_path, name, size, cell):
    path = harness.write_lab(tmp_path, {
        "topology": {"kind": "star", "hosts": 9}, "switch": {"preset": name},
        "nic": {"dcqcn": "off"}, "traffic": [{"pattern": "incast", "to": "h9", "size": "15MB"}]})
    db = json.loads(harness.rocelab("export", "sonic", path).stdout)
    assert db["BUFFER_POOL"]["egress_lossless_pool"]["size"] == size.replace(",", "")
    totals = harness.run(path)["totals"]
    assert totals["pause_frames"] > 0 and totals["drops"] == 0
    assert totals["peak_queue_bytes"] % int(cell) == 0


def test_the_cumulus_preset_marks_from_150_kb(tmp_path):
    path = harness.write_lab(tmp_path, "{topology: {kind: star, hosts: 2}, "
                                       "switch: {preset: cumulus-roce}}")
    text = harness.rocelab("export", "nvue", path).stdout
    assert re.findall(r"traffic-class (\d) min-threshold 150000$", text, re.M) == ["0", "3"]
