// Loads profiler traces from files, and sorts them into jobs.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_LOAD_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_LOAD_H

#include "import/torch_profiler/kineto/capture.h"

// Start with `{{arena}}`.
typedef struct rh_profile_loader {
  rh_interner interner;
  rh_profile_ranks traces;
} rh_profile_loader;

// The traces of one job, by ascending rank.
typedef struct rh_profile_job {
  const char *folder; // NULL unless the files were of several jobs
  rh_profile_ranks traces;
  rh_trace_texts notes;
} rh_profile_job;

typedef RH_VECTOR(rh_profile_job *) rh_profile_jobs;

// Reads the first block, and says whether it is that of a trace. A compressed JSON file that cannot
// be unpacked counts, so that loading it says why.
rh_status rh_profile_recognise_member(rh_archive_member *member, bool *is_profile);

// Adds the traces that a source holds. It is read from its path if it has no text.
rh_status rh_profile_load(rh_profile_loader *loader, const rh_source *source);

// Files are of one job unless two have the same rank. Then each folder is a job, and within it the
// latest trace of each rank counts.
rh_status rh_profile_sort_jobs(rh_profile_loader *loader, rh_profile_jobs *jobs);

#endif
