# PFC stops a sender in time only if headroom can hold what is already on the cable.
name: headroom
topology: {kind: star, hosts: 2}
link: {speed: 100Gbps, cable: 3m}
switch:
  ecn: off
  buffer: {cell: 1B, static: 100KB, headroom: 40KB}   # pause at 100 KB; count plain bytes
nic:
  timeout: 1ms
traffic:
  - {name: flow, from: h1, to: h2, size: 2MB}
events:
  - {at: 20us, for: 100us, set: {switch.transmit: off}}   # the worst case: nothing drains
expect:
  - totals.pause_frames > 0
  - ports.sw1-p1.classes.3.peak_headroom_bytes > 25KB
  - totals.lossless_drops == 0
