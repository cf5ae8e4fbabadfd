# A link that is nearly idle on average drops packets; alpha decides how much a burst may borrow.
name: microburst
topology: {kind: star, hosts: 18}
link: {speed: 100Gbps, delay: 1us}
switch:
  pfc: off
  ecn: off
  buffer: {size: 2MB, lossy: {alpha: 1/4}}
traffic:
  - {name: bursts, from: h1..h8, to: h9, size: 64KB, repeat: 5, every: 1ms, transport: udp}
expect:
  - ports.sw1-p9.utilisation < 10%
  - traffic.bursts.loss_share > 20%
  - totals.peak_queue_bytes <= 0.2 * switches.sw1.pool_bytes
