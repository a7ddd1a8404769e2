scenario: 1
devices: 2
processes: 1
machine: {preset: v100, gpus_per_node: 1}
buffers: {x: {type: c64, count: 2}}
programs:
  - {name: a, exclusive_lock: true, thunks: [lock: {mutex: m}, sleep: {time: 1us}, unlock: {mutex: m}]}
  - {name: b, acquire: lazy, thunks: [acquire: {}, all_reduce: {in: x, name: r}, abort: {}, sync: {}]}
  - {after: [a], where: device == 0, thunks: [compute: {time: 1ms, in: [x], out: x}, barrier: {}]}
assume: {send_buffering: 1KiB, kernel_overlap: false, launch_queue: 2}
faults: [kill: {device: 1, before: r}, slow_link: {node: 0, nic: 0, factor: 2}, jitter: {compute: 0.1}]
expect: {outcome: [deadlock, error], findings: [device_lost]}
