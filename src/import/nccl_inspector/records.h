// Reads what NCCL's Inspector plugin writes: a file for each process, with a JSON object for each
// call that it saw end.
#ifndef RH_IMPORT_NCCL_INSPECTOR_RECORDS_H
#define RH_IMPORT_NCCL_INSPECTOR_RECORDS_H

#include "base/map.h"
#include "base/reporter.h"
#include "import/nccl_tests/nccl_tests.h"

// Files that share a communicator are of one job, and `leader` leads to the first of them.
typedef struct rh_inspected_file {
  const char *path;
  size_t number;
  struct rh_inspected_file *leader; // NULL in that first file
  uint32_t fullest_host;            // the processes of the job there; only the first file has it
} rh_inspected_file;

typedef struct rh_inspected_comm {
  size_t number;
  rh_inspected_file *file; // that first names it
  uint32_t ranks;
  uint32_t nodes;      // by NCCL's count, in which an NVLink domain is one
  uint32_t ranks_seen; // the next two count only these
  uint32_t hosts;
  uint32_t fullest_host;
} rh_inspected_comm;

// One rank's part in one call.
typedef struct rh_inspected_call {
  const rh_inspected_comm *comm;
  rh_benchmark collective;
  uint32_t rank;
  uint64_t sequence; // counts the communicator's calls of this collective
  uint64_t bytes;    // as nccl-tests counts them
  double time_us;
} rh_inspected_call;

typedef struct rh_inspected_process {
  rh_inspected_file *file;
  rh_key host;
} rh_inspected_process;

// Start with zeros.
typedef struct rh_inspector_records {
  RH_VECTOR(rh_inspected_call) calls;
  RH_VECTOR(rh_inspected_process) processes;
  size_t file_count;
  rh_map comms;   // by id and size
  rh_map tallies; // of each communicator's ranks and hosts
  rh_map pids;
} rh_inspector_records;

bool rh_inspector_recognise(const rh_source *source);

// Reports the lines that it passes over, and fails if it can read none. The source's path must
// last.
rh_status rh_inspector_read(rh_arena *arena, const rh_source *source, const rh_reporter *reporter,
                            rh_inspector_records *records);

// Gives the first file of the job.
rh_inspected_file *rh_inspected_job_of(rh_inspected_file *file);

#endif
