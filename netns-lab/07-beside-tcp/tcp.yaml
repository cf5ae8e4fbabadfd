# Real TCP from h2 to h4 shares a link with RoCE. For `up` and `exec`; needs root.
name: real-tcp
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 2}
link: {speed: 100Gbps, delay: 1us}
dilation: 2000   # programs see the 100 Gb/s links as 50 Mb/s
hosts:
  h2: {kind: linux}
  h4: {kind: linux}
switch:
  buffer: {static: 100KB, lossy: {static: 200KB}}
  pfc: {priorities: [3]}
  ecn: off
  priorities: {0: {weight: 30}, 3: {weight: 70}}
traffic:
  - {name: roce, from: h1, to: h3, duration: 1min, dscp: 26}
