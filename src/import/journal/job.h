// Gathers the journals of a job's ranks. Ranks that did the same share one list, so that memory
// follows the number of different programs.
#ifndef RH_IMPORT_JOURNAL_JOB_H
#define RH_IMPORT_JOURNAL_JOB_H

#include "import/journal/reader.h"

// The elements that an op uses of a tensor on which there is a race. Its buffer is the only kind
// that stands for a tensor of the program's.
typedef struct rh_racing_use {
  const char *buffer;
  uint64_t low;
  uint64_t high;
  rh_type type;
  uint32_t writes;
  const struct rh_racing_use *next;
} rh_racing_use;

// Each is one op, or the first call of an NCCL group. Equal ones have one address.
typedef RH_VECTOR(const rh_journal_op *) rh_launch_list;

typedef struct rh_journal_rank {
  const rh_launch_list *launches; // NULL if it left no journal
  const rh_membership *groups;
  size_t group_count;
  uint64_t memory;
  uint32_t world_size; // 0 unless its journal has an end
} rh_journal_rank;

typedef struct rh_shared_remark {
  rh_remark remark;
  rh_device_set ranks;
} rh_shared_remark;

// Start with `{{arena}}`.
typedef struct rh_journal_job {
  rh_journal_names names;
  RH_VECTOR(rh_journal_rank) ranks;
  RH_VECTOR(rh_shared_remark *) remarks;
  rh_map interned;
} rh_journal_job;

// Ranks may come in any order, each once.
rh_status rh_journal_job_add(rh_journal_job *job, uint32_t rank, FILE *journal);

// Adds the journals that are named by their ranks in `folder`, and deletes them.
rh_status rh_journal_job_collect(rh_journal_job *job, const char *folder);

#endif
