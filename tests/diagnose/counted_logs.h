// Writes NCCL's logs of four ranks whose opCount advances with each call, as it does across hosts.
#ifndef TESTS_DIAGNOSE_COUNTED_LOGS_H
#define TESTS_DIAGNOSE_COUNTED_LOGS_H

#include <stdio.h>

#include "diagnoses.h"

// Rank r writes PREFIXr.log. Its process is `first_process` + r, and it makes as many calls as the
// digit calls[r] says, or has no log if that is a dash. Line 1 is the init, and line n + 2 call n.
static inline void write_attempt(const char *prefix, int first_process, int id, const char *calls) {
  for (int rank = 0; rank < 4; rank++) {
    if (calls[rank] == '-')
      continue;
    FILE *file = fopen(rh_format("%s%d.log", prefix, rank).text, "w");
    require(file, "%s cannot be written", prefix);
    const int process = first_process + rank;
    const rh_short_string start =
        rh_format("gpu%d:%d:%d [%d] NCCL INFO", rank / 2, process, process, rank % 2);
    fprintf(file,
            "%s ncclCommInitRank comm 0xa%d0 rank %d nranks 4 cudaDev %d nvmlDev %d busId %d000 "
            "commId 0x%x - Init COMPLETE\n",
            start.text, rank, rank, rank % 2, rank % 2, 3 + rank % 2, id);
    for (int call = 0; call < calls[rank] - '0'; call++)
      fprintf(file,
              "%s AllReduce: opCount %x sendbuff 0x7f00 recvbuff 0x7f00 count %d datatype 7 op 0 "
              "root 0 comm 0xa%d0 [nranks=4] stream 0x5600\n",
              start.text, call, 1 + call % 3, rank);
    fclose(file);
  }
}

static inline void write_job(const char *calls) {
  start_job();
  write_attempt("job/", 4100, 0x5f3c, calls);
}

#define RANK_2_IS_ABSENT \
  "{'verdict': 'hang', 'cause': 'absent', 'culprits': [2], 'waiting': [0, 1, 3], 'devices': 4}"

#endif
