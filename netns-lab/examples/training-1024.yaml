# Llama 3 70B on 128 servers of eight GPUs. It takes a minute or two with --fast --engine offline.
gpu: h100
topology: {kind: rail, servers: 128, gpus_per_server: 8, servers_per_leaf: 32, spines: 32}
link: {speed: 400Gbps, cable: 30m}
mtu: 4096
nccl: {qps_per_connection: 4}
traffic:
  - name: step
    training: llama3-70b
    parallel: {tensor: 8, pipeline: 4}
    sequence: 8192
    microbatches: 16
