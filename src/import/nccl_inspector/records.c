#include "import/nccl_inspector/records.h"

#include <string.h>

#include "import/nccl_tests/json_values.h"

typedef enum omission {
  UNREADABLE,
  SEND,
  UNKNOWN_COLLECTIVE,
  UNTIMED,
  OMISSION_COUNT
} omission;

static const char *const omission_causes[OMISSION_COUNT] = {
    [UNREADABLE] = "that cannot be read",
    [SEND] = "of sends and receives",
    [UNKNOWN_COLLECTIVE] = "of a collective that nccl-tests lacks",
    [UNTIMED] = "with no bytes, or no time of a kernel"};

typedef struct reader {
  rh_arena *arena;
  rh_inspector_records *records;
  rh_inspected_file *file;
  uint32_t line;
  bool has_read_any;
  size_t omitted[OMISSION_COUNT];
  uint32_t first_omitted[OMISSION_COUNT];
} reader;

bool rh_inspector_recognise(const rh_source *source) {
  return strstr(source->text, "\"n_ranks\"") &&
         (strstr(source->text, "\"coll_perf\"") || strstr(source->text, "\"p2p_perf\""));
}

rh_inspected_file *rh_inspected_job_of(rh_inspected_file *file) {
  for (; file->leader; file = file->leader)
    if (file->leader->leader)
      file->leader = file->leader->leader;
  return file;
}

static void join_jobs(rh_inspected_file *a, rh_inspected_file *b) {
  a = rh_inspected_job_of(a);
  b = rh_inspected_job_of(b);
  if (a->number < b->number)
    b->leader = a;
  else if (a != b)
    a->leader = b;
}

static rh_status omit(reader *r, omission why) {
  if (r->omitted[why]++ == 0)
    r->first_omitted[why] = r->line;
  r->has_read_any |= why != UNREADABLE;
  return RH_OK;
}

static bool is_whole_below(double number, double limit) {
  return number >= 0 && number < limit && number == floor(number);
}

static rh_status tally(const reader *r, rh_map *map, rh_key key, uint32_t *count) {
  uint32_t *seen;
  RH_TRY(RH_ENSURE(map, r->arena, key, seen));
  *count = ++*seen;
  return RH_OK;
}

static rh_status place_rank(const reader *r, const json_t *metadata, rh_inspected_comm *comm,
                            uint32_t rank) {
  rh_inspector_records *records = r->records;
  const char *name = rh_text_at(metadata, "hostname");
  uint32_t count;
  RH_TRY(tally(r, &records->tallies, rh_key_of(comm, rank), &count));
  if (count > 1 || !name)
    return RH_OK;
  const rh_key host = rh_key_of_text(name);
  RH_TRY(tally(r, &records->tallies, rh_key_of_bytes(&host, sizeof host, comm->number), &count));
  comm->ranks_seen++;
  comm->hosts += count == 1;
  comm->fullest_host = RH_MAX_OF(comm->fullest_host, count);
  const uint64_t process[] = {host.low, rh_count_at(metadata, "pid"), r->file->number};
  RH_TRY(tally(r, &records->pids, rh_key_of_bytes(process, sizeof process, 0), &count));
  return count > 1 ? RH_OK
                   : RH_PUSH(r->arena, records->processes, (rh_inspected_process){r->file, host});
}

static rh_status add_call(reader *r, const json_t *perf, rh_inspected_call call) {
  const char *name = rh_text_at(perf, "coll"), *clock = rh_text_at(perf, "coll_timing_source");
  const double sequence = rh_number_at(perf, "coll_sn");
  const double bytes = rh_number_at(perf, "coll_msg_size_bytes");
  call.time_us = rh_number_at(perf, "coll_exec_time_us");
  if (!name || !is_whole_below(sequence, 0x1p53) ||
      !is_whole_below(bytes, 0x1p62 / call.comm->ranks) ||
      !(call.time_us >= 0 && call.time_us < 1e15))
    return omit(r, UNREADABLE);
  if (!rh_succeeds(rh_benchmark_parse(name, &call.collective)))
    return omit(r, UNKNOWN_COLLECTIVE);
  // Without its kernel's events, the Inspector gives the time that the host took to enqueue a call.
  if (bytes == 0 || call.time_us < 1 || (clock && strcmp(clock, "collective_cpu") == 0))
    return omit(r, UNTIMED);
  call.sequence = (uint64_t)sequence;
  call.bytes = (uint64_t)bytes * (rh_benchmarks[call.collective].is_split ? call.comm->ranks : 1);
  r->has_read_any = true;
  return RH_PUSH(r->arena, r->records->calls, call);
}

static rh_status add_record(reader *r, const json_t *record) {
  const json_t *header = json_object_get(record, "header");
  const char *id = rh_text_at(header, "id");
  const uint32_t ranks = rh_count_at(header, "n_ranks"), nodes = rh_count_at(header, "nnodes");
  const double rank = rh_number_at(header, "rank");
  if (!id || ranks > RH_MAX_DEVICES || !is_whole_below(rank, ranks) || !nodes || nodes > ranks)
    return omit(r, UNREADABLE);
  rh_inspected_comm *comm;
  RH_TRY(RH_ENSURE(&r->records->comms, r->arena, rh_key_of_bytes(id, strlen(id), ranks), comm));
  if (!comm->file)
    *comm = (rh_inspected_comm){r->records->comms.count, r->file, ranks, nodes};
  join_jobs(comm->file, r->file);
  RH_TRY(place_rank(r, json_object_get(record, "metadata"), comm, (uint32_t)rank));
  return json_object_get(record, "p2p_perf")
             ? omit(r, SEND)
             : add_call(r, json_object_get(record, "coll_perf"),
                        (rh_inspected_call){comm, .rank = (uint32_t)rank});
}

// A torn record can run into the next line, so reading goes on with the line of the error.
static const char *resume_after(const char *start, const json_error_t *error) {
  const char *line = memrchr(start, '\n', (size_t)RH_MAX_OF(error->position - 1, 0));
  return line ? line : strchrnul(start, '\n');
}

static rh_status read_records(reader *r, const char *text) {
  const char *counted = text;
  for (const char *at = text; (at = strchr(at, '{'));) {
    for (; counted < at; counted++)
      r->line += *counted == '\n';
    json_error_t error;
    json_t *record = json_loads(at, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);
    if (!record && json_error_code(&error) == json_error_out_of_memory)
      return RH_OUT_OF_MEMORY;
    at = record ? at + error.position : resume_after(at, &error);
    const rh_status status = record ? add_record(r, record) : omit(r, UNREADABLE);
    json_decref(record);
    RH_TRY(status);
  }
  return RH_OK;
}

rh_status rh_inspector_read(rh_arena *arena, const rh_source *source, const rh_reporter *reporter,
                            rh_inspector_records *records) {
  reader r = {arena, records, .line = 1};
  RH_TRY(RH_NEW(arena, r.file, 1));
  *r.file = (rh_inspected_file){source->path, records->file_count++};
  RH_TRY(read_records(&r, source->text));
  if (!r.has_read_any)
    return RH_FAIL_IN_FILE(source->path, RH_MAX_OF(r.first_omitted[UNREADABLE], 1), 0,
                           "no record is whole JSON with a header's id, rank, n_ranks and nnodes, "
                           "and a call's name, number, size and time");
  for (omission why = 0; why < OMISSION_COUNT; why++)
    if (r.omitted[why])
      rh_reporter_notify(reporter, RH_NOTICE_INPUT, "%s:%u: passed over %zu record%s %s",
                         source->path, r.first_omitted[why], r.omitted[why],
                         rh_plural(r.omitted[why]), omission_causes[why]);
  return RH_OK;
}
