scenario: 1
description: >-
  Each device keeps one shard of every layer. The next layer is gathered while this one computes, in
  two slots that take turns, and gradients are scattered back to the shards' owners.
params:
  gpus: 8
  layers: 4
  shard: 256 # elements of a layer on one device
  layer_time: 100us
  whole: gpus * shard
devices: gpus
buffers:
  shards: {type: f32, count: layers * shard, init: device + i / shard}
  slots: {type: f32, count: 2 * whole}
  gradients: {type: f32, count: whole}
  shard_gradients: {type: f32, count: layers * shard}
thunks:
  - all_gather: {name: first layer, in: "shards[0:shard]", out: "slots[0:whole]"}
  - repeat:
      times: layers
      as: layer
      do:
        # This starts after all earlier work on `main`, so the other slot is no longer being read.
        - async_start:
            as: prefetch
            do:
              - all_gather:
                  name: next layer
                  when: layer + 1 < layers
                  in: "shards[(layer + 1) * shard : (layer + 2) * shard]"
                  out: "slots[(layer + 1) % 2 * whole : ((layer + 1) % 2 + 1) * whole]"
        - compute:
            time: layer_time
            in: [&slot "slots[layer % 2 * whole : (layer % 2 + 1) * whole]"]
        # The weights stand in for their gradients, so the result shows what was gathered.
        - copy: {in: *slot, out: gradients}
        - reduce_scatter:
            in: gradients
            out: "shard_gradients[layer * shard : (layer + 1) * shard]"
        - async_done: {for: prefetch}
expect:
  buffers:
    # Every device sent this one's own shard back to it.
    shard_gradients: gpus * (device + i / shard)
