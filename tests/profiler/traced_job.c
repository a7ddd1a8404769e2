#include "profiler/traced_job.h"

#include <stdio.h>

#define CALL_TIME 6.0 // of a launch
#define OLD_EPOCH 1.7e15

static traced_job the_job;

traced_job *begin_job(trace_dialect dialect, uint32_t size) {
  rh_arena_free(&the_job.arena);
  the_job = (traced_job){dialect, size, 1, 1, "NVIDIA H100 80GB HBM3", 8, .start = INFINITY};
  for (uint32_t rank = 0; rank < size; rank++)
    the_job.ranks[rank] = (traced_rank){{&the_job.arena}, .now = 1000};
  return &the_job;
}

process_group whole_job(const traced_job *job) {
  return (process_group){8, 0, 1, job->size};
}

static void add_event(traced_job *job, uint32_t rank, const char *category, const char *name,
                      uint32_t thread, double start, double end, const char *arguments) {
  traced_rank *own = &job->ranks[rank];
  const bool is_old = job->dialect == ANNOTATIONS;
  const double time = own->clock_offset + (is_old ? OLD_EPOCH + round(start) : 4e12 + start);
  rh_append(&own->events,
            "%s{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": 1, \"tid\": %u,\n"
            " \"ts\": %.*f, \"dur\": %.*f, \"args\": {%s}}",
            own->events.length ? ",\n" : "", category, name, thread, is_old ? 0 : 3, time,
            is_old ? 0 : 3, is_old ? round(end) - round(start) : end - start, arguments);
}

static int64_t call(traced_job *job, uint32_t rank, const char *name, double end) {
  traced_rank *own = &job->ranks[rank];
  const int64_t correlation = ++own->correlation;
  add_event(job, rank, "cuda_runtime", name, 100, own->now, end,
            rh_format("\"correlation\": %lld", (long long)correlation).text);
  own->now = end;
  return correlation;
}

// Gives the time at which the kernel can start.
static double call_launch(traced_job *job, uint32_t rank, uint32_t stream) {
  traced_rank *own = &job->ranks[rank];
  job->start = fmin(job->start, own->now);
  call(job, rank, "cudaLaunchKernel",
       fmax(own->now, own->ends[own->launches % QUEUE_DEPTH]) + CALL_TIME);
  own->launches++;
  return fmax(own->now, own->free_at[stream]);
}

static void add_kernel(traced_job *job, uint32_t rank, uint32_t stream, const char *name,
                       int64_t correlation, double start, double end, const char *more) {
  traced_rank *own = &job->ranks[rank];
  char arguments[1024];
  snprintf(arguments, sizeof arguments, "\"device\": %u, \"stream\": %u, \"correlation\": %lld%s%s",
           rank % job->gpus_per_node, stream, (long long)correlation, *more ? ", " : "", more);
  if (name)
    add_event(job, rank, "kernel", name, stream, start, end, arguments);
  own->free_at[stream] = own->ends[(own->launches - 1) % QUEUE_DEPTH] = end;
  job->end = fmax(job->end, end);
}

void spend(traced_job *job, uint32_t rank, double time) {
  job->ranks[rank].now += time;
}

void launch(traced_job *job, uint32_t rank, uint32_t stream, const char *name, double time) {
  const double start = call_launch(job, rank, stream);
  add_kernel(job, rank, stream, name, job->ranks[rank].correlation, start,
             start + job->kernel_factor * time, "");
}

static int64_t record(traced_job *job, uint32_t rank) {
  return call(job, rank, "cudaEventRecord", job->ranks[rank].now + 2);
}

static void wait_for_event(traced_job *job, uint32_t rank, uint32_t stream, uint32_t awaited,
                           int64_t recorded, double end) {
  traced_rank *own = &job->ranks[rank];
  const int64_t correlation = call(job, rank, "cudaStreamWaitEvent", own->now + 2);
  if (job->dialect == EXACT_WAITS)
    add_event(job, rank, "cuda_sync", "Stream Wait Event", stream, own->now - 1, own->now,
              rh_format("\"stream\": %u, \"wait_on_stream\": %u, \"correlation\": %lld, "
                        "\"wait_on_cuda_event_record_corr_id\": %lld",
                        stream, awaited, (long long)correlation, (long long)recorded)
                  .text);
  own->free_at[stream] = fmax(own->free_at[stream], end);
}

void wait_for_stream(traced_job *job, uint32_t rank, uint32_t stream, uint32_t awaited) {
  wait_for_event(job, rank, stream, awaited, record(job, rank), job->ranks[rank].free_at[awaited]);
}

void synchronize(traced_job *job, uint32_t rank, uint32_t stream) {
  const traced_rank *own = &job->ranks[rank];
  call(job, rank, "cudaStreamSynchronize", fmax(own->now, own->free_at[stream]) + 4);
}

// As in PyTorch, a list of more than 30 ranks is cut.
static void describe(char *text, size_t size, process_group group, const char *name,
                     uint64_t count) {
  const bool gathers = strstr(name, "allgather"), scatters = strstr(name, "reduce_scatter");
  rh_short_string ranks = {""};
  require(group.size > 0, "a group has no ranks");
  for (uint32_t i = 0; i < RH_MIN_OF(group.size, 30); i++)
    ranks = rh_format("%s%s%u", ranks.text, i ? ", " : "", group.first + i * group.stride);
  snprintf(text, size,
           "\"Collective name\": \"%s\", \"In msg nelems\": %llu, \"Out msg nelems\": %llu, "
           "\"dtype\": \"Float\", \"Group size\": %u, \"Process Group Name\": \"%u\", "
           "\"Process Group Description\": \"%s\", \"Process Group Ranks\": \"[%s%s]\"",
           name, (unsigned long long)count,
           (unsigned long long)(gathers    ? count * group.size
                                : scatters ? count / group.size
                                           : count),
           group.size, group.name,
           group.name == 8     ? "default_pg"
           : group.stride == 1 ? "tensor"
                               : "data",
           ranks.text, group.size > 30 ? ", ..." : "");
}

work issue(traced_job *job, process_group group, const char *name, uint64_t count,
           double transfer) {
  work w = {group};
  double starts[MOST_RANKS];
  int64_t launches[MOST_RANKS];
  char facts[768];
  describe(facts, sizeof facts, group, name, count);
  for (uint32_t i = 0, rank = group.first; i < group.size; i++, rank += group.stride) {
    traced_rank *own = &job->ranks[rank];
    const double entered = own->now;
    wait_for_stream(job, rank, group.name, MAIN_STREAM);
    const double annotated = own->now;
    starts[i] = call_launch(job, rank, group.name);
    launches[i] = own->correlation;
    w.records[rank] = record(job, rank);
    w.end = fmax(w.end, starts[i] + job->transfer_factor * transfer);
    add_event(job, rank, "user_annotation", rh_format("nccl:%s", name).text, 100, annotated,
              own->now,
              rh_format("\"Input type\": [\"float\"], \"Input Dims\": [[1, %llu]]",
                        (unsigned long long)count)
                  .text);
    add_event(job, rank, "cpu_op", "record_param_comms", 100, entered, own->now,
              job->dialect == ANNOTATIONS ? "" : facts);
    own->now += 2;
  }
  for (uint32_t i = 0, rank = group.first; i < group.size; i++, rank += group.stride) {
    add_kernel(job, rank, group.name,
               job->ranks[rank].loses_next_call ? NULL : "ncclDevKernel_Generic(ncclDevComm*)",
               launches[i], starts[i], w.end, job->dialect >= CURRENT ? facts : "");
    job->ranks[rank].loses_next_call = false;
  }
  return w;
}

void await(traced_job *job, const work *w) {
  for (uint32_t i = 0, rank = w->group.first; i < w->group.size; i++, rank += w->group.stride)
    wait_for_event(job, rank, MAIN_STREAM, w->group.name, w->records[rank], w->end);
}

static void add_message(traced_job *job, uint32_t rank, bool sends, uint32_t peer) {
  char facts[768], arguments[800];
  describe(facts, sizeof facts, whole_job(job), sends ? "send" : "recv", 1 << 20);
  snprintf(arguments, sizeof arguments, "%s, \"%s Rank\": %u", facts, sends ? "Dst" : "Src", peer);
  add_event(job, rank, "cpu_op", "record_param_comms", 100, job->ranks[rank].now,
            job->ranks[rank].now + 5, arguments);
  spend(job, rank, 8);
}

void exchange(traced_job *job, uint32_t from, uint32_t to, bool goes_both_ways, double transfer) {
  const uint32_t ranks[] = {from, to}, stream = whole_job(job).name;
  double starts[2];
  for (size_t i = 0; i < 2; i++) {
    add_message(job, ranks[i], i == 0, ranks[!i]);
    if (goes_both_ways)
      add_message(job, ranks[i], i == 1, ranks[!i]);
    wait_for_stream(job, ranks[i], stream, MAIN_STREAM);
    starts[i] = call_launch(job, ranks[i], stream);
  }
  const double end = fmax(starts[0], starts[1]) + job->transfer_factor * transfer;
  for (size_t i = 0; i < 2; i++) {
    add_kernel(job, ranks[i], stream, "ncclDevKernel_SendRecv(ncclDevComm*)",
               job->ranks[ranks[i]].correlation, starts[i], end, "");
    wait_for_stream(job, ranks[i], MAIN_STREAM, stream);
  }
}

void end_step(traced_job *job) {
  for (uint32_t rank = 0; rank < job->size; rank++) {
    traced_rank *own = &job->ranks[rank];
    add_event(job, rank, "user_annotation", rh_format("ProfilerStep#%u", job->step + 2).text, 100,
              own->step_start, own->now + 1, "");
    own->step_start = own->now += 2;
  }
  job->step++;
}

// Kineto writes `distributedInfo` before or after the events.
void write_traces(traced_job *job, const char *folder) {
  shell_expecting(0, "rm -rf %s && mkdir -p %s", folder, folder);
  for (uint32_t rank = 0; rank < job->size; rank++) {
    rh_string_builder text = {&job->arena};
    rh_append(
        &text,
        "{\"schemaVersion\": 1, \"deviceProperties\": [{\"id\": 0, \"name\": \"%s\"}],\n"
        "\"traceEvents\": [\n%s\n],\n\"distributedInfo\": {\"rank\": %u, \"world_size\": %u}%s}\n",
        job->gpu, job->ranks[rank].events.data, rank, job->size,
        job->dialect == ANNOTATIONS ? "" : ", \"baseTimeNanoseconds\": 1711964646000000000");
    assert_false(text.failed);
    write_file(rh_format("%s/rank%u.json", folder, rank).text, text.data);
  }
}

json_t *import_traces(const char *folder) {
  return json_array_get(
      json_lines(shell_expecting(0, "rehearse import %s -o job.yaml --tag real --json", folder)),
      0);
}

double simulated_time(const char *settings) {
  const reply printed =
      shell_expecting(0, "rehearse run job.yaml --backend sim --json --tag predicted %s", settings);
  return json_number_value(json_object_get(json_array_get(json_lines(printed), 0), "time_us"));
}

bool has_note(const json_t *import, const char *part) {
  const json_t *notes = json_object_get(import, "notes");
  for (size_t i = 0; i < json_array_size(notes); i++)
    if (strstr(json_string_value(json_array_get(notes, i)), part))
      return true;
  return false;
}
