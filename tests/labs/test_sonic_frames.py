"""Those of sonic-mgmt's switch tests that need frames which no host of ours would send."""
import pytest
from scapy.contrib.mac_control import MACControlClassBasedFlowControl, MACControlPause
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether

import harness
from attach_rig import rig_fixture, show, wait_for  # noqa: F401

pytestmark = pytest.mark.root

PAUSE_ADDRESS = "01:80:c2:00:00:01"
SOURCE = "02:00:00:00:09:01"
ALL_QUANTA = {f"c{priority}_pause_time": 65535 for priority in range(8)}


def datagram(mark, dscp=26, tag=None):
    ethernet = Ether(src=SOURCE, dst="ff:ff:ff:ff:ff:ff")
    return (ethernet / tag if tag else ethernet) / IP(
        src="10.1.0.2", dst="10.1.0.255", tos=dscp << 2) / UDP(dport=9) / mark


def attach_pair(rig, line):
    rig.host("a")
    rig.host("b")
    rig.attach(line)
    return rig.cable("a"), rig.cable("b")


def paused_ns_after(rig, pause):
    """How long priority 3 stands still, once a frame of that priority has got through."""
    a, b = attach_pair(rig, "a0 b0 --speed 1Gbps --set switch.pfc.response_time=0")
    b.send(pause, datagram(b"behind the pause"))
    a.receive(lambda frame: b"behind the pause" in frame)
    a.send(datagram(b"probe"))
    b.receive(lambda frame: b"probe" in frame)
    return next(row["paused_ns"] for row in show("queues", "sw1-p2", "--all")
                if row["priority"] == 3)


def test_global_pause(rig):
    pause = Ether(src=SOURCE, dst=PAUSE_ADDRESS) / MACControlPause(pause_time=65535)
    assert paused_ns_after(rig, pause) == 0


def test_unset_cev(rig):
    pause = Ether(src=SOURCE, dst=PAUSE_ADDRESS) / MACControlClassBasedFlowControl(**ALL_QUANTA)
    assert paused_ns_after(rig, pause) == 0


def test_pause_zero_mac(rig):
    pause = Ether(src="00:00:00:00:00:00", dst=PAUSE_ADDRESS) / MACControlClassBasedFlowControl(
        c3_enabled=1, **ALL_QUANTA)
    assert paused_ns_after(rig, pause) == 65535 * 512


def test_Dot1pQueueMapping_Dot1pToPgMapping(rig):
    mapping = {pcp: (3 * pcp + 1) % 8 for pcp in range(8)}
    a, b = attach_pair(rig, "a0=trunk:10 b0=trunk:10 --speed 1Gbps --set switch.trust=pcp "
                       "--set switch.pfc.priorities=all " +
                       " ".join(f"--set switch.pcp_map.{pcp}={mapping[pcp]}" for pcp in mapping))
    harness.rocelab("set", "switch.transmit=off")
    for pcp in mapping:
        a.send(*[datagram(bytes(1000), tag=Dot1Q(vlan=10, prio=pcp))] * (1 + pcp))
    expected = [1 + pcp for pcp in sorted(mapping, key=mapping.get)]

    def frames_in(sizes):
        """Ours take five cells each, which hides any one-cell LLDP frame beside them."""
        return [size // 1280 for size in sizes]

    wait_for(lambda: frames_in(row["depth_bytes"]
                               for row in show("queues", "sw1-p2", "--all")) == expected)
    [port] = show("buffers", "sw1-p1", key="groups")
    assert frames_in(port["used_bytes"]) == expected
    harness.rocelab("set", "switch.transmit=on")
    for _ in range(sum(1 + pcp for pcp in mapping)):
        b.receive(lambda frame: len(frame) > 1000)
