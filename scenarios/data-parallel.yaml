scenario: 1
description: >-
  Every device holds the whole model. A layer's gradients are summed on a second stream while the
  backward pass goes on to the next layer.
params:
  gpus: 8
  steps: 3
  layers: 4
  count: 1024 # elements in a layer
  layer_time: 100us
devices: gpus
buffers:
  weights: {type: f32, count: layers * count, init: 0}
  gradients: {type: f32, count: layers * count}
thunks:
  - repeat:
      times: steps
      as: step
      do:
        - compute: {name: forward, time: layers * layer_time, in: [weights]}
        - repeat:
            times: layers
            as: layer
            do:
              - compute: {name: backward, time: 2 * layer_time, in: [weights]}
              # `compute` only takes time, so a fill stands for what it would have written.
              - fill:
                  out: &bucket "gradients[layer * count : (layer + 1) * count]"
                  value: device + layer + step
              # Without this wait the sum could start before the bucket is written.
              - wait: {stream: comm, for: main}
              - all_reduce: {in: *bucket, stream: comm, label: gradients}
        - wait: {for: comm}
        - combine: {name: update, in: gradients, out: weights}
expect:
  buffers:
    # The sum of device + layer + step over all devices and steps.
    weights: gpus * steps * (gpus - 1 + 2 * (i / count) + steps - 1) / 2
