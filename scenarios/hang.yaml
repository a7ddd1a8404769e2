scenario: 1
description: One device runs out of data a step early, and skips the sum that the others wait in.
params: {gpus: 4, steps: 4, culprit: 131} # try --set gpus=512; the culprit is taken modulo gpus
devices: gpus
buffers:
  gradients: {count: 1024, init: 1}
thunks:
  - repeat:
      times: steps
      as: step
      do:
        - compute: {time: 1ms, out: [gradients]}
        - all_reduce: {in: gradients, when: device != culprit % gpus || step < steps - 1}
expect:
  outcome: deadlock
  findings: [deadlock]
