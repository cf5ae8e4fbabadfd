"""cycles.py COUNT: brings a lab up and down, and looks for anything that outlives it."""
import sys

from harness import rocelab, wait_for
from live import status
from own_lab import LAB, runtime_directory
from real_hosts import assert_nothing_left, bpf_objects_alive, bpf_objects_of, on


def cycle(runtime):
    """Goes down under traffic. Gives the number of BPF objects that were seen to go."""
    rocelab("up", LAB)
    objects = bpf_objects_of(status()["pid"])
    assert {kind for kind, _ in objects} == {"map", "prog"}
    rocelab("traffic", "start", "{from: h2..h3, to: h6, size: 1GB}")
    on("h1", "ping", "-c1", "-w60", "h4")
    rocelab("down")
    assert_nothing_left(runtime)
    # The kernel frees a namespace, and so its devices' programs, in its own time.
    wait_for(lambda: not objects & bpf_objects_alive())
    return len(objects)


if __name__ == "__main__":
    with runtime_directory() as directory:
        freed = [cycle(directory) for _ in range(int(sys.argv[1]))]
    print(f"{len(freed)} cycles left nothing, and freed all {sum(freed)} BPF maps and programs.")
