// What an importer is given, and how it hands in what it made. An importer is one file that defines
// an rh_importer, and one row of the table in import.c.
#ifndef RH_IMPORTERS_IMPORTER_H
#define RH_IMPORTERS_IMPORTER_H

#include <jansson.h>

#include "base/reporter.h"
#include "import/archive.h"
#include "import/imported.h"
#include "importers/sweep_input.h"
#include "rehearse/tools/import.h"

// A job of this kind has a machine file in place of its scenario.
#define RH_KIND_OF_MACHINES "nccl-topology"

// A file that an importer has recognised.
typedef struct rh_input_file {
  const char *path;
  const char *operand; // the path itself, or the folder or archive in which it was found
  rh_source kept;      // has a text only if the path cannot be opened again
} rh_input_file;

// The state of one call of rh_import_files.
typedef struct rh_import_state {
  rh_import import; // first, so that the caller's pointer is this struct's
  rh_arena arena;
  const rh_import_options *options;
  rh_store *store; // may be NULL, or not open yet
  rh_reporter reporter;
  rh_sweep_input sweeps;
  RH_VECTOR(const rh_imported_job *) jobs;
  RH_VECTOR(const rh_imported_benchmark *) benchmarks;
} rh_import_state;

// All the files of one importer, in order. The importer decides which of them make one job.
typedef struct rh_import_batch {
  rh_import_state *state;
  const struct rh_importer *importer;
  RH_VECTOR(rh_input_file) files;
} rh_import_batch;

typedef struct rh_importer {
  const char *kind;        // as in `import --json`
  const char *description; // of one file, for messages
  bool makes_scenarios;
  bool records_runs;

  // Optional. It recognises a file by its first block, if the whole can be larger than memory. The
  // importer then gets the file, or the archive that holds it, to read as a stream.
  rh_status (*recognise_start)(rh_archive_member *member, bool *is_recognised);

  bool (*recognise)(const rh_source *source);

  // Optional. It reads a file as soon as that is recognised, so that the options can be checked
  // against it before anything is recorded.
  rh_status (*read)(rh_import_state *state, const rh_source *source);

  // It reports the failure of one job and goes on with the others.
  rh_status (*import)(const rh_import_batch *batch);
} rh_importer;

typedef struct rh_job_detail {
  rh_imported_job job;
  json_t *fields; // that its importer adds to `import --json`
} rh_job_detail;

static inline const rh_job_detail *rh_job_detail_of(const rh_imported_job *job) {
  return (const rh_job_detail *)job;
}

rh_status rh_input_file_read(rh_arena *arena, const rh_input_file *file, rh_source *source);

// Gives the last part of a path, without its ending. Returns NULL if memory ran out.
const char *rh_job_name_of(rh_arena *arena, const char *path);

// Opens the store for writing, unless it is open.
rh_status rh_import_open_store(const rh_import_state *state, const char *source);

// Hands in one job, whose texts must live in the state's arena. `job` has its source, and its run
// if there is one. Takes ownership of `fields`, which is NULL if there was no memory for it.
rh_status rh_import_add_job(const rh_import_batch *batch, rh_imported_job job,
                            const rh_imported *imported, json_t *fields);

#endif
