# A GB200 NVL72: 18 nodes of four GPUs make one NVLink domain. Its links are the B200's, whose
# figures were fitted to both, but only one node of it was measured.
machine: 1
name: gb200
preset: b200
gpus_per_node: 4 # NVIDIA's compute tray

gpu:
  sms: 152
  flops: 2500e12 # NVIDIA's figure for dense bf16
  memory: 189471MiB # as nvidia-smi shows it

nvlink:
  nodes_per_domain: 18 # one rack

nic:
  count: 4 # the tray's ConnectX-7s

network: {nodes_per_leaf: 18} # an estimate: a leaf for each rail of a rack

measured: {devices: 4, nodes: 1}
