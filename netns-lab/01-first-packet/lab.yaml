# Linux's own RDMA stack writes 20 KiB across one switch. Needs root.
name: first-packet
topology: {kind: star, hosts: 2}
link: {speed: 100Gbps, delay: 1us}
mtu: 1024
hosts:
  h1..h2: {kind: soft-roce}
traffic:
  - {name: write, from: h1, to: h2, size: 20KiB, dscp: 26}
expect:
  - ports.sw1-p1.classes.3.rx_frames == 20
  - totals.roce_in_lossy_class == 0
  - totals.roce_without_ect == 0
