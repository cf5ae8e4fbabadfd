# iperf3 crosses a leaf-spine alone, then beside an incast. Needs root and iperf3.
# Its TCP is in priority 0 and RoCE in priority 3, and the two classes share h4's link equally.
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
link: {speed: 10Gbps}
switch: {ecn: {kmin: 40KB, kmax: 160KB, pmax: 20%}}
hosts: {h1: {kind: linux}, h4: {kind: linux}}
programs:
  - {name: server, host: h4, run: iperf3 -s, ready: listening, background: on}
  - {name: alone, host: h1, run: iperf3 -c h4 -t 1, after: server}
  - {name: crowded, host: h1, run: iperf3 -c h4 -t 1, after: alone}
traffic:
  - {name: incast, from: h2..h3, to: h4, during: crowded}
expect:
  - programs.crowded.output contains "iperf Done"
