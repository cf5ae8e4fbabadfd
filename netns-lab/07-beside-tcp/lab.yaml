# RoCE and ordinary traffic share a port. DSCP 26 puts RoCE in its own, lossless class.
name: beside-tcp
topology: {kind: star, hosts: 3}
link: {speed: 100Gbps, delay: 1us}
switch:
  buffer: {size: 4MiB, lossy: {static: 500KB}}
  pfc: {priorities: [3]}
  ecn: off
  priorities: {0: {weight: 30}, 3: {weight: 70}}
nic:
  timeout: 1ms
traffic:
  - {name: roce, from: h1, to: h3, duration: 3ms, dscp: 26, rate: 90Gbps}
  - {name: background, from: h2, to: h3, duration: 3ms, dscp: 0, transport: udp, rate: 80Gbps}
expect:
  - traffic.roce.goodput_bps > 60Gbps
  - traffic.roce.retransmitted_packets == 0
  - totals.roce_in_lossy_class == 0
  - traffic.background.loss_share > 50%
