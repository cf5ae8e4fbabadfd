# A pause stops a whole link, so a flow to an idle host waits behind someone else's incast.
name: victim
topology:
  kind: explicit
  hosts: h1..h8
  switches: [left, right]
  links:
    - {a: h1..h2, b: left}
    - {a: h3..h8, b: right}
    - {a: left, b: right, speed: 200Gbps}   # room for both h1 and h2
link: {speed: 100Gbps, delay: 1us}
switch:
  ecn: off
  buffer: {size: 4MiB}
  pfc: {priorities: [3, 4]}
traffic:
  - {name: incast, from: [h1, h3..h6], to: h8, duration: 2ms}
  - {name: bystander, from: h2, to: h7, duration: 2ms}
expect:
  - traffic.bystander.goodput_bps < 25Gbps
  - ports.left-p3.classes.3.paused_ns > 0.5 * duration_ns
  - ports.left-p3.utilisation < 30%
