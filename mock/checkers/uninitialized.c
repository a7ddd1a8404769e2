#include "mock/checkers/uninitialized.h"

#include "mock/engine/permute_routes.h"
#include "runtime/job/site.h"
#include "runtime/thunks/classes.h"

// A hole's label says where it came from: a device, and a buffer that had no `init` as its mark, or
// this mark and the thunk that was aborted.
#define ABORTED UINT64_MAX

// Outputs may be inputs too, so all that an exchange changes is worked out before any of it is
// done.
typedef struct rh_hole_edit {
  rh_interval_map *spans;
  rh_map_interval extent;
  bool is_hole;
} edit;

static rh_map_interval first_hole(const rh_device *device, const rh_buffer *buffer) {
  return (rh_map_interval){0, buffer->init ? 0 : UINT64_MAX, buffer->index, .device = device->id};
}

rh_status rh_uninitialized_of(rh_device *device, const rh_region *region, rh_interval_map **holes) {
  rh_engine_state *state = &((rh_engine *)device->backend)->state;
  const rh_job *job = state->setup.job;
  rh_interval_map ***all = &((rh_virtual_device *)device)->holes;
  *holes = NULL;
  if (!region->count || !state->follows_holes ||
      !job->buffers.items[region->use.buffer]->is_tracked)
    return RH_OK;
  if (!*all)
    RH_TRY(RH_NEW(&state->arena, *all, job->buffers.count));
  *holes = (*all)[region->use.buffer];
  if (*holes)
    return RH_OK;
  RH_TRY(RH_NEW(&state->arena, *holes, 1));
  (*all)[region->use.buffer] = *holes;
  return rh_interval_map_assign(*holes, &state->arena,
                                first_hole(device, job->buffers.items[region->use.buffer]));
}

// The holes of `count` elements of `source`, from its element `from`, go to `target` at `to`.
static rh_status add_holes(rh_engine_state *state, const rh_operand *source, uint64_t from,
                           const rh_operand *target, uint64_t to, uint64_t count) {
  const uint64_t low = source->offset + from;
  const uint64_t shift = target->offset + to - low;
  if (!source->holes || !target->holes || count == 0)
    return RH_OK;
  for (size_t i = rh_interval_map_find(source->holes, low);
       i < source->holes->count && source->holes->items[i].low < low + count; i++) {
    rh_map_interval hole = source->holes->items[i];
    hole.low = RH_MAX_OF(hole.low, low) + shift;
    hole.high = RH_MIN_OF(hole.high, low + count) + shift;
    RH_TRY(RH_PUSH(&state->arena, state->hole_edits, (edit){target->holes, hole, true}));
  }
  return RH_OK;
}

static rh_status define(rh_engine_state *state, const rh_operand *target, uint64_t to,
                        uint64_t count) {
  const rh_map_interval written = {target->offset + to, target->offset + to + count};
  return target->holes && target->holes->count
             ? RH_PUSH(&state->arena, state->hole_edits, (edit){target->holes, written, false})
             : RH_OK;
}

static rh_status move(rh_engine_state *state, const rh_operand *source, uint64_t from,
                      const rh_operand *target, uint64_t to, uint64_t count) {
  RH_TRY(define(state, target, to, count));
  return add_holes(state, source, from, target, to, count);
}

static rh_status apply(rh_engine_state *state) {
  for (size_t i = 0; i < state->hole_edits.count; i++) {
    const edit *e = &state->hole_edits.items[i];
    RH_TRY(e->is_hole
               ? rh_interval_map_assign(e->spans, &state->arena, e->extent)
               : rh_interval_map_erase(e->spans, &state->arena, e->extent.low, e->extent.high));
  }
  state->hole_edits.count = 0;
  return RH_OK;
}

rh_status rh_uninitialized_run_kernel(rh_engine *engine, const rh_call *call) {
  rh_engine_state *state = &engine->state;
  const rh_operands *o = call->operands;
  if (call->signature.kind != RH_THUNK_COMBINE)
    RH_TRY(define(state, &o->out, 0, o->out.count));
  RH_TRY(add_holes(state, &o->in, 0, &o->out, 0, o->out.count));
  return apply(state);
}

static const rh_operand *in_of(const rh_match *match, uint32_t rank) {
  return &match->calls[rank]->operands->in;
}

static const rh_operand *out_of(const rh_match *match, uint32_t rank) {
  return &match->calls[rank]->operands->out;
}

static bool has_holes(const rh_operand *elements) {
  const size_t at = elements->holes ? rh_interval_map_find(elements->holes, elements->offset) : 0;
  return elements->holes && at < elements->holes->count &&
         elements->holes->items[at].low < elements->offset + elements->count;
}

// Every rank's output is all or part of one result, so that is worked out once.
static rh_status exchange_through_result(rh_engine_state *state, const rh_match *match) {
  const rh_thunk_kind kind = match->signature.kind;
  const uint64_t count = match->signature.count;
  const rh_operand result = {.holes = &state->holes_of_result};
  result.holes->count = 0;
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(add_holes(state, in_of(match, rank), 0, &result,
                     kind == RH_THUNK_ALL_GATHER ? rank * count : 0, in_of(match, rank)->count));
  // With one origin for all, the blocks of a gather become one hole.
  for (size_t i = 1; kind == RH_THUNK_ALL_GATHER && i < state->hole_edits.count; i++) {
    rh_map_interval *hole = &state->hole_edits.items[i].extent;
    const rh_map_interval before = state->hole_edits.items[i - 1].extent;
    if (hole->low == before.high)
      *hole = (rh_map_interval){hole->low, hole->high, before.mark, before.thunk, before.device};
  }
  RH_TRY(apply(state));
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(move(state, &result, kind == RH_THUNK_REDUCE_SCATTER ? rank * count : 0,
                out_of(match, rank), 0, out_of(match, rank)->count));
  return RH_OK;
}

static rh_status exchange_blocks(rh_engine_state *state, const rh_match *match) {
  const uint64_t count = match->signature.count;
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(define(state, out_of(match, rank), 0, out_of(match, rank)->count));
  for (uint32_t source = 0; source < match->size; source++)
    for (uint32_t target = 0; target < match->size && (target || has_holes(in_of(match, source)));
         target++)
      RH_TRY(add_holes(state, in_of(match, source), target * count, out_of(match, target),
                       source * count, count));
  return RH_OK;
}

static rh_status exchange_routed(rh_engine_state *state, const rh_match *match) {
  const bool is_ragged = match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL;
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_call *source = is_ragged ? NULL : match->calls[rank]->source;
    if (!is_ragged)
      RH_TRY(move(state, source ? &source->operands->in : &rh_no_operands.in, 0,
                  out_of(match, rank), 0, match->signature.count));
    for (uint64_t entry = 0; is_ragged && entry < match->size * match->signature.count; entry++) {
      const rh_ragged_entry piece = rh_ragged_entry_of(match, rank, entry);
      RH_TRY(move(state, in_of(match, rank), (uint64_t)piece.from, out_of(match, piece.target),
                  (uint64_t)piece.to, (uint64_t)piece.count));
    }
  }
  return RH_OK;
}

rh_status rh_uninitialized_exchange(rh_engine *engine, const rh_match *match) {
  rh_engine_state *state = &engine->state;
  const rh_thunk_kind kind = match->signature.kind;
  if (kind == RH_THUNK_SEND)
    RH_TRY(move(state, in_of(match, 0), 0, out_of(match, 1), 0, match->signature.count));
  else if (kind == RH_THUNK_ALL_TO_ALL)
    RH_TRY(exchange_blocks(state, match));
  else if (rh_is_routed(kind))
    RH_TRY(exchange_routed(state, match));
  else
    RH_TRY(exchange_through_result(state, match));
  return apply(state);
}

rh_status rh_uninitialized_abandon(rh_engine *engine, const rh_call *call) {
  const rh_operand *out = &call->operands->out;
  const rh_map_interval hole = {out->offset, out->offset + out->count, ABORTED,
                                call->op.site.thunk->info.index, call->op.device};
  return out->holes ? rh_interval_map_assign(out->holes, &engine->state.arena, hole) : RH_OK;
}

// A compute declares its outputs for the race detector, and gives them no values.
static const rh_thunk *find_declaring_compute(const rh_job *job, uint64_t buffer) {
  for (size_t t = 0; t < job->thunks.count; t++) {
    const rh_thunk *thunk = job->thunks.items[t];
    for (size_t s = 0; thunk->info.kind == RH_THUNK_COMPUTE && s < rh_thunk_use_count(thunk); s++)
      if (rh_thunk_use(thunk, s).buffer == buffer && rh_thunk_use(thunk, s).access != RH_READ)
        return thunk;
  }
  return NULL;
}

static rh_short_string origin_of(const rh_job *job, const rh_device *device,
                                 const rh_buffer *buffer, rh_map_interval hole) {
  if (hole.mark == ABORTED) {
    const rh_thunk *thunk = job->thunks.items[hole.thunk];
    return rh_format("it comes from %s (%s), which device %d aborted", rh_site_thunk(thunk).text,
                     rh_site_line(thunk).text, hole.device.value);
  }
  const rh_thunk *compute = find_declaring_compute(job, hole.mark);
  if (compute)
    return rh_format("%s on device %d has no 'init', and compute (%s) gives it no values",
                     rh_one_line(job->buffers.items[hole.mark]->name).text, hole.device.value,
                     rh_site_line(compute).text);
  if (hole.mark == buffer->index && hole.device.value == device->id.value)
    return rh_format("nothing wrote it, and %s has no 'init'", rh_one_line(buffer->name).text);
  return rh_format("it comes from %s on device %d, which nothing had written",
                   rh_one_line(job->buffers.items[hole.mark]->name).text, hole.device.value);
}

void rh_uninitialized_find(rh_device *device, rh_region *region, rh_short_string *why) {
  const rh_engine_state *state = &((rh_engine *)device->backend)->state;
  const rh_buffer *buffer = state->setup.job->buffers.items[region->use.buffer];
  rh_interval_map *const *all = ((rh_virtual_device *)device)->holes;
  const rh_interval_map *holes = all ? all[buffer->index] : NULL;
  const size_t at = holes ? rh_interval_map_find(holes, region->offset) : 0;
  rh_map_interval hole = {0};
  if (state->follows_holes && buffer->is_tracked && (!holes || at < holes->count))
    hole = holes ? holes->items[at] : first_hole(device, buffer);
  const uint64_t high = RH_MIN_OF(hole.high, region->offset + region->count);
  region->offset = RH_MAX_OF(hole.low, region->offset);
  region->count = high > region->offset ? high - region->offset : 0;
  if (region->count)
    *why = origin_of(state->setup.job, device, buffer, hole);
}
