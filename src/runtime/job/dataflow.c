#include "runtime/job/dataflow.h"

#include "base/element.h"
#include "runtime/job/thunk.h"

// These stand for a count in the key of a channel: one that is not constant, and every count.
#define VARYING UINT64_MAX
#define ANY (UINT64_MAX - 1)

// A buffer, or a channel between calls that could be matched with one another.
typedef struct node {
  bool affects_control_flow;
  bool is_observed;
  bool feeds_terms;
  bool may_be_undefined;
  uint32_t terms;
  RH_VECTOR(struct node *) sources;
  RH_VECTOR(struct node *) targets;
} node;

typedef struct flow {
  rh_arena *arena;
  node *buffers;
  rh_map channels;
} flow;

static rh_status connect(flow *f, node *source, node *target) {
  RH_TRY(RH_PUSH(f->arena, source->targets, target));
  return RH_PUSH(f->arena, target->sources, source);
}

static rh_status find_channel(flow *f, const rh_thunk *thunk, rh_type type, uint64_t count,
                              node **channel) {
  const rh_thunk_kind kind = rh_kind_to_match(thunk->info.kind);
  return RH_ENSURE(&f->channels, f->arena, ((rh_key){(uint64_t)kind * RH_TYPE_COUNT + type, count}),
                   *channel);
}

// Another device may meet this call with another thunk, if the kind, type and count agree. An input
// feeds the channel of its count and that of ANY. An output draws on that of its count and on
// VARYING, or, if its own count varies, on ANY.
static rh_status connect_call(flow *f, const rh_thunk *thunk) {
  const rh_thunk_kind kind = thunk->info.kind;
  const rh_slice *sized =
      kind == RH_THUNK_RECV || kind == RH_THUNK_BROADCAST ? thunk->out : thunk->in;
  uint64_t count;
  if (kind == RH_THUNK_RAGGED_ALL_TO_ALL || !rh_slice_fixed_count(sized, &count))
    count = VARYING;
  const uint64_t fed[] = {count, ANY};
  const uint64_t drawn[] = {count, count == VARYING ? ANY : VARYING};
  for (size_t i = 0; i < RH_LENGTH(fed); i++) {
    node *channel;
    RH_TRY(find_channel(f, thunk, sized->buffer->type, fed[i], &channel));
    if (thunk->in)
      RH_TRY(connect(f, &f->buffers[thunk->in->buffer->index], channel));
    RH_TRY(find_channel(f, thunk, sized->buffer->type, drawn[i], &channel));
    if (thunk->out)
      RH_TRY(connect(f, channel, &f->buffers[thunk->out->buffer->index]));
  }
  return RH_OK;
}

static rh_status add_thunk(flow *f, const rh_job *job, const rh_thunk *thunk) {
  const rh_thunk_kind kind = thunk->info.kind;
  if (kind == RH_THUNK_WHILE || kind == RH_THUNK_CONDITIONAL)
    f->buffers[thunk->in->buffer->index].affects_control_flow = true;
  for (size_t i = 0; kind == RH_THUNK_RAGGED_ALL_TO_ALL && i < RH_RAGGED_REGION_COUNT; i++)
    f->buffers[thunk->slices.items[i].buffer->index].affects_control_flow = true;
  if (thunk->class->reduces && thunk->op != RH_MIN && thunk->op != RH_MAX) {
    // Combines are how a reduction over all devices is written out by hand.
    const uint32_t terms =
        thunk->clique_def ? thunk->clique_def->groups->largest : job->assignment.devices->count;
    node *out = &f->buffers[thunk->out->buffer->index];
    out->terms = RH_MAX_OF(out->terms, terms);
  }
  if (thunk->class->communicates)
    return connect_call(f, thunk);
  if (thunk->in && thunk->out)
    return connect(f, &f->buffers[thunk->in->buffer->index],
                   &f->buffers[thunk->out->buffer->index]);
  return RH_OK;
}

// `affects_control_flow`, `is_observed` and `feeds_terms` spread back to sources, and the rest on
// to targets, until nothing changes.
static rh_status propagate(flow *f, size_t buffer_count) {
  RH_VECTOR(node *) worklist = {0};
  for (size_t i = 0; i < buffer_count; i++)
    RH_TRY(RH_PUSH(f->arena, worklist, &f->buffers[i]));
  while (worklist.count) {
    node *from = worklist.items[--worklist.count];
    from->feeds_terms |= from->terms > 0;
    for (size_t i = 0; i < from->sources.count; i++) {
      node *source = from->sources.items[i];
      if (from->affects_control_flow > source->affects_control_flow ||
          from->is_observed > source->is_observed || from->feeds_terms > source->feeds_terms) {
        source->feeds_terms |= from->feeds_terms;
        source->affects_control_flow |= from->affects_control_flow;
        source->is_observed |= from->is_observed;
        RH_TRY(RH_PUSH(f->arena, worklist, source));
      }
    }
    for (size_t i = 0; i < from->targets.count; i++) {
      node *target = from->targets.items[i];
      if (from->terms > target->terms || from->may_be_undefined > target->may_be_undefined) {
        target->terms = RH_MAX_OF(target->terms, from->terms);
        target->may_be_undefined |= from->may_be_undefined;
        RH_TRY(RH_PUSH(f->arena, worklist, target));
      }
    }
  }
  return RH_OK;
}

rh_status rh_dataflow_analyze(rh_job *job, rh_arena *scratch) {
  flow f = {.arena = scratch};
  RH_TRY(RH_NEW(scratch, f.buffers, job->buffers.count));
  for (size_t i = 0; i < job->thunks.count; i++)
    RH_TRY(add_thunk(&f, job, job->thunks.items[i]));
  // An abort leaves the outputs of pending calls undefined.
  bool aborts = false;
  for (size_t i = 0; i < job->programs.count; i++)
    aborts |= job->programs.items[i]->aborts;
  for (size_t i = 0; i < job->buffers.count; i++) {
    f.buffers[i].is_observed = f.buffers[i].affects_control_flow;
    f.buffers[i].may_be_undefined = aborts || !job->buffers.items[i]->init;
  }
  for (size_t i = 0; i < job->expected.buffers.count; i++)
    f.buffers[job->expected.buffers.items[i].slice.use.buffer].is_observed = true;
  RH_TRY(propagate(&f, job->buffers.count));
  for (size_t i = 0; i < job->buffers.count; i++) {
    rh_buffer *buffer = job->buffers.items[i];
    buffer->affects_control_flow = f.buffers[i].affects_control_flow;
    buffer->is_observed = f.buffers[i].is_observed;
    buffer->is_tracked = f.buffers[i].is_observed && f.buffers[i].may_be_undefined;
    buffer->terms = f.buffers[i].terms;
    buffer->feeds_rounding = f.buffers[i].feeds_terms && rh_type_precision(buffer->type);
    job->may_round |= buffer->feeds_rounding;
  }
  return RH_OK;
}
