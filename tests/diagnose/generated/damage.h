// Does to a job's files what people and their tools do to them, and writes them to the disk.
#ifndef TESTS_DIAGNOSE_GENERATED_DAMAGE_H
#define TESTS_DIAGNOSE_GENERATED_DAMAGE_H

#include "diagnose/generated/outputs.h"

// They are done in this order.
typedef enum damage {
  DEDUPLICATED_LINES,
  SHARED_NAMES,
  CUT_AT_START,
  CUT_IN_MIDDLE,
  CUT_AT_END,
  MISSING_FILES,
  DUPLICATES,
  EARLIER_ATTEMPT,
  ROTATION,
  COMPRESSION,
  LINKS,
  DAMAGE_COUNT
} damage;

// Writes the new folder `path`. `damages` has a bit for each, and `program` is that of the job.
// Returns a bit for each rank whose file, or whose report in a shared one, is gone with no sign.
uint32_t write_job(trial *t, const job *program, const job *j, setup s, uint32_t damages,
                   const char *path);

#endif
