"""Namespaces and veths made by hand, as a user of `attach` would make them."""
import contextlib
import ctypes
import json
import os
import select
import socket
import struct
import subprocess
import time

import pytest

import harness

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
SO_TIMESTAMPNS, SO_RCVBUFFORCE = 35, 33
SOL_PACKET, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING = 263, 8, 23
TP_STATUS_VLAN_VALID = 0x10
PATIENCE_S = 20
libc = ctypes.CDLL(None, use_errno=True)


def wait_for(condition):
    return harness.wait_for(condition, PATIENCE_S)


def show(subject, *args, key=None):
    return json.loads(harness.rocelab("show", subject, "--json", *args).stdout)[key or subject]


def drops(*args):
    counts = {}
    for row in show("drops", *args):
        counts[row["reason"]] = counts.get(row["reason"], 0) + row["frames"]
    return counts


class Cable:
    """Sends and receives whole frames on an interface."""

    def __init__(self, interface):
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        self.socket.bind((interface, ETH_P_ALL))
        self.arrived_s = None

    def send(self, *frames):
        for frame in frames:
            self.socket.send(bytes(frame))

    def receive(self, wanted):
        """The next frame that `wanted` accepts, with the tag that Linux took out put back."""
        deadline = time.monotonic() + PATIENCE_S
        while select.select([self.socket], [], [], max(0, deadline - time.monotonic()))[0]:
            frame, notes, _, _ = self.socket.recvmsg(65536, 256)
            for level, _, note in notes:
                if level == socket.SOL_SOCKET:
                    seconds, nanoseconds = struct.unpack("qq", note)
                    self.arrived_s = seconds + nanoseconds / 1e9
                    continue
                status, tci, tag_type = struct.unpack("I12xHH", note)
                if status & TP_STATUS_VLAN_VALID:
                    frame = frame[:12] + struct.pack("!HH", tag_type, tci) + frame[12:]
            if wanted(frame):
                return frame
        raise AssertionError("the frame never came")


class Rig:
    """Knows namespaces by short names. A host's veth is eth0 there, and NAME0 at its switch."""

    def __init__(self):
        self.prefix = f"attach{os.getpid()}-"
        self.cleanup = contextlib.ExitStack()
        self.namespace("sw")

    def namespace(self, name):
        subprocess.run(["ip", "netns", "add", self.prefix + name], check=True)
        self.cleanup.callback(subprocess.run, ["ip", "netns", "delete", self.prefix + name])

    def command(self, name, line):
        return ["ip", "netns", "exec", self.prefix + name, *line.split()]

    def run(self, name, line, check=True):
        done = subprocess.run(self.command(name, line), capture_output=True, text=True, timeout=60)
        assert not check or not done.returncode, done.stdout + done.stderr
        return done

    def host(self, name, *addresses, via=(), switch="sw", mtu=1500):
        self.namespace(name)
        self.run(switch, f"ip link add {name}0 mtu {mtu} up type veth "
                         f"peer name eth0 mtu {mtu} netns {self.prefix}{name}")
        self.run(name, "ip link set eth0 up")
        for address in addresses:
            self.run(name, f"ip address add {address} dev eth0 {'nodad' * (':' in address)}")
        for router in via:
            self.run(name, f"ip route add default via {router}")

    def mac(self, name, interface="eth0"):
        return json.loads(self.run(name, f"ip -j link show {interface}").stdout)[0]["address"]

    def attach(self, line, switch="sw", **options):
        return harness.rocelab("attach", "--netns", self.prefix + switch, *line.split(), **options)

    @contextlib.contextmanager
    def inside(self, name):
        with open("/proc/thread-self/ns/net") as home, \
                open(f"/run/netns/{self.prefix}{name}") as there:
            assert not libc.setns(there.fileno(), CLONE_NEWNET)
            try:
                yield
            finally:
                assert not libc.setns(home.fileno(), CLONE_NEWNET)

    def cable(self, name, interface="eth0"):
        with self.inside(name):
            cable = Cable(interface)
        self.cleanup.enter_context(cable.socket)
        return cable

    def ping(self, name, address, options=""):
        """One request and no retry, so a first packet that waits for ARP must not be lost."""
        return self.run(name, f"ping -c 1 -W {PATIENCE_S} {options} {address}").stdout


@pytest.fixture(name="rig")
def rig_fixture():
    rig = Rig()
    with rig.cleanup:
        yield rig
