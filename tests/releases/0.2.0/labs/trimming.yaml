topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
mtu: 4096
switch:
  pfc: off
  trim: on
  buffer: {lossy: {static: 30KB}}
  load_balancing: {mode: flowlet}
nic: {congestion_control: nscc, reordering: tolerate}
traffic:
  - {name: incast, from: h1..h3, to: h4, size: 200KB}
