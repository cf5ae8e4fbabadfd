"""What the oldest verifier demands, checked in a moment and with the culprit named."""
import functools
import re
import subprocess

from harness import ROOT

# Linux 6.1 allows eight (include/linux/bpf_verifier.h). Two are kept for what comes next.
MAX_CALL_FRAMES = 6
OBJECT = ROOT / "build/bpf/kernel/dataplane.bpf.o"


def call_graph():
    """Maps each function to those it calls or hands to bpf_loop()."""
    listing = subprocess.check_output(["llvm-objdump", "-dr", "--no-show-raw-insn", OBJECT],
                                      text=True)
    calls, text_at, pending, section, current, previous = {}, {}, [], None, None, ""
    for line in listing.splitlines():
        if found := re.match(r"Disassembly of section (\S+):", line):
            section = found[1]
        elif found := re.match(r"([0-9a-f]+) <((?!LBB)\w+)>:", line):
            current = calls.setdefault(found[2], set())
            if section == ".text":
                text_at[int(found[1], 16)] = found[2]
        elif found := re.search(r"R_BPF_64_32\s+(\w+)", line):
            current.add(found[1])
        elif re.search(r"R_BPF_64_64\s+\.text", line):
            pending.append((current, int(re.search(r"= (\w+) ll", previous)[1], 0)))
        previous = line
    for callees, address in pending:
        callees.add(text_at[address])
    return calls


def test_no_call_chain_is_too_deep_for_linux_6_1():
    calls = call_graph()

    @functools.cache
    def longest(name):
        return (name, *max(map(longest, calls[name]), key=len, default=()))

    chain = max(map(longest, calls), key=len)
    assert chain[0] == "rocelab_tick"
    assert len(chain) <= MAX_CALL_FRAMES, " -> ".join(chain)


def test_no_compiler_may_change_how_a_routine_is_called():
    """The verifier wants every declared argument, and only a weak function is sure to get them."""
    symbols = subprocess.check_output(["llvm-objdump", "-t", OBJECT], text=True)
    bindings = re.findall(r"^\w+ (.)(.)    F \.text\s.* (\w+)$", symbols, re.M)
    assert any(weak == "w" for _, weak, _ in bindings)
    assert [name for scope, _, name in bindings if scope == "g"] == []
