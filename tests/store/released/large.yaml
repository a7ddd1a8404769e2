# Its buffer is past what a run keeps whole, so the database has a sample of it. Do not edit it.
scenario: 1
params: {odd: 1}
devices: 1
machine: {preset: a100, gpus_per_node: 4}
buffers:
  large: {type: c128, count: 1MiB + 1, init: 3}
thunks:
  - fill: {out: "large[70000:70001]", value: odd}
expect:
  buffers: {"large[70000:70001]": 1}
