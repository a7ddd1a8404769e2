// The kinds of `import` that turn a job's files into a scenario, and where the scenarios go.
#ifndef RH_CLI_IMPORT_JOB_H
#define RH_CLI_IMPORT_JOB_H

#include <jansson.h>

#include "cli/options/command.h"
#include "import/imported.h"
#include "import/input_file.h"

// A file that a kind has recognised.
typedef struct rh_claim {
  const char *path;
  const char *operand; // the path itself, or the folder in which it was found
  rh_source kept;      // has a text only for a pipe, which cannot be read again
} rh_claim;

typedef struct rh_delivery {
  const char *source;
  const char *name;
  rh_imported imported;
  json_t *report;
} rh_delivery;

typedef RH_VECTOR(rh_delivery) rh_deliveries;

// All the files of one kind, from all operands, in order. The kind decides which make one job.
typedef struct rh_claims {
  rh_invocation *cli;
  const char *kind;
  RH_VECTOR(rh_claim) files;
  rh_deliveries *deliveries;
} rh_claims;

rh_status rh_claim_read(rh_arena *arena, const rh_claim *claim, rh_source *source);

// The last part of a path, without its ending. NULL if memory ran out.
const char *rh_job_name_of(rh_arena *arena, const char *path);

// Hands in one job's scenario, which must live in the call's arena. `source` is the file or folder
// that it came from. `details`, if not NULL, is consumed, and adds keys to the line of JSON.
rh_status rh_claims_deliver(const rh_claims *claims, const char *source,
                            const rh_imported *imported, json_t *details);

// Writes the scenarios where -o says, reports each, and frees their JSON.
rh_status rh_deliveries_finish(rh_invocation *cli, rh_deliveries *deliveries);

#endif
