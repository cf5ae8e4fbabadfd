gpu: h100
topology: {kind: rail, servers: 2, gpus_per_server: 2, spines: 1}
mtu: 4096
traffic:
  - name: step
    training: {layers: 2, hidden: 128, feed_forward: 512, heads: 4, vocabulary: 1024}
    parallel: {tensor: 2}
    sequence: 128
    microbatches: 2
