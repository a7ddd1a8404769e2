scenario: 1
description: >-
  A transformer's training step, tensor-parallel within a node and data-parallel across nodes. Each
  device runs 300 thunks: ten in each of 29 layers, and ten around them.
params:
  gpus: 1024
  tp: 8
  layers: 29
  hidden: 8192
  tokens: 8192 # that one tensor-parallel group takes in a step
  vocabulary: 131072
  square: 2.0 * tokens * hidden * hidden / tp # flops in a device's share of one square matrix
  head: 2.0 * tokens * hidden * vocabulary / tp
devices: gpus
cliques:
  tensor: "[gpus/tp,tp]<=[gpus]"
  data: "[tp,gpus/tp]<=[gpus/tp,tp]T(1,0)"
buffers:
  activations: {type: bf16, count: tokens * hidden}
  losses: {type: f32, count: tokens}
  gradients: {type: bf16, count: layers * 12 * hidden * hidden / tp}
  embedding_gradients: {type: bf16, count: vocabulary * hidden / tp}
thunks:
  - compute: {name: embed, bytes: 4 * tokens * hidden, out: [activations]}
  - all_reduce: {clique: tensor, in: activations}
  - repeat:
      times: layers
      do:
        - compute: {name: attention, flops: 4 * square, out: [activations]}
        - all_reduce: {clique: tensor, in: activations}
        - compute: {name: feed-forward, flops: 8 * square, out: [activations]}
        - all_reduce: {clique: tensor, in: activations}
  - compute: {name: head, flops: head, out: [losses]}
  - all_reduce: {clique: tensor, in: losses}
  - compute: {name: head backward, flops: 2 * head, out: [activations, embedding_gradients]}
  - all_reduce: {clique: tensor, in: activations}
  - repeat:
      times: layers
      as: layer
      do:
        - compute: {name: feed-forward backward, flops: 16 * square, out: [activations]}
        - all_reduce: {clique: tensor, in: activations}
        - compute: {name: attention backward, flops: 8 * square, out: [activations]}
        - all_reduce: {clique: tensor, in: activations}
        - wait: {stream: comm, for: main}
        - all_reduce:
            name: layer gradients
            clique: data
            stream: comm
            in: "gradients[layer * 12 * hidden * hidden / tp : (layer + 1) * 12 * hidden * hidden / tp]"
  - wait: {stream: comm, for: main}
  - all_reduce: {name: embedding gradients, clique: data, stream: comm, in: embedding_gradients}
  - wait: {for: comm}
  - compute: {name: optimizer, bytes: 28 * layers * 12 * hidden * hidden / tp, in: [gradients]}
