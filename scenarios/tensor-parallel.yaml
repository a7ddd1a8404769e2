scenario: 1
description: >-
  Each layer is cut across `tp` neighbouring devices, which meet twice in it. Devices that hold the
  same cut of the model then sum their gradients.
params:
  gpus: 8
  tp: "min(gpus, 4)" # must divide gpus
  layers: 2
  count: 1024 # elements in one device's share of the activations
  layer_time: 100us
devices: gpus
cliques:
  tensor: "[gpus/tp,tp]<=[gpus]" # {0,1,2,3}, {4,5,6,7}
  data: "[tp,gpus/tp]<=[gpus/tp,tp]T(1,0)" # {0,4}, {1,5}, {2,6}, {3,7}
buffers:
  share: {type: f32, count: count, init: device}
  gathered: {type: f32, count: tp * count}
  partial: {type: f32, count: tp * count}
  output: {type: f32, count: tp * count, init: 0}
  gradients: {type: f32, count: count, init: device}
thunks:
  - repeat:
      times: layers
      do:
        # A matrix cut by columns: each device computes some of the outputs.
        - compute: {name: columns, time: layer_time / 2, out: [share]}
        - all_gather: {clique: tensor, in: share, out: gathered}
        # A matrix cut by rows: each computes a term of every output.
        - compute: {name: rows, time: layer_time / 2, in: [gathered]}
        - all_reduce: {clique: tensor, in: gathered, out: partial}
        - combine: {in: partial, out: output}
  - all_reduce: {clique: data, in: gradients}
expect:
  buffers:
    # Block i / count came from that rank of the device's tensor group.
    output: layers * tp * (device / tp * tp + i / count)
    gradients: gpus / tp * (2 * (device % tp) + gpus - tp) / 2
