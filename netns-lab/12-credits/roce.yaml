# The same fabric and traffic as RoCEv2 usually runs: PFC, ECN, DCQCN and ECMP.
name: roce
topology: {kind: leaf-spine, leaves: 4, spines: 4, hosts_per_leaf: 4}
link: {speed: 100Gbps, delay: 1us}
mtu: 4096
switch:
  pfc: {priorities: [3]}
  ecn: {kmin: 400KB, kmax: 1600KB, pmax: 20%}
  load_balancing: {mode: ecmp}
traffic:
  - {name: shift, pattern: shift, by: 4, size: 4MB}
expect:
  - traffic.shift.fct_max_ns > 650us
  - totals.peak_queue_bytes > 400KB
  - totals.cnps > 0
