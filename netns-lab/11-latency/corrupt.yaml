# A cut-through switch learns that a frame is corrupt only after it has passed it on.
name: corrupt
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 1}
link: {speed: 25Gbps, cable: 10m}
links:
  h1: {corruption: 1%}   # one bad cable, from h1 to leaf1
mtu: 4096
switch:
  forwarding: cut-through
  latency: 300ns
traffic:
  - {name: probe, from: h1, to: h2, size: 4MB, transport: udp}
expect:
  - totals.corrupt_frames_forwarded > 0
  - drops.0.port == h2-p1
