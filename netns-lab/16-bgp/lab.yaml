# A link goes silent under BGP: it keeps its carrier and loses every frame. Needs root and FRR.
name: bgp-failure
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 1}
link: {speed: 10Mbps}   # slow enough for fabric time to keep up with the wall, where FRR lives
switch: {ecn: {kmin: 4KB, kmax: 16KB, pmax: 20%}}
routing: {protocol: bgp, bfd: {interval: 300ms, multiplier: 3}}
nic: {timeout: 268ms, retries: 7}
traffic:
  - {name: roce, from: h1, to: h2, duration: 3s, qps: 8, rate: 200Kbps}
events:
  - {at: 500ms, link: leaf1/spine1, loss: 100%}
expect:
  - routing.first_change_ns > 1s
  - routing.last_change_ns < 2s
  - traffic.roce.failed == 0
