scenario: 1
description: The messages of a ring all-reduce, written out. ring_mpi.c sends the same ones.
params: {gpus: 1024, chunk: 1MiB}
devices: gpus
buffers:
  outgoing: {type: u8, count: chunk}
  incoming: {type: u8, count: chunk}
thunks:
  - repeat:
      times: 2 * (gpus - 1)
      do:
        - group:
            do:
              - send: {in: outgoing, peer: (rank + 1) % ranks}
              - recv: {out: incoming, peer: (rank - 1) % ranks}
