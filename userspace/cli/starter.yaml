# A starter lab. Only `topology` is required; link, mtu, switch and nic show their defaults.
#   rocelab run FILE --engine offline          needs no root
#   rocelab run FILE --set switch.ecn=off      changes a key for one run
#   rocelab labs                               lists more examples

topology: {kind: star, hosts: 5}   # h1..h5 on sw1; or leaf-spine, fat-tree, rail, explicit
# topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 4}

link: {speed: 100Gbps, delay: 1us}   # or `cable: 30m` in place of the delay
mtu: 1024                            # RoCE payload in each packet

switch:
  buffer:
    size: auto       # or a size: KB and MB are decimal, KiB and MiB binary
    alpha: 1/8       # a port pauses its sender once it holds this share of the free pool
    headroom: auto   # room for what arrives after the pause is sent
  pfc: {priorities: [3]}                        # the lossless classes, or `off`
  ecn: {kmin: 400KB, kmax: 1600KB, pmax: 20%}   # the marking curve, or `off`
  load_balancing: {mode: ecmp}                  # or flowlet, letflow, spray

nic:
  dcqcn: {preset: connectx}   # or paper, or `off`

# Real hosts run your own programs, through `rocelab up` and `rocelab exec`. They need root.
# hosts:
#   h1..h5: {kind: linux}     # or soft-roce

traffic:
  - {name: incast, from: h1..h4, to: h5, size: 2MB}
  # - {pattern: poisson, load: 30%, size: 100KB, duration: 1ms}
  # - {collective: all-reduce, size: 8MiB}

# events:
#   - {at: 100us, for: 200us, host: h5, receive_rate: stalled}

# Claims about the result that `run --json` prints. The run exits 1 if one is untrue.
expect:
  - totals.drops == 0
  - traffic.incast.fct_max_ns < 10ms
