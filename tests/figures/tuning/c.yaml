# Poor start C of docs/validation.md#tuning.
topology: {kind: star, hosts: 7}
mtu: 4096
switch: {ecn: {kmin: 2MB, kmax: 8MB, pmax: 5%}}
traffic:
  - {from: h1..h4, to: h7, size: 4MB}
  - {from: h5, to: h7, size: 8KB, repeat: 40, every: 25us, start: 100us}
