"""Ethernet's and RoCE's arithmetic, from the standards, and ways to pick a result apart."""
import collections

# Preamble and gap 20, Ethernet 14 + 4, IPv4 20, UDP 8, BTH 12, ICRC 4.
PACKET_OVERHEAD = 82
RETH = 16
ACK_WIRE_BYTES = PACKET_OVERHEAD + 4


def wire_ns(wire_bytes, gbps):
    return wire_bytes * 8 / gbps


def packets(size, mtu=1024):
    return -(-size // mtu)


def message_ns(size, gbps, mtu=1024):
    """How long one RDMA WRITE keeps a link busy."""
    return wire_ns(size + -size % 4 + RETH + packets(size, mtu) * PACKET_OVERHEAD, gbps)


def goodput_bps(gbps, mtu=1024):
    return gbps * 1e9 * mtu / (mtu + PACKET_OVERHEAD)


def star(hosts, /, *traffic, **keys):
    return {"topology": {"kind": "star", "hosts": hosts}, "traffic": list(traffic), **keys}


def leaf_spine(leaves, spines, hosts_per_leaf, *traffic, **keys):
    topology = {"kind": "leaf-spine", "leaves": leaves, "spines": spines,
                "hosts_per_leaf": hosts_per_leaf}
    return {"topology": topology, "traffic": list(traffic), **keys}


def flow(source, destination, size=None, **keys):
    return {"from": source, "to": destination, **({"size": size} if size else {}), **keys}


def port(result, name):
    return next(entry for entry in result["ports"] if entry["name"] == name)


def queue(result, name, priority=3):
    return next(entry for entry in port(result, name)["classes"] if entry["priority"] == priority)


def data_frames(result, node, peer_node=None):
    """The data frames that a node sent, in all or to one neighbour."""
    return sum(entry["tx_data_frames"] for entry in result["ports"]
               if entry["node"] == node and peer_node in (None, entry["peer_node"]))


def drops(result):
    """The frames dropped, by reason."""
    counts = collections.Counter()
    for entry in result["drops"]:
        counts[entry["reason"]] += entry["frames"]
    return dict(counts)


def last_fct_ns(result):
    return max(entry["fct_ns"] for entry in result["flows"])
