topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
tenants:
  blue: {hosts: [h1, h3]}
  red: {hosts: [h2, h4]}
routing: {delay: 20us}
nic: {timeout: 100us}
traffic:
  - {name: blue, from: h1, to: h3, size: 200KB, qps: 4}
  - {name: red, from: h2, to: h4, size: 200KB}
events:
  - {at: 10us, link: leaf1/spine1, state: down}
