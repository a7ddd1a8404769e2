scenario: 1
description: Fills and combines that span several blocks of a kernel, with each kind of expression.
devices: 2
buffers:
  whole: {type: i64, count: 10000}
  half: {type: f16, count: 10000}
  brain: {type: bf16, count: 4097, init: 0.5}
  small: {type: f8e4m3, count: 4097, init: 256}
  tiny: {type: f32, count: 64}
  pair: {type: c128, count: 300}
  listed: {type: u8, count: 6}
  unfused: {type: f64, count: 2}
thunks:
  - fill: {out: whole, value: "i % 3 == 0 ? -i / 7 : (i << 33) ^ device"}
  - fill: {out: half, value: "min(i, 2000) / 8.0"}
  - combine: {in: brain, out: brain}
  - combine: {in: small, out: small}
  - fill: {out: tiny, value: i * 1.401298464324817e-45}
  - combine: {in: tiny, out: tiny}
  - fill: {out: pair, value: (i + 2j) * (1 - 1j) / 2j}
  - fill: {out: unfused, value: (i + 0.1) * 10 - (10 * i + 1)}
  - repeat:
      times: 2
      as: turn
      do: [fill: {out: "listed[3 * turn:3 * turn + 3]", value: [turn, i + device, -1]}]
expect:
  buffers:
    whole: "i % 3 == 0 ? -i / 7 : (i << 33) ^ device"
    half: "min(i, 2000) / 8.0"
    brain: 1
    small: 448
    tiny: 2 * i * 1.401298464324817e-45
    pair: (2 - i) / 2.0 - (i + 2) * 0.5j
    listed: [0, 1 + device, 255, 1, 4 + device, 255]
    unfused: 0
