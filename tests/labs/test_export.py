"""Device settings from labs, and the presets. No device has seen any of this output."""
import json
import random
import re
import subprocess

import pytest

import harness
import switches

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
                     (harness.ROOT / "docs/lab-file.md").read_text(), re.M)


def export(directory, target, *args, status=0):
    return harness.rocelab("export", target, harness.write_lab(directory, LAB), *args,
                           status=status)


def test_sonic_gets_its_own_units_and_no_dangling_name(tmp_path):
    db = json.loads(export(tmp_path, "sonic").stdout)
    profile = db["BUFFER_PROFILE"][db["BUFFER_PG"]["Ethernet8|3-4"]["profile"]]
    assert (profile["size"], profile["xoff"], profile["dynamic_th"]) == ("92000", "90000", "-2")
    wred = db["WRED_PROFILE"][db["QUEUE"]["Ethernet0|3"]["wred_profile"]]
    assert (wred["green_min_threshold"], wred["green_drop_probability"]) == ("150000", "7")
    assert "PORT" not in db and "pg_lossless_100000_30m_profile" in db["BUFFER_PROFILE"]
    assert db["CABLE_LENGTH"]["AZURE"]["Ethernet4"] == "30m"
    assert db["PFC_WD"]["Ethernet0"]["detection_time"] == "600"
    assert [entry["pfc_enable"] for entry in db["PORT_QOS_MAP"].values()] == ["3", "3", "3,4"]
    assert all(entry["pool"] in db["BUFFER_POOL"] for entry in db["BUFFER_PROFILE"].values())
    assert all(isinstance(value, str) for table in db.values() for entry in table.values()
               for value in entry.values())


@pytest.mark.parametrize("target, lines", [
    ("nvue", ["nv set qos roce\n", "nv set qos pfc rocelab1 switch-priority 3,4",
              "nv set interface swp3 qos pfc profile rocelab1",
              "nv set qos pfc default-global cable-length 30",
              "nv set qos pfc default-global xoff-threshold 2000",
              "nv set qos pfc default-global port-buffer 92000",
              "traffic-class 3 max-threshold 900000", "traffic-class 0 ecn disable",
              "nv set qos mapping default-global dscp 3 switch-priority 3",
              "ingress-lossless-buffer shared-alpha alpha_1_4",
              "nv set qos pfc-watchdog polling-interval 200"]),
    ("junos", ["classifiers dscp roce forwarding-class NO-LOSS loss-priority low "
               "code-points 000011", "input dscp code-point 000011 pfc", "pfc-watchdog detection 6",
               "drop-probability [ 0 7 ]", "input cable-length 30", "dynamic-threshold 5"]),
    ("eos", ["qos map dscp 3 to traffic-class 3", "uc-tx-queue 3\n",
             "minimum-threshold 150000 bytes maximum-threshold 900000 bytes max-mark-probability 7",
             "priority-flow-control priority 4 no-drop", "timeout 0.60",
             "interface Ethernet3\n   service-profile roce", "! cannot express: alpha 0.25"]),
])
def test_a_switch_language_holds_the_labs_values(tmp_path, target, lines):
    text = export(tmp_path, target).stdout
    assert [line for line in lines if line not in text] == []
    assert re.search("333(000|KB)", export(tmp_path, target, "--node", "spine1").stdout)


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
    ("nvue", "switch.buffer.lossy.static=1MB", "a static limit of 1MB"),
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
    named = export(tmp_path, "nvue", "--set", "device_ports.nvue=swp21..swp23")
    assert "interface swp23 qos pfc" in named.stdout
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


def test_the_cumulus_preset_is_the_vendors_recipe(tmp_path):
    path = harness.write_lab(tmp_path, "{topology: {kind: star, hosts: 2}, "
                                       "switch: {preset: cumulus-roce}}")
    text = harness.rocelab("export", "nvue", path).stdout
    assert re.findall("^nv.*", text, re.M) == ["nv set qos roce", "nv config apply"]


def test_a_default_lab_keeps_the_vendors_classes(tmp_path):
    path = harness.write_lab(tmp_path, "{topology: {kind: star, hosts: 16}}")
    lines = re.findall("^nv.*", harness.rocelab("export", "nvue", path).stdout, re.M)
    assert len(lines) == 6 and not re.search("scheduler|traffic-class [^3]", "".join(lines))
    queues = json.loads(harness.rocelab("export", "sonic", path).stdout)["QUEUE"]
    assert {key[-1] for key, queue in queues.items() if "wred_profile" in queue} == {"3"}


@pytest.mark.parametrize("path", [switches.OWN["sonic"]] + [
    path for vendor, path in switches.PUBLISHED if vendor == "sonic"], ids=lambda path: path.name)
def test_a_whole_sonic_export_leaves_ports_pools_and_keys_as_they_were(tmp_path, path):
    lab = harness.write_lab(tmp_path, switches.imported("sonic", path))
    before = json.loads(path.read_text())
    after = switches.merged(path, harness.rocelab("export", "sonic", lab).stdout)
    assert after.get("PORT") == before.get("PORT")
    assert all(after["BUFFER_POOL"][name] == pool
               for name, pool in before.get("BUFFER_POOL", {}).items())
    for table in ("BUFFER_PG", "BUFFER_QUEUE"):
        slots = [(key.split("|")[0], index) for key in after.get(table, {})
                 for ends in [key.split("|")[1].split("-")]
                 for index in range(int(ends[0]), int(ends[-1]) + 1)]
        assert len(slots) == len(set(slots))


# From mlxconfig_host.db in Mellanox/mstflint at b9d9e84, for adapters without 32-bit rates;
# RPG_GD as in NVIDIA's page on DCQCN's parameters.
BITS_17 = 131071
CONNECTX_RANGES = {
    "ROCE_CC_PRIO_MASK": (0, 255), "RPG_TIME_RESET": (0, BITS_17), "RPG_BYTE_RESET": (0, 32767),
    "RPG_THRESHOLD": (0, 31), "RPG_AI_RATE": (0, BITS_17), "RPG_HAI_RATE": (0, BITS_17),
    "RPG_GD": (10, 11), "RPG_MIN_DEC_FAC": (1, 100), "RPG_MIN_RATE": (0, BITS_17),
    "RPG_MAX_RATE": (0, 2**32 - 1), "DCE_TCP_G": (1, 1023), "DCE_TCP_RTT": (1, BITS_17),
    "INITIAL_ALPHA_VALUE": (0, 1023), "RATE_TO_SET_ON_FIRST_CNP": (0, BITS_17),
    "RATE_REDUCE_MONITOR_PERIOD": (1, BITS_17), "CLAMP_TGT_RATE": (0, 1), "CNP_DSCP": (0, 63),
    "CLAMP_TGT_RATE_AFTER_TIME_INC": (0, 1), "MIN_TIME_BETWEEN_CNPS": (0, BITS_17),
    "CNP_802P_PRIO": (0, 7),
}


def random_dcqcn(pick):
    times, rates = ["1us", "77us", "1s"], ["1Kbps", "40Mbps", "800Gbps"]
    choices = {"rpg_time_reset": times, "dce_tcp_rtt": ["100ns", *times], "rpg_gd": [1, 10, 15],
               "rate_reduce_monitor_period": [0, *times], "min_time_between_cnps": [0, *times],
               "rpg_ai_rate": [0, *rates], "rpg_hai_rate": [0, *rates], "rpg_min_rate": rates,
               "rate_to_set_on_first_cnp": [0, *rates], "rpg_byte_reset": [0, "1B", "2GB"],
               "rpg_threshold": [0, 255], "rpg_min_dec_fac": ["0%", "0.1%", "100%"],
               "dce_tcp_g": [0, 1024], "initial_alpha_value": [0, 1024]}
    return {key: pick.choice(values) for key, values in choices.items()}


def test_every_connectx_value_is_in_range(tmp_path):
    pick = random.Random(1)
    for dcqcn in [{"preset": "connectx"}, {"preset": "paper"},
                  *(random_dcqcn(pick) for _ in range(30))]:
        lab = {"topology": {"kind": "star", "hosts": 2}, "nic": {"dcqcn": dcqcn},
               "link": {"speed": "800Gbps", "cable": pick.choice(["1m", "2km"])}}
        text = harness.rocelab("export", "mlx", harness.write_lab(tmp_path, lab)).stdout
        values = dict(re.findall(r"(\w+)_P1=(\d+)", text))
        assert values.keys() == CONNECTX_RANGES.keys() and "mlxconfig -y " in text
        assert all(least <= int(values[name]) <= most
                   for name, (least, most) in CONNECTX_RANGES.items()), dcqcn
        assert int(re.search(r"--cable_len (\d+)", text)[1]) < 1000


@pytest.mark.parametrize("settings, name", [
    (["nic.dcqcn=null", "nic.congestion_control=hpcc"], "nic.congestion_control"),
    (["nic.multipath=reps", "nic.reordering=tolerate"], "nic.multipath"),
    (["switch={trim: on, pfc: off}", "ports=null"], "switch.trim"),
])
def test_what_a_connectx_cannot_do_is_refused_by_name(tmp_path, settings, name):
    done = export(tmp_path, "mlx", *(word for each in settings for word in ("--set", each)),
                  status=2)
    assert f"{name}: mlxconfig cannot" in done.stderr and not done.stdout


def test_the_environment_for_nccl(tmp_path):
    path = harness.write_lab(tmp_path, """
        gpu: h100
        topology: {kind: rail, servers: 2, gpus_per_server: 8, spines: 1}
        nccl: {algorithm: tree, protocol: ll128, channels: 8, qps_per_connection: 4, pxn: off}
        nic: {timeout: 1s}
        traffic: [{collective: all-reduce, size: 1MB, dscp: 24}]
    """)
    done = harness.rocelab("export", "nccl", path)
    shown = subprocess.check_output(["/bin/sh"], input=done.stdout + "env", text=True, env={})
    assert dict(re.findall(r"NCCL_(\w+)=(.*)", shown)) == {
        "IB_TC": "98", "IB_SL": "3", "IB_TIMEOUT": "18", "IB_RETRY_CNT": "7",
        "ALGO": "ring;allreduce:tree", "PROTO": "LL128", "MIN_NCHANNELS": "8", "MAX_NCHANNELS": "8",
        "IB_QPS_PER_CONNECTION": "4", "IB_SPLIT_DATA_ON_QPS": "0", "BUFFSIZE": "4194304",
        "PXN_DISABLE": "1"}
    assert "cannot express: nic.timeout 1s: written as 1.07 s" in done.stderr
