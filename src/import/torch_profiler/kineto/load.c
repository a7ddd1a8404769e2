#include "import/torch_profiler/kineto/load.h"

#include "base/units.h"
#include "import/flight_recorder/rank_from_path.h"
#include "import/torch_profiler/kineto/json_fields.h"
#include "import/torch_profiler/kineto/timeline.h"

// It also bounds every sum of times.
#define LONGEST_JOB (24 * (3600 * RH_SECOND))

rh_status rh_profile_recognise_member(rh_archive_member *member, bool *is_profile) {
  const rh_status status = member->block ? RH_OK : rh_archive_advance(member, 0);
  *is_profile = rh_failed(status) ? strstr(basename(member->path), ".json.") != NULL
                                  : rh_kineto_recognise(member->block);
  if (!*is_profile || status.code != RH_INVALID_ARGUMENT)
    return status;
  rh_status_free(status);
  return RH_OK;
}

static rh_status read_trace(rh_profile_loader *loader, rh_kineto_events *capture,
                            rh_archive_member *member) {
  rh_profile_rank *rank;
  RH_TRY(rh_kineto_events_read(capture, member));
  RH_TRY(rh_timeline_build(capture, &rank));
  if (rank->rank != RH_NONE && rank->rank >= RH_MIN_OF(rank->world_size, RH_MAX_DEVICES))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: 'distributedInfo' has rank %u, which is not below %s",
                   rank->path, rank->rank,
                   rank->rank < RH_MAX_DEVICES ? "its world_size" : "the limit of 1,048,576");
  if (rank->world_size != RH_NONE && rank->world_size > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: its world_size is past the limit of 1,048,576",
                   rank->path);
  return RH_PUSH(loader->interner.arena, loader->traces, rank);
}

static rh_status load_member(void *state, rh_archive_member *member) {
  rh_profile_loader *loader = state;
  RH_TRY(rh_archive_advance(member, 0));
  if (!rh_kineto_recognise(member->block))
    return RH_OK;
  rh_arena scratch = {0};
  const rh_status status =
      read_trace(loader, &(rh_kineto_events){&scratch, &loader->interner}, member);
  rh_arena_free(&scratch);
  return status;
}

rh_status rh_profile_load(rh_profile_loader *loader, const rh_source *source) {
  return rh_archive_visit(source, load_member, loader);
}

// A trace from before `distributedInfo`, or one taken before the process group was made, has its
// rank only in its name.
static rh_status rank_by_names(rh_arena *arena, const rh_profile_ranks *traces) {
  rh_dump_name *names;
  RH_TRY(RH_NEW(arena, names, traces->count));
  for (size_t i = 0; i < traces->count; i++)
    names[i].path = traces->items[i]->path;
  RH_TRY(rh_dump_names_read(arena, names, traces->count));
  for (size_t i = 0; i < traces->count; i++) {
    rh_profile_rank *trace = traces->items[i];
    if (trace->rank != RH_NONE)
      continue;
    // Other numbers in names, such as process ids and times, are far above any rank here.
    const bool is_named = traces->count > 1 && names[i].rank >= 0 &&
                          (uint64_t)names[i].rank < RH_MIN_OF(trace->world_size, traces->count);
    if (traces->count > 1 && !is_named)
      return RH_FAIL(RH_INVALID_ARGUMENT,
                     "%s: the trace has no rank in 'distributedInfo'; import it alone, or name the "
                     "files rank0.json, rank1.json and so on",
                     trace->path);
    trace->rank = is_named ? (uint32_t)names[i].rank : 0;
  }
  return RH_OK;
}

static rh_nanoseconds start_of(const rh_profile_rank *trace) {
  return trace->op_count ? trace->ops->timing.called : INT64_MIN;
}

static int compare_traces(const void *first, const void *second) {
  const rh_profile_rank *a = *(const rh_profile_rank *const *)first;
  const rh_profile_rank *b = *(const rh_profile_rank *const *)second;
  return a->rank != b->rank           ? RH_ORDER(a->rank, b->rank)
         : start_of(a) != start_of(b) ? RH_ORDER(start_of(a), start_of(b))
                                      : strcmp(b->path, a->path);
}

static bool is_copy(const rh_profile_rank *a, const rh_profile_rank *b) {
  return a->rank == b->rank && a->op_count == b->op_count && start_of(a) == start_of(b);
}

static bool repeats_a_rank(const rh_profile_ranks *traces) {
  for (size_t i = 1; i < traces->count; i++)
    if (traces->items[i]->rank == traces->items[i - 1]->rank &&
        !is_copy(traces->items[i], traces->items[i - 1]))
      return true;
  return false;
}

static rh_status check_one_job(const rh_profile_rank *first, const rh_profile_rank *other) {
  if (first->world_size != other->world_size && first->world_size != RH_NONE &&
      other->world_size != RH_NONE)
    return RH_FAIL(
        RH_INVALID_ARGUMENT,
        "%s is of a job of %u ranks, and %s of one of %u; import each job's folder by itself",
        first->path, first->world_size, other->path, other->world_size);
  const rh_interval extent = rh_profile_rank_extent(other);
  if (extent.end > start_of(first) + LONGEST_JOB || extent.start < start_of(first) - LONGEST_JOB)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s has kernels more than a day from the first of %s",
                   other->path, first->path);
  return RH_OK;
}

// Leaves one trace of each rank, which has work.
static rh_status choose_traces(rh_arena *arena, rh_profile_job *job) {
  rh_trace notes = {arena};
  const rh_profile_ranks all = job->traces;
  size_t earlier = 0;
  job->traces.count = 0;
  for (size_t i = 0; i < all.count; i++) {
    rh_profile_rank *trace = all.items[i];
    if (i + 1 < all.count && all.items[i + 1]->rank == trace->rank)
      earlier += trace->op_count && !is_copy(trace, all.items[i + 1]);
    else if (trace->op_count)
      job->traces.items[job->traces.count++] = trace;
    else
      RH_TRY(rh_trace_note(&notes, "%s has no work of a GPU's, and was left out",
                           rh_one_line(trace->path).text));
  }
  if (!job->traces.count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: the trace has no work of a GPU's; profile with ProfilerActivity.CUDA",
                   all.items[0]->path);
  if (earlier)
    RH_TRY(rh_trace_note(&notes, "Each rank's latest trace was taken. Earlier ones, left out: %zu",
                         earlier));
  job->notes = notes.notes;
  for (size_t i = 0; i < job->traces.count; i++)
    RH_TRY(check_one_job(job->traces.items[0], job->traces.items[i]));
  return RH_OK;
}

static rh_status add_to_job(rh_arena *arena, rh_map *by_folder, size_t folder_length,
                            rh_profile_rank *trace, rh_profile_jobs *jobs) {
  rh_profile_job *job;
  RH_TRY(RH_ENSURE(by_folder, arena, rh_key_of_bytes(trace->path, folder_length, 0), job));
  if (!job->traces.count) {
    job->folder = folder_length ? rh_arena_copy_text(arena, trace->path, folder_length) : ".";
    RH_TRY(rh_allocated(job->folder));
    RH_TRY(RH_PUSH(arena, *jobs, job));
  }
  return RH_PUSH(arena, job->traces, trace);
}

rh_status rh_profile_sort_jobs(rh_profile_loader *loader, rh_profile_jobs *jobs) {
  rh_arena *arena = loader->interner.arena;
  const rh_profile_ranks *traces = &loader->traces;
  rh_map by_folder = {0};
  if (!traces->count)
    return RH_OK;
  RH_TRY(rank_by_names(arena, traces));
  RH_SORT(*traces, compare_traces);
  const bool is_mixed = repeats_a_rank(traces);
  for (size_t i = 0; i < traces->count; i++) {
    const char *path = traces->items[i]->path;
    RH_TRY(add_to_job(arena, &by_folder, is_mixed ? (size_t)(basename(path) - path) : 0,
                      traces->items[i], jobs));
  }
  if (jobs->count == 1)
    jobs->items[0]->folder = NULL;
  for (size_t i = 0; i < jobs->count; i++)
    RH_TRY(choose_traces(arena, jobs->items[i]));
  return RH_OK;
}
