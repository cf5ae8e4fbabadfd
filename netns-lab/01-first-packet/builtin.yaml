# The same write between built-in hosts, for machines without root.
name: first-packet-builtin
topology: {kind: star, hosts: 2}
link: {speed: 100Gbps, delay: 1us}
mtu: 1024
traffic:
  - {name: write, from: h1, to: h2, size: 4KiB, repeat: 5, dscp: 26}
expect:
  - ports.sw1-p1.classes.3.rx_frames == 20
  - totals.roce_in_lossy_class == 0
  - totals.roce_without_ect == 0
