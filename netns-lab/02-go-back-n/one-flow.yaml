# One loss in a thousand frames: go-back-N resends a whole round trip for each.
name: one-flow
topology: {kind: star, hosts: 2}
link: {speed: 100Gbps, delay: 5us}
mtu: 1024
links:
  h2: {loss: 0.1%}
nic:
  timeout: 1ms
traffic:
  - {name: flow, from: h1, to: h2, size: 20MB}
expect:
  - totals.retransmitted_packets > 100 * totals.drops
  - traffic.flow.goodput_bps < 80Gbps
