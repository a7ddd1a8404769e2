// The rank that comes to a call last waits for no other, so a call takes the least of its ranks'
// times. A row has the median of its calls.
#include "import/nccl_inspector/sweeps.h"

#include <assert.h>
#include <stdlib.h>

// Samples are sorted by these, in this order.
typedef enum field {
  JOB,
  COLLECTIVE,
  RANKS,
  NODES,
  GPUS_PER_NODE,
  BYTES,
  WITNESS, // 0 for a call that every rank recorded; else one more than the rank of this record
  FIELD_COUNT
} field;

typedef struct sample {
  uint64_t fields[FIELD_COUNT];
  double time_us;
  const rh_inspected_file *job;
} sample;

typedef RH_VECTOR(sample) samples;

static int compare_calls_only(const rh_inspected_call *a, const rh_inspected_call *b) {
  if (a->comm != b->comm)
    return RH_ORDER(a->comm->number, b->comm->number);
  if (a->collective != b->collective)
    return RH_ORDER(a->collective, b->collective);
  return a->sequence != b->sequence ? RH_ORDER(a->sequence, b->sequence)
                                    : RH_ORDER(a->bytes, b->bytes);
}

static int compare_calls(const void *first, const void *second) {
  const rh_inspected_call *a = first, *b = second;
  const int order = compare_calls_only(a, b);
  return order ? order : RH_ORDER(a->rank, b->rank);
}

static int compare_samples(const void *first, const void *second) {
  const sample *a = first, *b = second;
  for (field f = 0; f < FIELD_COUNT; f++)
    if (a->fields[f] != b->fields[f])
      return RH_ORDER(a->fields[f], b->fields[f]);
  return RH_ORDER(a->time_us, b->time_us);
}

// Gives the end of the samples that agree with `first` up to and in the field `last`.
static const sample *end_of_alike(const sample *first, const sample *end, field last) {
  const sample *at = first;
  while (at < end && memcmp(at->fields, first->fields, (last + 1) * sizeof *at->fields) == 0)
    at++;
  return at;
}

static sample sample_of(const rh_inspected_call *call, uint64_t witness, double time_us) {
  const rh_inspected_comm *comm = call->comm;
  const rh_inspected_file *job = rh_inspected_job_of(comm->file);
  // Containers on different nodes can have one name.
  const bool hosts_tell = comm->ranks_seen == comm->ranks && comm->hosts >= comm->nodes;
  const uint32_t nodes = RH_MAX_OF(comm->hosts, comm->nodes);
  const uint32_t each = hosts_tell ? comm->fullest_host : (comm->ranks + nodes - 1) / nodes;
  return (sample){{job->number, call->collective, comm->ranks, nodes, each, call->bytes, witness},
                  time_us,
                  job};
}

static rh_status join_ranks(rh_arena *arena, rh_inspector_records *records, samples *all) {
  RH_SORT(records->calls, compare_calls);
  const rh_inspected_call *calls = records->calls.items;
  for (size_t first = 0, end = 0; first < records->calls.count; first = end) {
    uint32_t ranks = 0;
    double least = INFINITY;
    for (; end < records->calls.count && !compare_calls_only(&calls[first], &calls[end]); end++) {
      ranks += end == first || calls[end].rank != calls[end - 1].rank;
      least = fmin(least, calls[end].time_us);
    }
    assert(ranks <= calls[first].comm->ranks);
    if (ranks == calls[first].comm->ranks)
      RH_TRY(RH_PUSH(arena, *all, sample_of(&calls[first], 0, least)));
    for (size_t i = first; ranks < calls[first].comm->ranks && i < end; i++)
      RH_TRY(RH_PUSH(arena, *all, sample_of(&calls[i], calls[i].rank + 1U, calls[i].time_us)));
  }
  RH_SORT(*all, compare_samples);
  return RH_OK;
}

// The records name no type, so it is bench's default wherever a rank's bytes allow that.
static rh_measured_row row_without_time(const sample *s) {
  const rh_benchmark_traits *traits = &rh_benchmarks[s->fields[COLLECTIVE]];
  const uint64_t share = s->fields[BYTES] / (traits->is_split ? s->fields[RANKS] : 1);
  const rh_type type = share % 4 == 0 ? RH_F32 : share % 2 == 0 ? RH_BF16 : RH_U8;
  return (rh_measured_row){.line = 1,
                           .bytes = s->fields[BYTES],
                           .count = share / rh_type_size(type),
                           .type = type,
                           .op = traits->reduces ? "sum" : NULL,
                           .root = traits->has_root ? 0 : -1,
                           .out_of_place = RH_NO_TIMING,
                           .in_place = RH_NO_TIMING};
}

// Up to NCCL 2.29 each rank records only its latest call at intervals, and so ranks may share none.
// The least time then has the least waiting. Returns whether every rank has a record.
static bool summarise(const sample *first, const sample *end, rh_measured_row *row) {
  *row = row_without_time(first);
  if (!first->fields[WITNESS]) {
    const size_t count = (size_t)(end_of_alike(first, end, WITNESS) - first);
    row->out_of_place.time_us = (first[(count - 1) / 2].time_us + first[count / 2].time_us) / 2;
    row->calls = (uint32_t)RH_MIN_OF(count, UINT32_MAX);
    return true;
  }
  uint64_t ranks = 0;
  for (const sample *at = first; at < end; at = end_of_alike(at, end, WITNESS), ranks++)
    row->out_of_place.time_us = fmin(row->out_of_place.time_us, at->time_us);
  row->calls = 1;
  return ranks == first->fields[RANKS];
}

static rh_status add_note(rh_arena *arena, rh_sweep_notes *notes, rh_short_string message) {
  rh_sweep_note note = {1};
  RH_TRY(rh_arena_copy_string(arena, message.text, &note.message));
  return RH_PUSH(arena, *notes, note);
}

static rh_status add_sweep(rh_arena *arena, const sample *first, const sample *end,
                           rh_nccl_tests *tests) {
  const uint64_t *fields = first->fields;
  rh_measured_sweep sweep = {.line = 1,
                             .shape = {(rh_benchmark)fields[COLLECTIVE], (uint32_t)fields[RANKS],
                                       (uint32_t)fields[GPUS_PER_NODE]},
                             .nodes = (uint32_t)fields[NODES],
                             .job_gpus_per_node = first->job->fullest_host,
                             .clock = RH_CLOCK_GPU,
                             .backend = "nccl"};
  rh_measured_sweep partial = sweep;
  for (const sample *at = first, *next; at < end; at = next) {
    rh_measured_row row;
    next = end_of_alike(at, end, BYTES);
    rh_measured_sweep *target = summarise(at, next, &row) ? &sweep : &partial;
    RH_TRY(RH_PUSH(arena, target->rows, row));
  }
  const rh_short_string name =
      rh_format("%s of %u ranks", rh_benchmarks[sweep.shape.collective].name, sweep.shape.ranks);
  if (!sweep.rows.count) {
    partial.may_include_waiting = true;
    RH_TRY(add_note(arena, &tests->gaps,
                    rh_format("%s lacks the records of some, so its times may include waiting for "
                              "them; give the file of every rank",
                              name.text)));
    return RH_PUSH(arena, tests->sweeps, partial);
  }
  if (partial.rows.count)
    RH_TRY(add_note(arena, &tests->notes,
                    rh_format("%s: passed over %zu size%s that not every rank recorded", name.text,
                              partial.rows.count, rh_plural(partial.rows.count))));
  return RH_PUSH(arena, tests->sweeps, sweep);
}

static rh_status count_processes(rh_arena *scratch, const rh_inspector_records *records) {
  rh_map hosts = {0};
  for (size_t i = 0; i < records->processes.count; i++) {
    rh_inspected_file *job = rh_inspected_job_of(records->processes.items[i].file);
    uint32_t *count;
    RH_TRY(RH_ENSURE(&hosts, scratch, rh_key_of(job, records->processes.items[i].host.low), count));
    ++*count;
    job->fullest_host = RH_MAX_OF(job->fullest_host, *count);
  }
  return RH_OK;
}

static rh_status add_jobs(rh_arena *arena, const samples *all, rh_inspected_jobs *jobs) {
  const sample *end = all->items + all->count;
  for (const sample *at = all->items; at < end;) {
    rh_inspected_job job = {at->job->path};
    RH_TRY(add_note(arena, &job.tests.notes,
                    rh_format("the Inspector names no type, op or root, so those of bench are "
                              "assumed: float, sum and 0")));
    for (const sample *job_end = end_of_alike(at, end, JOB), *next; at < job_end; at = next) {
      next = end_of_alike(at, job_end, GPUS_PER_NODE);
      RH_TRY(add_sweep(arena, at, next, &job.tests));
    }
    RH_TRY(RH_PUSH(arena, *jobs, job));
  }
  return RH_OK;
}

rh_status rh_inspector_make_sweeps(rh_arena *arena, rh_inspector_records *records,
                                   rh_inspected_jobs *jobs) {
  rh_arena scratch = {0};
  samples all = {0};
  rh_status status = count_processes(&scratch, records);
  if (!rh_failed(status))
    status = join_ranks(&scratch, records, &all);
  if (!rh_failed(status) && all.count)
    status = add_jobs(arena, &all, jobs);
  rh_arena_free(&scratch);
  return status;
}
