framework: 1
name: ours
preset: nanotron
defaults: {tp_overlap: true}
attention: {fused: false, efficiency: 0.5}
bytes: {norm: [0, 0, 0], loss: [2 * 3, 4, 256], weight: [1, 2, 3]}
optimizer: {state_bytes: 6, zero1_all_reduces: false}
host: {layer_time: 1.5ms, step_time: 0}
memory: {runtime: 2GiB, fragmentation: 0.1}
