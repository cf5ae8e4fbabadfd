name: soak
description: Two Linux hosts and four built-in ones, slowed down so that a soak leaves the CPU free.
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 3}
mtu: 4096
dilation: 300
link: {speed: 10Gbps, delay: 1us}
routing: {delay: 100us}
switch:
  buffer: {size: 2MiB}
  ecn: {kmin: 50KB, kmax: 200KB}
nic: {timeout: 2ms}
hosts:
  h1: {kind: linux}
  h4: {kind: linux}
