# One NIC pauses for ever, and the pause spreads to hosts that never talk to it.
name: storm
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 2}
link: {speed: 100Gbps, delay: 1us}
duration: 5ms
switch:
  buffer: {size: 4MiB}
  ecn: off
traffic:
  - {name: to-sick, from: h1, to: h3, duration: 5ms, rate: 40Gbps}
  - {name: bystander, from: h2, to: h4, duration: 5ms, rate: 40Gbps}
events:
  - {at: 500us, host: h3, pause_storm: on}
expect:
  - traffic.bystander.goodput_bps < 10Gbps
  - ports.h2-p1.classes.3.paused_ns > 4ms
  - totals.drops == 0
