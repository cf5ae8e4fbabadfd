fabric: infiniband
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
link: {speed: NDR}
traffic:
  - {name: incast, from: h1..h3, to: h4, size: 400KB}
