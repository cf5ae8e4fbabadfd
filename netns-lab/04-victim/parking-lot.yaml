# PFC shares a link among ingress ports, not among flows: the nearest sender takes the most.
name: parking-lot
topology:
  kind: explicit
  hosts: h1..h5
  switches: [far, near]
  links:
    - {a: h1..h3, b: far}
    - {a: h4..h5, b: near}
    - {a: far, b: near}
link: {speed: 100Gbps, delay: 1us}
switch:
  ecn: off
  buffer: {size: 4MiB}
traffic:
  - {name: all, from: h1..h4, to: h5, duration: 5ms}
expect:
  - flows.h4.goodput_bps > 2.5 * flows.h1.goodput_bps
  - traffic.all.fairness < 0.8
