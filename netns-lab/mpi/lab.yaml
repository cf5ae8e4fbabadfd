# Two MPI ranks on different leaves, and a plain host from which mpirun starts them.
name: mpi
topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
link: {speed: 100Gbps, delay: 1us}
mtu: 4096
hosts:
  h1: {kind: soft-roce}
  h2: {kind: linux}
  h3: {kind: soft-roce}
