"""The two benchmark cases, written as the input files of the simulators that we measure against."""
import collections

FLOW_BYTES = 10_000_000
PAYLOAD_BYTES = 1000
Case = collections.namedtuple("Case", "name leaves spines hosts_per_leaf pairs dcqcn")
CASES = [Case("16:1 incast", 1, 0, 17, [(host, 0) for host in range(1, 17)], False),
         Case("permutation", 4, 4, 4, [(host, (host + 4) % 16) for host in range(16)], True)]

HPCC_SETTINGS = {
    "PACKET_PAYLOAD_SIZE": PAYLOAD_BYTES, "BUFFER_SIZE": 32, "USE_DYNAMIC_PFC_THRESHOLD": 1,
    "TOPOLOGY_FILE": "topology", "FLOW_FILE": "flows", "TRACE_FILE": "traced", "ENABLE_TRACE": 0,
    "TRACE_OUTPUT_FILE": "trace.out", "FCT_OUTPUT_FILE": "fct.out", "PFC_OUTPUT_FILE": "pfc.out",
    "QLEN_MON_FILE": "queues.out", "QLEN_MON_START": 5 * 10**9, "QLEN_MON_END": 5 * 10**9,
    "SIMULATOR_STOP_TIME": 4, "CC_MODE": 1, "HAS_WIN": 0, "VAR_WIN": 0, "RATE_BOUND": 1,
    "L2_ACK_INTERVAL": 1, "L2_CHUNK_SIZE": 4000, "L2_BACK_TO_ZERO": 0, "ACK_HIGH_PRIO": 1,
    "KMIN_MAP": f"1 {10**11} 400", "KMAX_MAP": f"1 {10**11} 1600", "PMAX_MAP": f"1 {10**11} 0.2",
    "EWMA_GAIN": 1 / 256, "ALPHA_RESUME_INTERVAL": 1, "RATE_DECREASE_INTERVAL": 4, "RP_TIMER": 300,
    "FAST_RECOVERY_TIMES": 1, "CLAMP_TARGET_RATE": 0, "RATE_AI": "20Mb/s", "RATE_HAI": "200Mb/s",
    "MIN_RATE": "1000Mb/s",
}


def lines(*items):
    return "".join(f"{item}\n" for item in items)


def write_hpcc(case, directory):
    """Gives the path of the configuration. Hosts come first, then leaves, then spines."""
    hosts = case.leaves * case.hosts_per_leaf
    switches = range(hosts, hosts + case.leaves + case.spines)
    links = [(hosts + host // case.hosts_per_leaf, host) for host in range(hosts)]
    links += [(leaf, spine) for leaf in switches[:case.leaves] for spine in switches[case.leaves:]]
    (directory / "topology").write_text(lines(
        f"{switches.stop} {len(switches)} {len(links)}", " ".join(map(str, switches)),
        *(f"{a} {b} 100Gbps 0.001ms 0" for a, b in links)))
    (directory / "flows").write_text(lines(
        len(case.pairs), *(f"{a} {b} 3 100 {FLOW_BYTES} 2" for a, b in case.pairs)))
    (directory / "traced").write_text(lines(0))
    settings = {**HPCC_SETTINGS, "ENABLE_QCN": int(case.dcqcn)}
    (directory / "config").write_text(lines(*(f"{key} {settings[key]}" for key in settings)))
    return directory / "config"


def hpcc_finished(directory, _):
    return len((directory / "fct.out").read_text().splitlines())


def write_htsim(case, directory):
    """Gives the arguments. It knows no lone switch, so the incast gets a second, idle leaf."""
    leaves, spines = max(case.leaves, 2), case.spines or case.hosts_per_leaf
    hosts = leaves * case.hosts_per_leaf
    link = ("Downlink_speed_Gbps 100", "Downlink_Latency_ns 1000", "Switch_Latency_ns 0")
    (directory / "topo").write_text(lines(
        f"Nodes {hosts}", "Tiers 2", f"Podsize {hosts}", "",
        "Tier 0", f"Radix_Down {case.hosts_per_leaf}", f"Radix_Up {spines}", *link, "",
        "Tier 1", f"Radix_Down {leaves}", *link))
    (directory / "matrix").write_text(lines(
        f"Nodes {hosts}", f"Connections {len(case.pairs)}",
        *(f"{a}->{b} id {n + 1} start 0 size {FLOW_BYTES}" for n, (a, b) in enumerate(case.pairs))))
    return (f"-nodes {hosts} -topo topo -tm matrix -strat ecmp_host -paths 1 -mtu {PAYLOAD_BYTES} "
            "-linkspeed 100000 -queue_type lossless_input -q 32000 -pfc_thresholds 1367 1370 "
            "-end 20000").split()


def htsim_finished(_, output):
    return output.count(" finished at ")
