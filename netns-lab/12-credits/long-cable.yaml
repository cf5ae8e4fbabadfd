# With too little buffer for the cable, modelled credits lose speed where PFC loses packets.
name: long-cable
topology: {kind: star, hosts: 2}
link: {speed: 100Gbps, cable: 1km}
mtu: 4096
switch:
  credits: {buffer: 64KiB}
  ecn: off
nic:
  timeout: 1ms
traffic:
  - {name: flow, from: h1, to: h2, size: 10MB}
events:
  - {at: 100us, for: 50us, set: {switch.transmit: off}}   # for a moment nothing drains
expect:
  - totals.drops == 0
  - traffic.flow.goodput_bps < 50Gbps
