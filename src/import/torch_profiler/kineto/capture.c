#include "import/torch_profiler/kineto/capture.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "import/flight_recorder/torch_names.h"
#include "import/torch_profiler/kineto/json_fields.h"
#include "import/torch_profiler/kineto/kernel_names.h"
#include "runtime/thunks/classes.h"

// With these bounds a time, its trace's base and its duration add up within 64 bits.
#define LATEST_MICROSECOND 4e15
#define LONGEST_MICROSECONDS 1e12
#define LARGEST_COUNT ((uint64_t)1 << RH_TRACE_LARGEST_COUNT_BITS)

enum {
  MOST_EVENTS = 1 << 28
};

static const rh_group_hint no_hint = {"", "", "", RH_NONE, RH_NONE, RH_NONE, RH_NONE};

rh_reported_call rh_unknown_call(void) {
  return (rh_reported_call){RH_THUNK_ALL_REDUCE, RH_CALL_UNKNOWN,     RH_U8,
                            .root = RH_NONE,     .sequence = RH_NONE, .hint = &no_hint};
}

rh_status rh_intern_text(rh_interner *interner, const char *text, const char **interned) {
  const size_t size = strlen(text) + 1;
  char *kept = rh_map_ensure(&interner->known, interner->arena, rh_key_of_text(text), size);
  RH_TRY(rh_allocated(kept));
  *interned = memcpy(kept, text, size);
  return RH_OK;
}

rh_status rh_intern_hint(rh_interner *interner, rh_group_hint hint,
                         const rh_group_hint **interned) {
  rh_group_hint *kept;
  RH_TRY(rh_intern_text(interner, hint.name, &hint.name));
  RH_TRY(rh_intern_text(interner, hint.description, &hint.description));
  RH_TRY(rh_intern_text(interner, hint.ranks, &hint.ranks));
  RH_TRY(
      RH_ENSURE(&interner->known, interner->arena, rh_key_of_bytes(&hint, sizeof hint, 1), kept));
  *kept = hint;
  *interned = kept;
  return RH_OK;
}

// Returns -1 if the field is absent or no whole number.
static int64_t whole(const rh_kineto_fields *fields, rh_kineto_field field) {
  const char *text = fields->texts[field];
  char *end;
  const long long value = strtoll(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
  // Tools that pass a trace through a table write 7 as 7.0.
  const bool is_whole = end > text && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")]));
  return is_whole && value >= 0 ? value : -1;
}

static uint32_t small_whole(const rh_kineto_fields *fields, rh_kineto_field field) {
  const int64_t value = whole(fields, field);
  return value >= 0 && value < RH_NONE ? (uint32_t)value : RH_NONE;
}

// A long double has the 64 bits that nanoseconds since 1970 need; a double is off by up to 128.
static bool read_time(const char *text, long double limit, rh_nanoseconds *time) {
  char *end;
  const long double microseconds = strtold(text, &end);
  const bool is_time = end > text && !*end && fabsl(microseconds) <= limit;
  *time = is_time ? llroundl(1000 * microseconds) : 0;
  return is_time;
}

static rh_status read_interval(const rh_kineto_fields *fields, rh_interval *when) {
  const char *const *texts = fields->texts;
  rh_nanoseconds duration;
  if (!read_time(texts[RH_FIELD_TIME], LATEST_MICROSECOND, &when->start))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the 'ts' of this event, '%.40s', is no time in microseconds",
                   texts[RH_FIELD_TIME]);
  // Kineto gives an event that never ended a duration that is negative, or has wrapped around.
  if (!read_time(texts[RH_FIELD_DURATION], LONGEST_MICROSECONDS, &duration))
    duration = -1;
  when->end = when->start + duration;
  when->thread = rh_key_of_text(texts[RH_FIELD_THREAD]).low;
  return RH_OK;
}

// Operators have C++'s names for types, and collectives PyTorch's.
static bool read_type(const char *name, rh_type *type) {
  static const char *const aliases[][2] = {{"signed char", "Char"},
                                           {"unsigned char", "Byte"},
                                           {"unsigned int", "UInt32"},
                                           {"short unsigned", "UInt16"},
                                           {"long unsigned", "UInt64"},
                                           {"complex<float>", "ComplexFloat"},
                                           {"complex<double>", "ComplexDouble"}};
  name += strspn(name, "[");
  name += strncmp(name, "c10::", 5) == 0 ? 5 : 0;
  for (size_t i = 0; i < RH_LENGTH(aliases); i++)
    if (rh_starts_with(name, aliases[i][0]))
      name = aliases[i][1];
  return rh_torch_type_of(rh_format("%s", name), type);
}

// Counts the elements of an operator's tensors, whose dimensions are the innermost lists. With none
// listed a tensor is a scalar.
static uint64_t count_elements(const char *dims) {
  double sum = 0;
  for (const char *at = *dims ? dims + 1 : dims; (at = strchr(at, '['));) {
    double product = 1;
    char *end;
    for (at++; isdigit((unsigned char)*at); at = end + (*end == ','))
      product *= strtod(at, &end);
    sum += *at == ']' ? product : 0;
  }
  return sum <= (double)LARGEST_COUNT ? (uint64_t)sum : 0;
}

static uint64_t count_of(const rh_kineto_fields *fields, rh_kineto_field field) {
  const int64_t count = whole(fields, field);
  return count > 0 && (uint64_t)count <= LARGEST_COUNT ? (uint64_t)count : 0;
}

static bool has_uneven_splits(const char *splits) {
  char *at;
  const long long first = strtoll(splits + strspn(splits, "[ "), &at, 10);
  while (*at == ',' && isdigit((unsigned char)at[1 + strspn(at + 1, " ")]))
    if (strtoll(at + 1, &at, 10) != first)
      return true;
  return false;
}

static rh_status read_hint(rh_kineto_events *c, const rh_kineto_fields *fields,
                           const rh_group_hint **hint) {
  return rh_intern_hint(
      c->interner,
      (rh_group_hint){fields->texts[RH_FIELD_GROUP_NAME], fields->texts[RH_FIELD_GROUP_DESCRIPTION],
                      fields->texts[RH_FIELD_GROUP_RANKS], small_whole(fields, RH_FIELD_GROUP_SIZE),
                      small_whole(fields, RH_FIELD_FIRST_RANK),
                      small_whole(fields, RH_FIELD_RANK_STRIDE), RH_NONE},
      hint);
}

// A barrier is an all-reduce of one element.
static void read_kind(const char *name, rh_reported_call *call) {
  const rh_call_signature named = rh_torch_call_of(rh_format("%s", name)).signature;
  call->kind = named.kind;
  call->variant = named.variant == RH_CALL_BARRIER ? RH_CALL_PLAIN : named.variant;
}

// Reads the arguments of a kernel or of a `record_param_comms`.
static rh_status read_call(rh_kineto_events *c, const rh_kineto_fields *fields,
                           rh_reported_call *call) {
  *call = rh_unknown_call();
  read_kind(fields->texts[RH_FIELD_COLLECTIVE], call);
  if (call->variant == RH_CALL_UNKNOWN)
    return RH_OK;
  if (read_type(fields->texts[RH_FIELD_TYPE], &call->type)) {
    call->in_count = count_of(fields, RH_FIELD_IN_COUNT);
    call->out_count = count_of(fields, RH_FIELD_OUT_COUNT);
  }
  call->root = small_whole(fields, rh_is_message(call->kind) ? RH_FIELD_PEER : RH_FIELD_ROOT);
  call->sequence = small_whole(fields, RH_FIELD_SEQUENCE);
  call->is_uneven = has_uneven_splits(fields->texts[RH_FIELD_IN_SPLITS]);
  return read_hint(c, fields, &call->hint);
}

static rh_status add_work(rh_kineto_events *c, const rh_kineto_fields *fields, bool is_kernel) {
  const char *name = fields->texts[RH_FIELD_NAME];
  rh_gpu_event event = {.correlation = whole(fields, RH_FIELD_CORRELATION),
                        .device = whole(fields, RH_FIELD_DEVICE),
                        .stream = whole(fields, RH_FIELD_STREAM),
                        .is_pageable = !is_kernel && strstr(name, "Pageable")};
  RH_TRY(read_interval(fields, &event.when));
  if (event.when.end < event.when.start) {
    c->rank.omissions[RH_KERNELS_WITHOUT_TIME]++;
    return RH_OK;
  }
  // Kineto draws each stream as a thread of that number.
  if (event.stream < 0)
    event.stream = whole(fields, RH_FIELD_THREAD);
  RH_TRY(rh_intern_text(c->interner, rh_kernel_short_name(name).text, &event.name));
  event.is_nccl = rh_kernel_is_nccl(event.name);
  if (event.is_nccl && *fields->texts[RH_FIELD_COLLECTIVE]) {
    rh_reported_call *call;
    RH_TRY(RH_NEW(c->arena, call, 1));
    RH_TRY(read_call(c, fields, call));
    event.call = call;
  }
  return RH_PUSH(c->arena, c->work, event);
}

// The first entry that the name holds gives its kind. HIP's names hold the same words as CUDA's.
static rh_status add_api_call(rh_kineto_events *c, const rh_kineto_fields *fields) {
  static const struct {
    const char *part;
    rh_api_kind kind;
  } kinds[] = {{"GraphLaunch", RH_API_GRAPH_LAUNCH},
               {"LaunchHostFunc", RH_API_ASYNC_COPY},
               {"Launch", RH_API_LAUNCH},
               {"StreamWaitEvent", RH_API_STREAM_WAIT},
               {"StreamSynchronize", RH_API_STREAM_SYNC},
               {"EventSynchronize", RH_API_EVENT_SYNC},
               {"Synchronize", RH_API_DEVICE_SYNC},
               {"Memcpy", RH_API_BLOCKING_COPY},
               {"Memset", RH_API_ASYNC_COPY},
               {"INVALID", RH_API_ASYNC_COPY}};
  const char *name = fields->texts[RH_FIELD_NAME];
  const bool frees = strcmp(name, "cudaFree") == 0 || strcmp(name, "hipFree") == 0;
  size_t i = 0;
  while (i < RH_LENGTH(kinds) && !strstr(name, kinds[i].part))
    i++;
  if (i == RH_LENGTH(kinds) && !frees)
    return RH_OK;
  rh_api_event event = {.correlation = whole(fields, RH_FIELD_CORRELATION),
                        .kind = frees ? RH_API_DEVICE_SYNC : kinds[i].kind};
  if (event.kind == RH_API_BLOCKING_COPY && strstr(name, "Async"))
    event.kind = RH_API_ASYNC_COPY;
  RH_TRY(read_interval(fields, &event.when));
  event.when.end = RH_MAX_OF(event.when.end, event.when.start);
  return RH_PUSH(c->arena, c->api, event);
}

static rh_status add_exact_wait(rh_kineto_events *c, const rh_kineto_fields *fields) {
  const rh_exact_wait wait = {whole(fields, RH_FIELD_CORRELATION), whole(fields, RH_FIELD_STREAM),
                              whole(fields, RH_FIELD_AWAITED_STREAM),
                              whole(fields, RH_FIELD_AWAITED_RECORD)};
  return wait.awaited_stream < 0 || wait.awaited_record < 0 ? RH_OK
                                                            : RH_PUSH(c->arena, c->waits, wait);
}

static rh_status add_range(rh_kineto_events *c, const rh_kineto_fields *fields) {
  static const char step[] = "ProfilerStep#";
  const char *name = fields->texts[RH_FIELD_NAME];
  rh_call_range range = {.call = rh_unknown_call()};
  const bool is_step = rh_starts_with(name, step);
  const bool is_record = strcmp(name, "record_param_comms") == 0;
  if (!is_step && !is_record && !rh_starts_with(name, "nccl:"))
    return RH_OK;
  RH_TRY(read_interval(fields, &range.when));
  if (is_step)
    return RH_PUSH(
        c->arena, c->steps,
        (rh_step_range){range.when, (uint32_t)(strtoul(name + strlen(step), NULL, 10) % RH_NONE)});
  if (is_record) {
    RH_TRY(read_call(c, fields, &range.call));
    return RH_PUSH(c->arena, c->records, range);
  }
  read_kind(name, &range.call);
  if (read_type(fields->texts[RH_FIELD_INPUT_TYPE], &range.call.type))
    range.call.in_count = count_elements(fields->texts[RH_FIELD_INPUT_DIMS]);
  return RH_PUSH(c->arena, c->annotations, range);
}

static bool is_one_of(const char *category, const char *current, const char *before_2022) {
  return strcasecmp(category, current) == 0 || strcasecmp(category, before_2022) == 0;
}

static rh_status add_event(rh_kineto_events *c, const rh_kineto_fields *fields) {
  const char *category = fields->texts[RH_FIELD_CATEGORY];
  if (strcmp(fields->texts[RH_FIELD_PHASE], "X") != 0)
    return RH_OK;
  if (c->work.count + c->api.count >= MOST_EVENTS)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the trace is past the limit of 2^28 kernels and launches");
  if (is_one_of(category, "cpu_op", "Operator") || strcmp(category, "user_annotation") == 0)
    return add_range(c, fields);
  if (is_one_of(category, "cuda_runtime", "Runtime") || strcmp(category, "cuda_driver") == 0)
    return add_api_call(c, fields);
  if (strcasecmp(category, "kernel") == 0)
    return add_work(c, fields, true);
  if (is_one_of(category, "gpu_memcpy", "Memcpy") || is_one_of(category, "gpu_memset", "Memset"))
    return add_work(c, fields, false);
  return strcmp(category, "cuda_sync") == 0 ? add_exact_wait(c, fields) : RH_OK;
}

static rh_status add_group(rh_kineto_events *c, const rh_kineto_fields *fields) {
  const rh_group_hint *hint;
  const rh_group_hint **place;
  RH_TRY(read_hint(c, fields, &hint));
  RH_TRY(RH_ENSURE(&c->groups, c->arena, rh_key_of(hint->name, 0), place));
  *place = hint;
  return RH_OK;
}

static rh_status read_head(rh_kineto_events *c, const rh_kineto_fields *fields) {
  c->rank.rank = small_whole(fields, RH_FIELD_OWN_RANK);
  c->rank.world_size = small_whole(fields, RH_FIELD_WORLD_SIZE);
  c->base_time = RH_MAX_OF(whole(fields, RH_FIELD_BASE_TIME), 0);
  if ((double)c->base_time > 1000 * LATEST_MICROSECOND)
    return RH_FAIL(RH_INVALID_ARGUMENT, "'baseTimeNanoseconds' is no time since 1970");
  RH_TRY(rh_intern_text(c->interner, fields->texts[RH_FIELD_HOST_NAME], &c->rank.host));
  return rh_intern_text(c->interner, fields->texts[RH_FIELD_NCCL_VERSION], &c->rank.nccl_version);
}

static rh_status visit(void *state, rh_kineto_object object, const rh_kineto_fields *fields) {
  rh_kineto_events *c = state;
  switch (object) {
  case RH_KINETO_EVENT:
    return add_event(c, fields);
  case RH_KINETO_GROUP:
    return add_group(c, fields);
  case RH_KINETO_DEVICE:
    return c->rank.gpu_count++
               ? RH_OK
               : rh_intern_text(c->interner, fields->texts[RH_FIELD_NAME], &c->rank.gpu);
  default:
    return read_head(c, fields);
  }
}

rh_status rh_kineto_events_read(rh_kineto_events *capture, rh_archive_member *member) {
  capture->rank.gpu = "";
  RH_TRY(rh_arena_copy_string(capture->interner->arena, member->path, &capture->rank.path));
  return rh_kineto_read(member, visit, capture);
}
