// Small scenarios for the commands to work on.
#ifndef TESTS_CLI_SAMPLES_H
#define TESTS_CLI_SAMPLES_H

#include <stdio.h>

#include "support/database.h"
#include "support/json_match.h"

// sum.yaml passes, unless --set gives `sum` another value.
static inline void write_sum(void) {
  write_file("sum.yaml", "scenario: 1\n"
                         "params: {count: 4, sum: 3}\n"
                         "devices: 2\n"
                         "buffers: {x: {type: i32, count: count, init: device + 1}}\n"
                         "thunks:\n"
                         "  - all_reduce: {in: x, name: total}\n"
                         "expect: {buffers: {x: sum}}\n");
}

// hang.yaml deadlocks, which it does not expect.
static inline void write_hang(void) {
  write_file("hang.yaml", "scenario: 1\n"
                          "devices: 3\n"
                          "buffers: {x: {count: 1, init: 1}}\n"
                          "thunks:\n"
                          "  - all_reduce: {in: x, when: device != 1}\n");
}

// A log of NCCL from a job of two ranks, in which only rank 0 makes its call.
static inline void write_hung_log(const char *path, const char *host) {
  FILE *file = fopen(path, "w");
  require(file, "cannot write %s", path);
  for (int rank = 0; rank < 2; rank++)
    fprintf(file,
            "%s:7%d:80 [%d] NCCL INFO comm 0xa0 rank %d nranks 2 cudaDev %d busId %d000 commId 0x1 "
            "- Init COMPLETE\n",
            host, rank, rank, rank, rank, rank + 1);
  fprintf(
      file,
      "%s:70:80 [0] NCCL INFO AllReduce: opCount 0 sendbuff 0x1 recvbuff 0x1 count 4 datatype 7 "
      "op 0 root 0 comm 0xa0 [nranks=2] stream 0x1\n",
      host);
  assert_int_equal(fclose(file), 0);
}

// Made-up output of nccl-tests, for two ranks.
static inline void write_measurements(const char *path, const char *gpu) {
  FILE *file = fopen(path, "w");
  require(file, "cannot write %s", path);
  fputs("# Collective test starting: all_reduce_perf\n# Using devices\n", file);
  for (int rank = 0; rank < 2; rank++)
    fprintf(file, "#  Rank %d Group 0 Pid 7%d on node device %d [0x1%d] %s\n", rank, rank, rank,
            rank, gpu);
  fputs("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
        "1000000 250000 float sum -1 20.00 50.00 50.00 0 20.00 50.00 50.00 0\n"
        "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 50\n",
        file);
  assert_int_equal(fclose(file), 0);
}

#endif
