# A step of a small mixture of experts, to tune: its ECN thresholds are too low for these links.
gpu: h100
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 4}
link: {speed: 200Gbps, cable: 30m}
mtu: 4096
switch: {ecn: {kmin: 20KB, kmax: 80KB, pmax: 20%}}
traffic:
  - name: step
    training: {layers: 2, hidden: 1024, feed_forward: 4096, heads: 8, vocabulary: 1024,
               experts: 8, active_experts: 1}
    parallel: {expert: 8}
    sequence: 2048
