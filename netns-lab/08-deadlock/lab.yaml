# Three switches each wait for the next, and nothing ever moves again.
name: deadlock
topology:
  kind: explicit
  hosts: h1..h3
  switches: s1..s3
  links:
    - {a: h1, b: s1}
    - {a: h2, b: s2}
    - {a: h3, b: s3}
    - {a: s1, b: s2}
    - {a: s2, b: s3}
    - {a: s3, b: s1}
link: {speed: 100Gbps, delay: 1us}
switch:
  buffer: {static: 100KB}
  ecn: off
routes:   # every flow goes the long way round, clockwise
  - {node: s1, to: h3, via: s2}
  - {node: s2, to: h1, via: s3}
  - {node: s3, to: h2, via: s1}
traffic:
  - {name: ring, pattern: shift, by: 2, size: 1MB}
expect:
  - status == deadlock
  - deadlock.cycle.count == 3
  - traffic.ring.finished == 0
