# Spraying uses every uplink, and delivers packets out of order when the paths differ.
name: spray
topology: {kind: leaf-spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
link: {speed: 100Gbps, delay: 1us}
links:
  leaf1/spine1: {delay: 1.5us}   # one cable is 100 m longer
switch:
  buffer: {static: 100KB}
  ecn: off
  load_balancing: {mode: spray}
nic:
  reordering: tolerate
  timeout: 1ms
traffic:
  - {name: shift, pattern: shift, by: 4, size: 1MB}
expect:
  - traffic.shift.fct_max_ns < 110us
  - totals.reordered_packets > 1000
  - totals.retransmitted_packets == 0
