# One packet crosses three switches. Cut-through does not wait for its last byte.
name: latency
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 1}
link: {speed: 25Gbps, cable: 10m}
mtu: 4096
switch:
  forwarding: cut-through
  latency: 300ns
traffic:
  - {name: small, from: h1, to: h2, size: 4096B}
  - {name: bulk, from: h1, to: h2, size: 4MB, start: 100us}
expect:
  - traffic.small.fct_max_ns < 4us
  - traffic.bulk.goodput_bps > 24Gbps
