# Flowlet switching moves a flow to a better uplink, but only when the flow falls silent.
name: flowlet
topology: {kind: leaf-spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
link: {speed: 100Gbps, delay: 1us}
switch:
  buffer: {static: 100KB}
  ecn: off
  load_balancing: {mode: flowlet, inactivity: 64us}
traffic:   # each burst takes 95 us on a path of its own
  - {name: a, from: h1, to: h5, size: 1MB, repeat: 20, every: 250us}
  - {name: b, from: h2, to: h6, size: 1MB, repeat: 20, every: 250us, start: 25us}
  - {name: c, from: h3, to: h7, size: 1MB, repeat: 20, every: 250us, start: 50us}
  - {name: d, from: h4, to: h8, size: 1MB, repeat: 20, every: 250us, start: 75us}
expect:
  - slowdown.0.p99 < 1.1
  - totals.path_changes > 0
