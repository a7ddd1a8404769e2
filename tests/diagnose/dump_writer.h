// Writes Flight Recorder dumps, as pickles or as JSON, from a short notation for calls.
#ifndef TESTS_DIAGNOSE_DUMP_WRITER_H
#define TESTS_DIAGNOSE_DUMP_WRITER_H

#include <stdio.h>

#include "diagnoses.h"
#include "pickle_writer.h"

// Four ranks: group 0 has all, 1 and 2 are the rows {0,1} and {2,3}, and 3 and 4 the columns.
#define MESH                                                                                   \
  "{\"0\": {\"desc\": \"default_pg\", \"ranks\": \"[0, 1, 2, 3]\"}, \"1\": {\"ranks\": \"[0, " \
  "1]\"}, \"2\": {\"ranks\": \"[2, 3]\"}, \"3\": {\"ranks\": \"[0, 2]\"}, \"4\": {\"ranks\": " \
  "\"[1, 3]\"}}"

typedef struct style {
  const char *path; // up to the rank
  const char *backend;
  const char *configuration;
  int columns;
  size_t kept; // by the ring buffer
} style;

static const style usual = {"job/trace_", "nccl", MESH, 2, 1000};

static inline json_t *sizes_of(long count) {
  return count ? json_pack("[[i, I]]", 1, (json_int_t)count) : json_array();
}

// A call is "GROUP STATE NAME/IN/OUT". GROUP is w, r or c: the world, the rank's row or its column.
// STATE is . completed, s started, q queued, t timed out, or + for one of a batch, which the next
// entry continues. The source line is 10 times the group's place in "wrc", plus 10.
static inline json_t *entry_of(const style *s, int rank, char *call, int (*numbers)[2],
                               bool continues) {
  const int local = (int)strcspn("wrc", (char[]){call[0], 0});
  const int rows = s->configuration ? 2 : 1000;
  const int group = local == 0   ? 0
                    : local == 1 ? 1 + rank / s->columns
                                 : 1 + rows + rank % s->columns;
  char *sizes = call + strcspn(call, "/");
  const long in = *sizes ? strtol(sizes + 1, NULL, 10) : 0;
  const long out = *sizes ? strtol(strrchr(sizes, '/') + 1, NULL, 10) : 0;
  const bool is_gloo = strcmp(s->backend, "gloo") == 0;
  *sizes = '\0';
  numbers[local][strpbrk(call, "<>") != NULL] += !continues;
  return json_pack(
      "{s:[{s:s, s:i}, {s:s, s:i}], s:i, s:[s, s], s:i, s:i, s:s++, s:o, s:[s], s:o, s:s, s:b}",
      "frames", "filename", "/env/site-packages/torch/distributed/distributed_c10d.py", "line", 1,
      "filename", "train.py", "line", 10 * local + 10, "pg_id", local, "process_group",
      rh_format("%d", group).text, "undefined", "collective_seq_id", numbers[local][0],
      "p2p_seq_id", numbers[local][1], "profiling_name", s->backend, ":", call + 2, "input_sizes",
      sizes_of(in), "input_dtypes", "Float", "output_sizes", sizes_of(out), "state",
      call[1] == '.' && !is_gloo ? "completed"
      : call[1] == 's'           ? "started"
                                 : "scheduled",
      "retired", call[1] == '.' || call[1] == 't');
}

// Each call ends with a semicolon. A path with ".json" in it gets JSON, and any other a pickle.
static inline void dump_as(const style *s, int rank, const char *path, const char *calls) {
  char *copy = strdup(calls), *rest = copy;
  int numbers[3][2] = {{0}};
  json_t *entries = json_array();
  bool continues = false;
  json_int_t record = 0;
  for (char *call; (call = strsep(&rest, ";")) && *call; continues = call[1] == '+') {
    json_t *entry = entry_of(s, rank, call, numbers, continues);
    json_object_set_new(entry, "record_id", json_integer(record++));
    json_array_append_new(entries, entry);
    if (json_array_size(entries) > s->kept)
      json_array_remove(entries, 0);
  }
  json_t *root = json_pack("{s:s, s:o, s:o}", "version", "2.10", "pg_config",
                           json_loads(s->configuration ? s->configuration : "{}", 0, NULL),
                           "entries", entries);
  FILE *file = fopen(path, "wb");
  require(file && root, "%s cannot be written", path);
  if (strstr(path, ".json"))
    json_dumpf(root, file, JSON_INDENT(1));
  else
    write_pickle(file, root);
  fclose(file);
  json_decref(root);
  free(copy);
}

static inline void dump(const style *s, int rank, const char *history, const char *calls) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_append(&text, "%s%s", history, calls);
  dump_as(s, rank, rh_format("%s%d", s->path, rank).text, text.data);
  rh_arena_free(&arena);
}

// NULL leaves a rank without a dump.
static inline void dump_four(const style *s, const char *history, const char *a, const char *b,
                             const char *c, const char *d) {
  const char *const endings[] = {a, b, c, d};
  start_job();
  for (int rank = 0; rank < 4; rank++)
    if (endings[rank])
      dump(s, rank, history, endings[rank]);
}

#define ROW(state) "r" state "all_reduce/8;"
#define COLUMN(state) "c" state "all_reduce/16;"
#define WORLD(state) "w" state "all_reduce/1;"
#define STEP ROW(".") COLUMN(".") WORLD(".")
#define STEPS STEP STEP STEP STEP

#endif
