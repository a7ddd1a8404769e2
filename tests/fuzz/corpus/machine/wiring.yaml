gpus_per_node: 2
nvlink: {nodes_per_domain: 2, switch_reduction_bandwidth: 0}
nic: {count: 3, of_gpu: [2, 0], bandwidth: 25GB, efficiency: 0.5}
links:
  - {device: 1, factor: 2}
  - {node: 0, nic: 2, bandwidth: 1GB}
  - {leaf: 0, factor: 0.5}
