scenario: 1
description: XLA's cases in which the order of a group decides where blocks go.
devices: 4
cliques:
  reversed: [[3, 2, 1, 0]]
  pairs: "{{2,1},{3,0}}"
buffers:
  x: {type: u32, count: 8, init: 10 + 5 * i + replica}
  of_world: {type: u32, count: 8}
  of_reversed: {type: u32, count: 8}
  of_pairs: {type: u32, count: 4}
thunks:
  - all_to_all: {in: x, out: of_world}
  - all_to_all: {clique: reversed, in: x, out: of_reversed}
  - all_to_all: {clique: pairs, in: "x[0:4]", out: of_pairs}
expect:
  buffers:
    of_world:
      - [10, 15, 11, 16, 12, 17, 13, 18]
      - [20, 25, 21, 26, 22, 27, 23, 28]
      - [30, 35, 31, 36, 32, 37, 33, 38]
      - [40, 45, 41, 46, 42, 47, 43, 48]
    of_reversed:
      - [43, 48, 42, 47, 41, 46, 40, 45]
      - [33, 38, 32, 37, 31, 36, 30, 35]
      - [23, 28, 22, 27, 21, 26, 20, 25]
      - [13, 18, 12, 17, 11, 16, 10, 15]
    of_pairs: [[23, 28, 20, 25], [22, 27, 21, 26], [12, 17, 11, 16], [13, 18, 10, 15]]
