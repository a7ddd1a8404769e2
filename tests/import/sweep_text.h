// The parts of an output of nccl-tests, on two nodes of two GPUs. The figures are made up.
#ifndef TESTS_IMPORT_SWEEP_TEXT_H
#define TESTS_IMPORT_SWEEP_TEXT_H

#define HEADER                                                                              \
  "# nThread 1 nGpus 2 minBytes 1 maxBytes 9 step: 2(factor) warmup iters: 5 iters: 7 agg " \
  "iters: 1 validation: 1 graph: 0\n"                                                       \
  "#  Rank  0 Group  0 Pid 11 on 7a device  0 [0000:17:00] NVIDIA H100 80GB HBM3\n"         \
  "#  Rank  1 Group  0 Pid 11 on 7a device  1 [0000:65:00] NVIDIA H100 80GB HBM3\n"         \
  "#  Rank  2 Group  0 Pid 12 on 7b device  0 [0000:17:00] NVIDIA H100 80GB HBM3\n"         \
  "#  Rank  3 Group  0 Pid 12 on 7b device  1 [0000:65:00] NVIDIA H100 80GB HBM3\n"
#define HEADING "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
#define ROWS                                                     \
  " 1024 256 float sum -1 20.48 0.05 0.07 0 25.60 0.04 0.06 0\n" \
  " 8000000 2000000 float sum -1 100.0 80.00 120.00 0 125.0 64.00 96.00 0\n"
#define FOOTER "# Out of bounds values : 0 OK\n"

#endif
