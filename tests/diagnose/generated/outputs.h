// Writes what each source would show of a job that ran on the mock.
#ifndef TESTS_DIAGNOSE_GENERATED_OUTPUTS_H
#define TESTS_DIAGNOSE_GENERATED_OUTPUTS_H

#include "base/map.h"
#include "diagnose/generated/job.h"

typedef enum dump_form {
  NO_DUMPS,
  ENTRIES_ONLY,
  WITH_STATUS,
  ACTIVE_ONLY
} dump_form;

typedef enum layout {
  ONE_CONSOLE,
  CONSOLE_BY_RANK,
  NCCL_DEBUG_FILES, // and one console for the rest
  LAYOUT_COUNT
} layout;

// How the job was set up, which is the same in each attempt.
typedef struct setup {
  bool has_info;     // NCCL_DEBUG=INFO
  bool has_warnings; // NCCL's, with Python's tracebacks and torchrun's summary
  bool has_watchdog;
  bool has_ras;
  dump_form dumps;

  layout layout;
  int gpus_per_host;
  bool splits;          // the world to make the other groups
  bool counts_launches; // else opCount is always 0, as on one host
  bool has_many_streams;
  bool closes; // its communicators, if it comes to its end
  bool is_json;
  bool shows_starts;    // TORCH_NCCL_ENABLE_TIMING
  int finished_entries; // that the ring buffer has room for

  bool is_deduplicated; // by Ray
  bool shares_names;    // each rank is process 1 on localhost
} setup;

typedef struct output {
  const char *path;
  char *data;
  size_t size;
  int rank; // or -1 if all write to it
  bool is_log;
  int64_t time;       // of the last write
  const char *target; // of a link
} output;

typedef struct folder {
  output files[24 * MOST_RANKS];
  size_t count;
} folder;

static inline output *add_output(folder *f, output file) {
  require(f->count < RH_LENGTH(f->files), "the folder is full");
  f->files[f->count] = file;
  return &f->files[f->count++];
}

static inline const char *keep(trial *t, rh_short_string text) {
  const char *kept;
  assert_ok(rh_arena_copy_string(&t->arena, text.text, &kept));
  return kept;
}

static inline int process_of(const job *j, const setup *s, int rank) {
  return s->shares_names ? 1 : 4100 + 700 * j->attempt + rank;
}

static inline int gpu_of(const setup *s, int rank) {
  return s->shares_names ? 0 : rank % s->gpus_per_host;
}

// NCCL's for the communicator of the group with that number.
static inline uint64_t id_of(const job *j, int number) {
  return rh_mix(1 + 64 * (uint64_t)j->attempt + (uint64_t)number);
}

// NCCL's name for a call, and PyTorch's in its watchdog's lines and in its dumps.
typedef struct call_names {
  const char *nccl, *watchdog, *dump;
} call_names;
call_names names_of(rh_thunk_kind kind);

// The elements of the call's input or output.
int elements_of(const job *j, const job_call *call, bool is_output);

void add_logs(trial *t, const job *j, const setup *s, folder *f);
void add_dumps(trial *t, const job *j, const setup *s, folder *f);
void add_ras_report(trial *t, const job *j, const setup *s, folder *f);

#endif
