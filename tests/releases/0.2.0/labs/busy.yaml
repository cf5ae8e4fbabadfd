description: Pauses, marks, CNPs, losses, a job and a timeline, in a short run.
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
link: {speed: 25Gbps, delay: 200ns}
links: {h4: {loss: 2%}}
switch:
  buffer: {static: 12KB}
  ecn: {kmin: 4KB, kmax: 16KB, pmax: 50%}
traffic:
  - {name: incast, from: h1..h2, to: h3, size: 60KB}
  - {name: lossy, from: h4, to: h3, size: 4KB, transport: udp, priority: 0, repeat: 20, every: 2us}
  - {name: job, collective: all-reduce, hosts: [h1, h2], size: 8KiB}
events:
  - {at: 20us, set: {switch.ecn.kmin: 2KB}}
expect:
  - totals.pause_frames > 0
  - totals.cnps > 0
  - totals.drops > 0
