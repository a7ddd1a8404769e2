scenario: 1
devices: 2
buffers:
  x: {type: u8, count: 2, init: i}
  y: {type: u8, count: 2}
  t: {type: i64, count: 6, init: [0, 1, 1, 1, device, device]}
thunks:
  - ragged_all_to_all: {in: x, out: y, input_offsets: "t[:2]", send_sizes: "t[2:4]",
                        output_offsets: "t[4:]", recv_sizes: "t[2:4]"}
  - copy: {in: y, out: x, stream: s}
  - sequential: {when: device, do: [all_reduce: {in: x}]}
