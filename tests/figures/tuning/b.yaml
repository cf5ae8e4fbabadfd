# Poor start B of docs/validation.md#tuning.
topology: {kind: star, hosts: 9}
mtu: 4096
switch: {buffer: {size: 4MiB}, ecn: {kmin: 1MB, kmax: 4MB, pmax: 5%}}
traffic: [{from: h1..h4, to: h9, size: 2MB}, {from: h5..h6, to: h9, size: 2MB, start: 200us}]
