"""Runs programs on a lab's hosts, and looks at what a lab has on the machine."""
import contextlib
import json
import os
import pathlib
import re
import subprocess

import harness

NAMESPACES = pathlib.Path("/run/netns")


def on(host, *command, **options):
    return harness.rocelab("exec", host, "--", *command, **options)


@contextlib.contextmanager
def background(*args):
    """A rocelab command, killed at the end if it is still there."""
    with subprocess.Popen([harness.BINARY, *map(str, args)], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def serve(host, server, client_host, client, port=None):
    """Runs a server and then its client, and gives the client's output.

    `port` is the server's TCP port. Without one, the server listens through rdma_cm.
    """
    listening = (("ss", "-Hltn", f"sport = {port}") if port else
                 ("sh", "-c", "rdma resource show cm_id | grep LISTEN || true"))
    with background("exec", host, "--", *server) as process:
        harness.wait_for(lambda: on(host, *listening).stdout)
        output = on(client_host, *client).stdout
        assert process.wait(120) == 0, process.communicate()
    return output


def namespaces(runtime):
    """The names that lead into a runtime directory."""
    found = []
    for name in NAMESPACES.glob("rocelab-*"):
        with contextlib.suppress(OSError):
            if os.readlink(name).startswith(f"{runtime.resolve()}/"):
                found.append(name.name)
    return sorted(found)


def processes(runtime, program=""):
    """The live processes that were started with this runtime directory, except this one."""
    found = []
    for entry in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            settings = (entry / "environ").read_bytes().split(b"\0")
            if (f"ROCELAB_RUNTIME_DIR={runtime}".encode() in settings
                    and (entry / "comm").read_text().startswith(program)):
                found.append(int(entry.name))
    return sorted(found)


def bpf_objects_of(pid):
    """The maps and programs that a process holds, each as its kind and id."""
    text = ""
    for entry in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            text += entry.read_text()
    return {(kind, int(number)) for kind, number in re.findall(r"(map|prog)_id:\s+(\d+)", text)}


def bpf_objects_alive():
    return {(kind, each["id"]) for kind in ("map", "prog")
            for each in json.loads(subprocess.check_output(["bpftool", "-j", kind, "show"]))}


def assert_nothing_left(runtime):
    assert namespaces(runtime) == []
    assert processes(runtime) == []
    assert f"{runtime}/" not in pathlib.Path("/proc/mounts").read_text()
    assert list(runtime.iterdir()) == []


def rxe_losses(result):
    """Every sign of a lost or repeated packet in rxe's own counters, summed over hosts."""
    signs = ("completer_retry_err", "rcvd_seq_err", "out_of_seq_request", "duplicate_request")
    return sum(host["rxe"][sign] for host in result["run"]["hosts"] for sign in signs)
