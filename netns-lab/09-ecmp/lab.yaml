# Four flows and four uplinks: a hash puts some flows together and leaves other links idle.
name: ecmp
topology: {kind: leaf-spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
link: {speed: 100Gbps, delay: 1us}
switch:
  buffer: {static: 100KB}
  ecn: off
  load_balancing: {mode: ecmp}
traffic:
  - {name: shift, pattern: shift, by: 4, size: 4MB}
expect:
  - traffic.shift.fct_max_ns > 1.8 * traffic.shift.fct_min_ns
  - findings.hash_collision.flows >= 2
