#include "import/recording/reader.h"

#include <errno.h>
#include <string.h>

#include "import/recording/run_order.h"
#include "rehearse/conditions.h"

enum {
  LONGEST_TEXT = 1 << 20,
  LARGEST_OFFSET_BITS = 48,
  MOST_WAIT_GROUPS = 32 // one for each bit of `awaits`
};

typedef struct reader {
  rh_arena *arena;
  uint32_t device_count;
  rh_recording process; // the one that is being read
  rh_map texts;
  rh_map operands;
  rh_string_builder notes;
  const char *cause;
  const char *misuse;
} reader;

static const rh_trace_source source = {
    "recording", "recording", "recording", "c", .has_completion = true, .has_stream_edges = true};

static rh_status garbled(void) {
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "the record of the program's calls is garbled; it may have overwritten memory");
}

static rh_status check_device(const reader *r, uint32_t device) {
  return device < r->device_count
             ? RH_OK
             : RH_FAIL(RH_INVALID_ARGUMENT,
                       "the program changed REHEARSE_DEVICES; set the count with --devices");
}

static rh_status intern_text(reader *r, const char *text, const char **interned) {
  const char **kept;
  RH_TRY(RH_ENSURE(&r->texts, r->arena, rh_key_of_text(text), kept));
  if (!*kept)
    RH_TRY(rh_arena_copy_string(r->arena, text, kept));
  *interned = *kept;
  return RH_OK;
}

// Devices that allocate in the same order get the same names.
static rh_status read_range(reader *r, uint32_t device, const rh_recorded_range *recorded,
                            rh_byte_range *range) {
  *range = (rh_byte_range){NULL, recorded->offset, recorded->bytes};
  if ((recorded->offset | recorded->bytes) >> LARGEST_OFFSET_BITS)
    return garbled();
  if (recorded->memory == RH_MEMORY_NONE)
    return RH_OK;
  const rh_short_string name =
      recorded->memory == RH_MEMORY_PAGEABLE ? rh_format("host")
      : recorded->memory == RH_MEMORY_PINNED ? rh_format("host%u", recorded->allocation)
      : recorded->device == device           ? rh_format("m%u", recorded->allocation)
                                   : rh_format("d%u_m%u", recorded->device, recorded->allocation);
  return intern_text(r, name.text, &range->allocation);
}

static rh_status read_operands(reader *r, const rh_recorded_event *e, const char *name,
                               const rh_call_operands **interned) {
  rh_call_operands o = {.event = e->cuda_event,
                        .awaited_stream = e->awaited_stream,
                        .awaited_rank = e->awaited_device,
                        .is_in_graph = e->flags & RH_IN_GRAPH};
  if (*name)
    RH_TRY(intern_text(r, name, &o.name));
  RH_TRY(read_range(r, e->device, &e->in, &o.in));
  RH_TRY(read_range(r, e->device, &e->out, &o.out));
  const uint64_t fields[] = {(uintptr_t)o.name,
                             (uintptr_t)o.in.allocation,
                             o.in.offset,
                             o.in.bytes,
                             (uintptr_t)o.out.allocation,
                             o.out.offset,
                             o.out.bytes,
                             o.event,
                             o.awaited_stream,
                             o.awaited_rank,
                             o.is_in_graph};
  rh_call_operands *kept;
  RH_TRY(RH_ENSURE(&r->operands, r->arena, rh_key_of_bytes(fields, sizeof fields, 0), kept));
  *kept = o;
  *interned = kept;
  return RH_OK;
}

static bool is_valid(const rh_trace *trace, const rh_recorded_event *e) {
  if (e->kind >= RH_THUNK_KIND_COUNT || e->type >= RH_TYPE_COUNT || e->op >= RH_REDUCTION_COUNT)
    return false;
  if (e->clique == RH_RECORDED_NONE)
    return !rh_communicates((rh_thunk_kind)e->kind);
  return e->clique < trace->groups.count && e->peer < trace->groups.items[e->clique]->members.count;
}

static rh_status read_event(reader *r, const rh_recorded_event *e, const char *name) {
  rh_trace *trace = &r->process.trace;
  RH_TRY(check_device(r, e->device));
  if (!is_valid(trace, e))
    return garbled();
  rh_call_signature signature = {(rh_thunk_kind)e->kind, RH_CALL_PLAIN, (rh_type)e->type,
                                 (rh_reduction)e->op, .root = e->peer};
  signature.count = RH_MAX_OF(e->in.bytes, e->out.bytes) / rh_type_size(signature.type);
  RH_TRY(read_operands(r, e, name, &signature.operands));
  rh_trace_rank *rank = &trace->ranks[e->device];
  const uint32_t index = (uint32_t)rank->events.count;
  rh_trace_event event = {.group =
                              e->clique == RH_RECORDED_NONE ? NULL : trace->groups.items[e->clique],
                          .rank = e->device,
                          .stream = e->stream,
                          .launch = index};
  if (e->flags & RH_JOINS_GROUP && index) {
    event.launch = rank->events.items[index - 1].launch;
    event.is_batched = rank->events.items[index - 1].is_batched = true;
  }
  RH_TRY(rh_trace_intern(trace, &signature, &event.signature));
  RH_TRY(RH_PUSH(r->arena, rank->events, event));
  r->process.unfinished_calls += rh_communicates(signature.kind);
  return RH_PUSH(r->arena, r->process.events, (rh_event_position){e->device, index});
}

static rh_status read_clique(reader *r, const rh_device_set *devices) {
  rh_trace *trace = &r->process.trace;
  rh_trace_group *group;
  RH_TRY(RH_NEW(r->arena, group, 1));
  RH_TRY(intern_text(r, rh_format("c%zu", trace->groups.count).text, &group->name));
  for (size_t i = 0; i < devices->count; i++)
    RH_TRY(RH_PUSH(r->arena, group->members, (rh_trace_member){(uint32_t)devices->items[i].value}));
  return RH_PUSH(r->arena, trace->groups, group);
}

static rh_status read_op(reader *r, const rh_recorded_op *op) {
  if (op->event >= r->process.events.count ||
      RH_MIN_OF(RH_MIN_OF(op->enqueued, op->started), RH_MIN_OF(op->arrived, op->finished)) <
          RH_NEVER)
    return garbled();
  rh_trace_event *event = rh_recording_event(&r->process, op->event);
  if (op->finished != RH_NEVER && !rh_event_is_finished(event)) {
    r->process.unfinished_calls -= rh_communicates(event->signature->kind);
    rh_event_advance(event, RH_EVENT_FINISHED);
    rh_event_timing *timing;
    RH_TRY(RH_NEW(r->arena, timing, 1));
    *timing = (rh_event_timing){op->enqueued, op->enqueued, op->started, .finished = op->finished};
    event->timing = timing;
  }
  return RH_PUSH(r->arena, r->process.ops, *op);
}

static bool is_access(const rh_recording *process, const rh_recorded_access *access) {
  if (access->event >= process->events.count || access->high >> LARGEST_OFFSET_BITS)
    return false;
  const rh_call_operands *o = rh_recording_event(process, access->event)->signature->operands;
  return access->low < access->high && (access->writes ? o->out : o->in).allocation;
}

static rh_status read_finding(reader *r, rh_whole_entry whole) {
  const rh_entry *entry = &whole.entry;
  if (r->process.findings.count == MOST_WAIT_GROUPS || entry->device_count == 0 ||
      (entry->kind == RH_ENTRY_FINDING &&
       (entry->finding.kind >= RH_FINDING_KIND_COUNT || entry->finding.culprit_count == 0 ||
        entry->finding.culprit_count >= entry->device_count)))
    return garbled();
  for (size_t i = 0; i < RH_LENGTH(whole.texts); i++)
    RH_TRY(intern_text(r, whole.texts[i], &whole.texts[i]));
  return RH_PUSH(r->arena, r->process.findings, whole);
}

static rh_status take_entry(reader *r, const rh_whole_entry *whole) {
  const rh_entry *entry = &whole->entry;
  rh_recording *process = &r->process;
  switch (entry->kind) {
  case RH_ENTRY_ASSUMPTION:
    process->false_assumptions |= entry->value < RH_ASSUMPTION_COUNT ? 1U << entry->value : 0;
    return RH_OK;
  case RH_ENTRY_CLIQUE:
    return read_clique(r, &whole->devices);
  case RH_ENTRY_EVENT:
    return read_event(r, &entry->event, whole->texts[0]);
  case RH_ENTRY_OP:
    return read_op(r, &entry->op);
  case RH_ENTRY_RACE:
    return is_access(process, &entry->race.earlier) && is_access(process, &entry->race.later)
               ? RH_PUSH(r->arena, process->races, entry->race)
               : garbled();
  case RH_ENTRY_FINDING:
  case RH_ENTRY_WAIT_GROUP:
    return read_finding(r, *whole);
  case RH_ENTRY_NOTE:
    rh_append(&r->notes, "\n  %s", whole->texts[0]);
    return RH_OK;
  case RH_ENTRY_MISUSE:
    return r->misuse ? RH_OK : intern_text(r, whole->texts[0], &r->misuse);
  case RH_ENTRY_END:
    if (entry->value == RH_OUTCOME_COMPLETED || entry->value >= RH_OUTCOME_COUNT)
      return garbled();
    process->outcome = (rh_outcome)entry->value;
    return intern_text(r, whole->texts[0], &r->cause);
  case RH_ENTRY_EXIT:
    process->has_exited = true;
    process->exit_status = entry->value;
    return RH_OK;
  default:
    return garbled();
  }
}

typedef RH_VECTOR(char) text_buffer;

// A process that is killed can leave a last entry that is cut short, which counts as the end.
static rh_status read_entry(reader *r, FILE *file, text_buffer *text, rh_whole_entry *whole,
                            bool *is_end) {
  rh_entry *entry = &whole->entry;
  *whole = (rh_whole_entry){.texts = {"", "", ""}};
  *is_end = true;
  if (fread(entry, sizeof *entry, 1, file) != 1)
    return RH_OK;
  if (entry->text_size > LONGEST_TEXT)
    return garbled();
  for (rh_device_id device; whole->devices.count < entry->device_count;) {
    if (fread(&device, sizeof device, 1, file) != 1)
      return RH_OK;
    RH_TRY(check_device(r, (uint32_t)device.value));
    RH_TRY(RH_PUSH(r->arena, whole->devices, device));
  }
  while (text->count <= entry->text_size)
    RH_TRY(RH_PUSH(r->arena, *text, '\0'));
  if (fread(text->items, 1, entry->text_size, file) != entry->text_size)
    return RH_OK;
  text->items[entry->text_size] = '\0';
  for (size_t i = 0, at = 0; i < RH_LENGTH(whole->texts) && at < entry->text_size; i++) {
    whole->texts[i] = text->items + at;
    at += strlen(whole->texts[i]) + 1;
  }
  *is_end = false;
  return RH_OK;
}

static rh_status begin_process(reader *r) {
  r->process = (rh_recording){{r->arena, &source, .rank_count = r->device_count}};
  r->notes = (rh_string_builder){.arena = r->arena};
  r->cause = "";
  r->misuse = NULL;
  return RH_NEW(r->arena, r->process.trace.ranks, r->device_count);
}

static bool has_failed(const rh_recording *process) {
  return process->outcome != RH_OUTCOME_COMPLETED || process->races.count ||
         process->unfinished_calls || (process->exit_status && process->trace.groups.count);
}

// Keeps the process as `chosen`, unless an earlier one says more.
static rh_status end_process(reader *r, rh_recording *chosen) {
  rh_recording *process = &r->process;
  const char *notes;
  rh_string_builder message = {.arena = r->arena};
  RH_TRY(rh_string_finish(&r->notes, &notes));
  rh_append(&message, "%s%s", r->cause, notes);
  if (r->misuse)
    rh_append(&message, "%s%s", *r->cause ? "\n  before that: " : "", r->misuse);
  if (r->misuse && process->outcome == RH_OUTCOME_COMPLETED)
    process->outcome = RH_OUTCOME_ERROR;
  RH_TRY(rh_string_finish(&message, &process->message));
  RH_TRY(rh_drop_ordered_races(process));
  if (has_failed(process) || process->trace.groups.count || !chosen->trace.groups.count)
    *chosen = *process;
  return RH_OK;
}

rh_status rh_recording_read(rh_arena *arena, FILE *file, uint32_t device_count,
                            rh_recording *recording) {
  reader r = {arena, .device_count = device_count};
  text_buffer text = {0};
  bool has_started = false;
  bool has_unknown_exit = false;
  *recording = (rh_recording){0};
  RH_TRY(begin_process(&r));
  for (bool is_end = false; !is_end && !has_failed(recording);) {
    rh_whole_entry whole;
    RH_TRY(read_entry(&r, file, &text, &whole, &is_end));
    if (ferror(file))
      return RH_FAIL(RH_UNAVAILABLE, "cannot read the program's calls: %s", strerror(errno));
    has_started |= !is_end;
    if (!is_end && whole.entry.kind != RH_ENTRY_START)
      RH_TRY(take_entry(&r, &whole));
    // What follows an ending is only its consequence.
    if (is_end || whole.entry.kind == RH_ENTRY_START || whole.entry.kind == RH_ENTRY_END) {
      has_unknown_exit |= !is_end && r.process.trace.groups.count && !r.process.has_exited;
      RH_TRY(end_process(&r, recording));
      RH_TRY(begin_process(&r));
    }
  }
  recording->has_started = has_started;
  recording->has_unknown_exit = has_unknown_exit && !has_failed(recording);
  return RH_OK;
}
