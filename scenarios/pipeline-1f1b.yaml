scenario: 1
description: >-
  Each device is one stage of a pipeline. After a warm-up it alternates one forward and one backward
  pass. Each pass adds the stage's weight to what goes through it.
params:
  gpus: 4
  microbatches: 8
  count: 256 # elements that cross from one stage to the next
  pass_time: 100us
  last: gpus - 1
devices: gpus
buffers:
  weight: {type: i64, count: count, init: device + 1}
  activation: {type: i64, count: count}
  gradient: {type: i64, count: count}
  batch: {type: i64, count: count, init: i} # what the first stage reads next
  one: {type: i64, count: count, init: 1}
  total: {type: i64, count: count, init: 0} # of the gradients that left this stage
thunks:
  # Warm-up: one forward pass for each later stage.
  - repeat:
      times: &warm_up "min(last - device, microbatches)"
      as: warm
      do:
        - &take_activation
          recv: {out: activation, peer: rank - 1, label: activation, when: rank > 0}
        - &forward
          sequential:
            do:
              - copy: {in: batch, out: activation, when: device == 0}
              - combine: {in: one, out: batch, when: device == 0}
              - compute: {name: forward, time: pass_time, out: [activation]}
              - combine: {in: weight, out: activation}
        - &pass_activation
          send: {in: activation, peer: rank + 1, label: activation, when: rank < last}

  # Steady state. Neighbours send to each other at the same moment, and a send ends only once it is
  # received. Take both groups apart and the pipeline hangs.
  - repeat:
      times: "max(microbatches - (last - device), 0)"
      as: steady
      do:
        - sequential: {when: steady == 0, do: [*take_activation]}
        - *forward
        - group:
            do:
              - *pass_activation
              - &take_gradient
                recv: {out: gradient, peer: rank + 1, label: gradient, when: rank < last}
        - copy: {name: loss, in: activation, out: gradient, when: device == last}
        - &backward
          sequential:
            do:
              - compute: {name: backward, time: 2 * pass_time, out: [gradient]}
              - combine: {in: weight, out: gradient}
              - combine: {in: gradient, out: total}
        - group:
            do:
              - &pass_gradient
                send: {in: gradient, peer: rank - 1, label: gradient, when: rank > 0}
              - recv:
                  out: activation
                  peer: rank - 1
                  label: activation
                  when: rank > 0 && steady + 1 < microbatches - (last - device)

  # Cool-down: the backward passes that the warm-up put off.
  - repeat: {times: *warm_up, as: cool, do: [*take_gradient, *backward, *pass_gradient]}
expect:
  buffers:
    # Microbatch m starts as i + m. It gains every weight on the way out, and on the way back those
    # from the last stage down to this one.
    total: >-
      microbatches * (i + gpus * (gpus + 1) - device * (device + 1) / 2)
      + microbatches * (microbatches - 1) / 2
