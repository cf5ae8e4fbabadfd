# All-reduce on a rail fabric: no byte climbs to a spine.
name: rail
topology: {kind: rail, servers: 4, gpus_per_server: 4, spines: 4}
link: {speed: 400Gbps, delay: 1us}
mtu: 4096
traffic:   # h1..h4 are the first server. Each job joins the same GPU of every server.
  - {name: gpu1, collective: all-reduce, size: 8MiB, hosts: [h1, h5, h9, h13]}
  - {name: gpu2, collective: all-reduce, size: 8MiB, hosts: [h2, h6, h10, h14]}
  - {name: gpu3, collective: all-reduce, size: 8MiB, hosts: [h3, h7, h11, h15]}
  - {name: gpu4, collective: all-reduce, size: 8MiB, hosts: [h4, h8, h12, h16]}
expect:
  - duration_ns < 300us
  - jobs.gpu1.busbw_bytes_per_s > 45GB/s
  - ports.spine1-p1.rx_frames == 0
