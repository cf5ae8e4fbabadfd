# Incast on a lossy network: the queue overflows, and flows wait for a timeout.
name: go-back-n
topology: {kind: star, hosts: 5}
link: {speed: 100Gbps, delay: 1us}
switch:
  pfc: off
  ecn: off
  buffer: {lossy: {static: 500KB}}   # the longest that a queue may grow
nic:
  timeout: 1ms                       # how long a sender waits in silence before it resends
traffic:
  - {name: incast, from: h1..h4, to: h5, size: 1MB}
expect:
  - totals.drops > 1000
  - totals.timeouts > 0
  - traffic.incast.fct_max_ns > 1ms
