scenario: 1
description: >-
  Each device hosts one expert. Tokens go to the experts in unequal numbers, and come back to where
  they were. The sizes are known only at run time, so the devices swap them first.
params:
  gpus: 4
  tokens: 16 # the unit of load: a device sends an expert 0, 1 or 2 times this many
  expert_time: 100us
  room: 2 * tokens # in each buffer, for each peer
devices: gpus
buffers:
  sent: {type: i32, count: gpus * room, init: 1000 * device + i}
  received: {type: i32, count: gpus * room, init: 0}
  returned: {type: i32, count: gpus * room, init: -1}
  weight: {type: i32, count: gpus * room, init: device + 2}
  # One entry for each peer, in rank order.
  send_sizes: {type: i64, count: gpus}
  receive_sizes: {type: i64, count: gpus}
  their_room_here: {type: i64, count: gpus, init: i * room}
  my_room_there: {type: i64, count: gpus, init: device * room}
thunks:
  - fill: {name: router, out: send_sizes, value: (device + 2 * i + 1) % 3 * tokens}
  - all_to_all: {name: sizes, in: send_sizes, out: receive_sizes}
  - ragged_all_to_all:
      name: dispatch
      in: sent
      out: received
      input_offsets: their_room_here
      send_sizes: send_sizes
      output_offsets: my_room_there # as in XLA, the sender says where its data lands
      recv_sizes: receive_sizes
  - compute: {name: expert, time: expert_time, out: [received]}
  - combine: {in: weight, out: received, op: prod}
  - ragged_all_to_all:
      name: return
      in: received
      out: returned
      input_offsets: their_room_here
      send_sizes: receive_sizes
      output_offsets: my_room_there
      recv_sizes: send_sizes
expect:
  buffers:
    receive_sizes: (i + 2 * device + 1) % 3 * tokens
    # A token comes back times the weight of expert i / room. Room that was not used is untouched.
    returned: >-
      i % room < (device + 2 * (i / room) + 1) % 3 * tokens
      ? (1000 * device + i) * (i / room + 2) : -1
