topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
link: {delay: 100ns}
switch:
  buffer: {static: 16KB}
  ecn: {kmin: 4KB, kmax: 16KB, pmax: 100%}
traffic:
  - {name: incast, from: h1..h2, to: h3, size: 60KB}
