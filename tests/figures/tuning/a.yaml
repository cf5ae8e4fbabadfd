# Poor start A of docs/validation.md#tuning.
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 4}
mtu: 4096
switch: {ecn: {kmin: 2MB, kmax: 8MB, pmax: 5%}}
traffic:
  - {from: h1..h3, to: h5, size: 2MB}
  - {name: rpc, from: h4, to: h6, size: 8KB, repeat: 30, every: 15us, start: 50us}
