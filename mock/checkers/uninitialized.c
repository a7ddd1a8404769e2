#include "mock/checkers/uninitialized.h"

#include "mock/engine/permute_routes.h"

// An undefined range is labelled with its origin: a device, and as its mark the buffer that had no
// `init`. After an abort the mark is this one, and the label has the aborted thunk.
#define ABORTED UINT64_MAX

// Outputs may be inputs too, so all that an exchange changes is worked out before any of it is
// done.
typedef struct rh_undefined_edit {
  rh_interval_map *map;
  rh_map_interval interval;
  bool is_undefined;
} edit;

static rh_map_interval initial_range(const rh_device *device, const rh_buffer *buffer) {
  return (rh_map_interval){0, buffer->init ? 0 : UINT64_MAX, buffer->index, .device = device->id};
}

static rh_status on_operand_bound(rh_observer *self, const rh_call *call, const rh_region *region,
                                  rh_operand *operand) {
  rh_uninitialized *checker = (rh_uninitialized *)self;
  const rh_device *device = call->stream->base.host->device;
  const rh_key key = rh_key_of(device, region->use.buffer);
  if (!region->count || !call->op.site.thunk->is_tracked)
    return RH_OK;
  const rh_buffer *buffer = checker->job->buffers.items[region->use.buffer];
  if (!buffer->is_tracked || (operand->undefined = rh_map_get(&checker->buffers, key)))
    return RH_OK;
  RH_TRY(RH_ENSURE(&checker->buffers, checker->arena, key, operand->undefined));
  return rh_interval_map_assign(operand->undefined, checker->arena, initial_range(device, buffer));
}

// A spare copy keeps its map's storage, behind the link of its pool.
typedef struct private_copy {
  void *pool_link;
  rh_interval_map map;
} private_copy;

static rh_status on_operand_copied(rh_observer *self, rh_operand *copy) {
  rh_uninitialized *checker = (rh_uninitialized *)self;
  const rh_interval_map *source = copy->undefined;
  if (!source)
    return RH_OK;
  private_copy *own = rh_pool_reuse(&checker->copies, checker->arena, sizeof *own);
  RH_TRY(rh_allocated(own));
  own->map.count = 0;
  copy->undefined = &own->map;
  for (size_t i = rh_interval_map_find(source, copy->offset);
       i < source->count && source->items[i].low < copy->offset + copy->count; i++)
    RH_TRY(RH_PUSH(checker->arena, own->map, source->items[i]));
  return RH_OK;
}

static rh_status on_copy_released(rh_observer *self, rh_operand *copy) {
  if (copy->undefined)
    rh_pool_give(&((rh_uninitialized *)self)->copies,
                 RH_CONTAINER(copy->undefined, private_copy, map));
  return RH_OK;
}

// Copies the undefined ranges of `count` elements from `source` at `from` to `target` at `to`.
static rh_status copy_undefined(rh_uninitialized *checker, const rh_operand *source, uint64_t from,
                                const rh_operand *target, uint64_t to, uint64_t count) {
  const uint64_t low = source->offset + from;
  const uint64_t shift = target->offset + to - low;
  if (!source->undefined || !target->undefined || count == 0)
    return RH_OK;
  for (size_t i = rh_interval_map_find(source->undefined, low);
       i < source->undefined->count && source->undefined->items[i].low < low + count; i++) {
    rh_map_interval range = source->undefined->items[i];
    range.low = RH_MAX_OF(range.low, low) + shift;
    range.high = RH_MIN_OF(range.high, low + count) + shift;
    RH_TRY(RH_PUSH(checker->arena, checker->edits, (edit){target->undefined, range, true}));
  }
  return RH_OK;
}

static rh_status define(rh_uninitialized *checker, const rh_operand *target, uint64_t to,
                        uint64_t count) {
  const rh_map_interval written = {target->offset + to, target->offset + to + count};
  return target->undefined && target->undefined->count
             ? RH_PUSH(checker->arena, checker->edits, (edit){target->undefined, written, false})
             : RH_OK;
}

static rh_status move(rh_uninitialized *checker, const rh_operand *source, uint64_t from,
                      const rh_operand *target, uint64_t to, uint64_t count) {
  RH_TRY(define(checker, target, to, count));
  return copy_undefined(checker, source, from, target, to, count);
}

static rh_status apply(rh_uninitialized *checker) {
  for (size_t i = 0; i < checker->edits.count; i++) {
    const edit *e = &checker->edits.items[i];
    RH_TRY(e->is_undefined
               ? rh_interval_map_assign(e->map, checker->arena, e->interval)
               : rh_interval_map_erase(e->map, checker->arena, e->interval.low, e->interval.high));
  }
  checker->edits.count = 0;
  return RH_OK;
}

static rh_status on_kernel_ended(rh_observer *self, const rh_call *call) {
  rh_uninitialized *checker = (rh_uninitialized *)self;
  const rh_operands *o = call->operands;
  if (call->signature.kind != RH_THUNK_COMBINE)
    RH_TRY(define(checker, &o->out, 0, o->out.count));
  RH_TRY(copy_undefined(checker, &o->in, 0, &o->out, 0, o->out.count));
  return apply(checker);
}

static const rh_operand *in_of(const rh_match *match, uint32_t rank) {
  return &match->calls[rank]->operands->in;
}

static const rh_operand *out_of(const rh_match *match, uint32_t rank) {
  return &match->calls[rank]->operands->out;
}

static bool has_undefined(const rh_operand *operand) {
  const size_t at =
      operand->undefined ? rh_interval_map_find(operand->undefined, operand->offset) : 0;
  return operand->undefined && at < operand->undefined->count &&
         operand->undefined->items[at].low < operand->offset + operand->count;
}

// Every rank's output is all or part of one result, so that is worked out once.
static rh_status exchange_through_result(rh_uninitialized *checker, const rh_match *match) {
  const rh_thunk_kind kind = match->signature.kind;
  const uint64_t count = match->signature.count;
  const rh_operand result = {.undefined = &checker->result};
  result.undefined->count = 0;
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(copy_undefined(checker, in_of(match, rank), 0, &result,
                          kind == RH_THUNK_ALL_GATHER ? rank * count : 0,
                          in_of(match, rank)->count));
  // With one origin for all, the blocks of a gather merge into one range.
  for (size_t i = 1; kind == RH_THUNK_ALL_GATHER && i < checker->edits.count; i++) {
    rh_map_interval *range = &checker->edits.items[i].interval;
    const rh_map_interval before = checker->edits.items[i - 1].interval;
    if (range->low == before.high)
      *range = (rh_map_interval){range->low, range->high, before.mark, before.thunk, before.device};
  }
  RH_TRY(apply(checker));
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(move(checker, &result, kind == RH_THUNK_REDUCE_SCATTER ? rank * count : 0,
                out_of(match, rank), 0, out_of(match, rank)->count));
  return RH_OK;
}

static rh_status exchange_blocks(rh_uninitialized *checker, const rh_match *match) {
  const uint64_t count = match->signature.count;
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(define(checker, out_of(match, rank), 0, out_of(match, rank)->count));
  for (uint32_t source = 0; source < match->size; source++)
    for (uint32_t target = 0;
         target < match->size && (target || has_undefined(in_of(match, source))); target++)
      RH_TRY(copy_undefined(checker, in_of(match, source), target * count, out_of(match, target),
                            source * count, count));
  return RH_OK;
}

// Where undefined elements would go depends on ranks, which a class of devices does not share.
static rh_status exchange_among_classes(rh_uninitialized *checker, const rh_match *match) {
  for (uint32_t i = 0; i < match->size; i++) {
    if (has_undefined(in_of(match, i)))
      return RH_FAIL(RH_UNIMPLEMENTED, "a fold cannot follow undefined elements from rank to rank");
    RH_TRY(define(checker, out_of(match, i), 0, out_of(match, i)->count));
  }
  return RH_OK;
}

static rh_status exchange_routed(rh_uninitialized *checker, const rh_match *match) {
  const bool is_ragged = match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL;
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_call *source = is_ragged ? NULL : match->calls[rank]->source;
    if (!is_ragged)
      RH_TRY(move(checker, source ? &source->operands->in : &rh_no_operands.in, 0,
                  out_of(match, rank), 0, match->signature.count));
    for (uint64_t entry = 0; is_ragged && entry < match->size * match->signature.count; entry++) {
      const rh_ragged_entry piece = rh_ragged_entry_of(match, rank, entry);
      RH_TRY(move(checker, in_of(match, rank), (uint64_t)piece.from, out_of(match, piece.target),
                  (uint64_t)piece.to, (uint64_t)piece.count));
    }
  }
  return RH_OK;
}

static rh_status on_transfer_ended(rh_observer *self, const rh_match *match) {
  rh_uninitialized *checker = (rh_uninitialized *)self;
  const rh_thunk_kind kind = match->signature.kind;
  bool is_followed = false;
  for (uint32_t rank = 0; rank < match->size; rank++)
    is_followed |= out_of(match, rank)->undefined != NULL;
  if (!is_followed)
    return RH_OK;
  if (kind == RH_THUNK_SEND)
    RH_TRY(move(checker, in_of(match, 0), 0, out_of(match, 1), 0, match->signature.count));
  else if (match->clique->folded && (kind == RH_THUNK_ALL_TO_ALL || kind == RH_THUNK_ALL_GATHER ||
                                     kind == RH_THUNK_REDUCE_SCATTER))
    RH_TRY(exchange_among_classes(checker, match));
  else if (kind == RH_THUNK_ALL_TO_ALL)
    RH_TRY(exchange_blocks(checker, match));
  else if (rh_is_routed(kind))
    RH_TRY(exchange_routed(checker, match));
  else
    RH_TRY(exchange_through_result(checker, match));
  return apply(checker);
}

static rh_status on_call_abandoned(rh_observer *self, const rh_call *call) {
  const rh_operand *out = &call->operands->out;
  const rh_map_interval range = {out->offset, out->offset + out->count, ABORTED,
                                 call->op.site.thunk->info.index, call->op.device};
  return out->undefined
             ? rh_interval_map_assign(out->undefined, ((rh_uninitialized *)self)->arena, range)
             : RH_OK;
}

void rh_uninitialized_attach(rh_uninitialized *checker, rh_engine *engine, const rh_job *job) {
  static const rh_observer_hooks hooks = {.operand_bound = on_operand_bound,
                                          .operand_copied = on_operand_copied,
                                          .copy_released = on_copy_released,
                                          .kernel_ended = on_kernel_ended,
                                          .transfer_ended = on_transfer_ended,
                                          .call_abandoned = on_call_abandoned};
  *checker = (rh_uninitialized){.job = job, .arena = &engine->state.arena};
  for (size_t i = 0; i < job->buffers.count && !checker->observer.hooks; i++)
    if (job->buffers.items[i]->is_tracked)
      rh_engine_observe(engine, &checker->observer, &hooks);
}

void rh_uninitialized_define(rh_uninitialized *checker, const rh_device *device, uint32_t buffer) {
  rh_interval_map *undefined = rh_map_get(&checker->buffers, rh_key_of(device, buffer));
  if (undefined)
    undefined->count = 0;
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

static rh_undefined_origin origin_of(const rh_job *job, const rh_device *device, uint32_t buffer,
                                     rh_map_interval range) {
  if (range.mark == ABORTED)
    return (rh_undefined_origin){RH_LEFT_BY_ABORT, range.device,
                                 .thunk = job->thunks.items[range.thunk]};
  const bool is_own = range.mark == buffer && range.device.value == device->id.value;
  const rh_thunk *compute = find_declaring_compute(job, range.mark);
  const rh_undefined_kind kind = is_own ? RH_NEVER_WRITTEN : RH_COPIED_UNWRITTEN;
  return (rh_undefined_origin){compute ? RH_ONLY_DECLARED : kind, range.device,
                               job->buffers.items[range.mark]->name, compute};
}

void rh_uninitialized_find(const rh_uninitialized *checker, const rh_device *device,
                           rh_region *region, rh_undefined_origin *origin) {
  const rh_buffer *buffer = checker->job ? checker->job->buffers.items[region->use.buffer] : NULL;
  const rh_interval_map *undefined =
      rh_map_get(&checker->buffers, rh_key_of(device, region->use.buffer));
  const size_t at = undefined ? rh_interval_map_find(undefined, region->offset) : 0;
  rh_map_interval range = {0};
  if (buffer && buffer->is_tracked && (!undefined || at < undefined->count))
    range = undefined ? undefined->items[at] : initial_range(device, buffer);
  const uint64_t high = RH_MIN_OF(range.high, region->offset + region->count);
  region->offset = RH_MAX_OF(range.low, region->offset);
  region->count = high > region->offset ? high - region->offset : 0;
  if (buffer && region->count)
    *origin = origin_of(checker->job, device, buffer->index, range);
}
