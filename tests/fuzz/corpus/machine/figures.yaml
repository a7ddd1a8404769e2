machine: 1
name: small
preset: a100
gpus_per_node: 4
gpus_in_use: 3
host: {launch_time: 2us, gpus_per_thread: 2, amd: true}
gpu: {generation: volta, flops: 1e14}
nvlink: {fabric: mesh, bandwidth: 100GB, crowding: 0.5, switch_reduction_fill_size: 1MB}
network: {nodes_per_leaf: 1, rails: false, oversubscription: 2}
ll128: {efficiency: 0.9, network_latency: 3us}
nccl: {algorithm: tree, protocol: ll128, old_tuning: true}
