# ECN marks, CNPs and DCQCN slow an incast before PFC has to.
name: dcqcn
topology: {kind: star, hosts: 5}
link: {speed: 100Gbps, delay: 1us}
switch:
  buffer: {size: 4MiB, alpha: 1/8}
  ecn: {kmin: 100KB, kmax: 400KB, pmax: 20%}
nic:
  dcqcn: {preset: connectx}
traffic:
  - {name: incast, from: h1..h4, to: h5, duration: 10ms}
expect:
  - findings.first_signal.signal == ecn
  - totals.cnps > 0
  - totals.pause_frames == 0
  - ports.sw1-p5.classes.3.mean_queue_bytes < 100KB
  - traffic.incast.goodput_bps > 80Gbps
