#include "mock/payload/rounding_tracker.h"

#include <assert.h>

#include "base/element.h"
#include "mock/engine/permute_routes.h"
#include "runtime/context/context.h"
#include "runtime/job/fill.h"
#include "runtime/thunks/classes.h"

// Past this many, neighbours are joined, so that a write takes a bounded time.
enum {
  MOST_SPANS = 4096
};

// The position of the span that holds the element.
static size_t find(const rh_roundings *r, uint64_t element) {
  size_t low = 0;
  for (size_t high = r->spans.count; high - low > 1;) {
    const size_t middle = (low + high) / 2;
    *(r->spans.items[middle].low <= element ? &low : &high) = middle;
  }
  return low;
}

static uint64_t end_of(const rh_roundings *r, size_t position) {
  return position + 1 < r->spans.count ? r->spans.items[position + 1].low : r->end;
}

static bool is_same(const rh_rounding *a, const rh_rounding *b) {
  return a->above == b->above && a->below == b->below && a->quantum == b->quantum &&
         rh_bits_of_real(a->truth) == rh_bits_of_real(b->truth) && a->relative == b->relative &&
         a->absolute == b->absolute && a->terms == b->terms && a->is_nearest == b->is_nearest &&
         a->may_lose == b->may_lose;
}

static void halve(rh_roundings *r) {
  for (size_t i = 1; i < r->spans.count; i++)
    if (i % 2 == 0)
      r->spans.items[i / 2] = r->spans.items[i];
    else
      rh_rounding_join(&r->spans.items[i / 2].rounding, &r->spans.items[i].rounding);
  r->spans.count = (r->spans.count + 1) / 2;
}

static rh_status assign(rh_arena *arena, const rh_operand *elements, const rh_rounding *rounding) {
  rh_roundings *r = elements->roundings;
  if (!r || elements->count == 0 || rounding->terms == 0)
    return RH_OK;
  if (r->spans.count >= MOST_SPANS)
    halve(r);
  const uint64_t high = elements->offset + elements->count;
  const size_t first = find(r, elements->offset);
  const size_t last = find(r, high - 1);
  const size_t kept = first + (r->spans.items[first].low < elements->offset);
  rh_rounded_span added[2];
  size_t count = 0;
  if (kept == 0 || !is_same(&r->spans.items[kept - 1].rounding, rounding))
    added[count++] = (rh_rounded_span){elements->offset, *rounding};
  if (high < end_of(r, last) && !is_same(&r->spans.items[last].rounding, rounding))
    added[count++] = (rh_rounded_span){high, r->spans.items[last].rounding};
  const size_t after = r->spans.count - (last + 1);
  while (kept + count + after > r->spans.capacity)
    if (!rh_vector_grow(arena, &r->spans.items, &r->spans.capacity, sizeof *added))
      return RH_OUT_OF_MEMORY;
  if (kept + count != last + 1)
    memmove(r->spans.items + kept + count, r->spans.items + last + 1, after * sizeof *added);
  for (size_t i = 0; i < count; i++)
    r->spans.items[kept + i] = added[i];
  r->spans.count = kept + count + after;
  return RH_OK;
}

static rh_arena *arena_of(const rh_rounding_tracker *tracker) {
  return &tracker->engine->state.arena;
}

static bool follows(const rh_rounding_tracker *tracker, const rh_region *region) {
  return tracker->job && region->count &&
         (region->address || tracker->engine->state.keeps_all_operands) &&
         tracker->job->buffers.items[region->use.buffer]->feeds_rounding;
}

// Records that the buffer holds `count` elements of one rounding.
static rh_status reset(rh_rounding_tracker *tracker, rh_device *device, uint32_t buffer,
                       uint64_t count, rh_rounding rounding) {
  rh_roundings *r;
  RH_TRY(RH_ENSURE(&tracker->buffers, arena_of(tracker), rh_key_of(device, buffer), r));
  r->spans.count = 0;
  r->end = count;
  return RH_PUSH(arena_of(tracker), r->spans, (rh_rounded_span){0, rounding});
}

rh_status rh_roundings_write(rh_rounding_tracker *tracker, rh_device *device, const rh_fill *fill,
                             rh_type type, const rh_region *region) {
  const bool is_followed = follows(tracker, region);
  rh_rounding written;
  RH_TRY(rh_fill_write_on(tracker->engine->context->cpu, fill, type, region, region->address,
                          is_followed ? &written : NULL));
  return is_followed ? reset(tracker, device, region->use.buffer, region->count, written) : RH_OK;
}

// Starts to follow a buffer whose `init` was never written, since it has none or has no memory.
static rh_status begin(rh_rounding_tracker *tracker, rh_device *device, const rh_buffer *buffer) {
  const rh_job *job = tracker->job;
  int64_t variables[RH_VARIABLE_LOOPS];
  rh_region whole;
  rh_job_bind_device(job, (uint32_t)rh_device_list_find(job->assignment.devices, device->id),
                     variables);
  RH_TRY(rh_buffer_region(buffer, variables, &whole));
  if (buffer->init)
    return rh_roundings_write(tracker, device,
                              &(rh_fill){buffer->init, variables, RH_VARIABLE_LOOPS}, buffer->type,
                              &whole);
  rh_element undefined;
  memset(&undefined, RH_UNDEFINED_BYTE, sizeof undefined);
  rh_rounding rounding =
      rh_rounding_of_real(buffer->type, rh_element_load(buffer->type, &undefined, 0).real);
  rounding.truth = NAN;
  return reset(tracker, device, buffer->index, whole.count, rounding);
}

rh_status rh_roundings_of(rh_rounding_tracker *tracker, rh_device *device, const rh_region *region,
                          rh_roundings **roundings) {
  const rh_key key = rh_key_of(device, region->use.buffer);
  *roundings = NULL;
  if (!follows(tracker, region) || (*roundings = rh_map_get(&tracker->buffers, key)))
    return RH_OK;
  RH_TRY(begin(tracker, device, tracker->job->buffers.items[region->use.buffer]));
  *roundings = rh_map_get(&tracker->buffers, key);
  assert(*roundings);
  return RH_OK;
}

// One rounding that holds for all the elements.
static rh_rounding rounding_over(const rh_operand *elements) {
  const rh_roundings *r = elements->roundings;
  if (!r || elements->count == 0)
    return RH_NO_ROUNDING;
  size_t at = find(r, elements->offset);
  rh_rounding all = r->spans.items[at].rounding;
  while (++at < r->spans.count && r->spans.items[at].low < elements->offset + elements->count)
    rh_rounding_join(&all, &r->spans.items[at].rounding);
  return all;
}

typedef struct private_copy {
  rh_roundings roundings;
  rh_rounded_span only_span;
} private_copy;

rh_status rh_roundings_copy(rh_rounding_tracker *tracker, rh_operand *copy) {
  private_copy *own;
  if (!copy->roundings)
    return RH_OK;
  RH_TRY(RH_TAKE(&tracker->copies, arena_of(tracker), own));
  *own = (private_copy){{{&own->only_span, 1}, copy->roundings->end}, {0, rounding_over(copy)}};
  copy->roundings = &own->roundings;
  return RH_OK;
}

void rh_roundings_release(rh_rounding_tracker *tracker, rh_operand *copy) {
  if (copy->roundings)
    rh_pool_give(&tracker->copies, copy->roundings);
}

static rh_operand part_of(const rh_operand *elements, uint64_t first, uint64_t count) {
  return (rh_operand){
      .count = count, .offset = elements->offset + first, .roundings = elements->roundings};
}

// Returns the rounding of the element `at`, and lowers `*end` to where that rounding ends.
static const rh_rounding *read_at(const rh_operand *elements, uint64_t at, uint64_t *end) {
  static const rh_rounding none = {0};
  const rh_roundings *r = elements->roundings;
  if (!r)
    return &none;
  const size_t position = find(r, elements->offset + at);
  *end = RH_MIN_OF(*end, end_of(r, position) - elements->offset);
  return &r->spans.items[position].rounding;
}

// Outputs may be inputs too, so a result is put together before any of it is written.
static rh_status append(rh_rounding_tracker *tracker, uint64_t count, const rh_rounding *rounding) {
  rh_roundings *result = &tracker->result;
  result->end += count;
  return RH_PUSH(arena_of(tracker), result->spans,
                 (rh_rounded_span){result->end - count, *rounding});
}

static rh_status append_all(rh_rounding_tracker *tracker, const rh_operand *in) {
  for (uint64_t at = 0, end; at < in->count; at = end) {
    end = in->count;
    const rh_rounding *rounding = read_at(in, at, &end);
    RH_TRY(append(tracker, end - at, rounding));
  }
  return RH_OK;
}

// Writes the result to `out`, from the result's element `first` on.
static rh_status write_result(rh_rounding_tracker *tracker, uint64_t first, const rh_operand *out) {
  const rh_operand result = {.offset = first, .roundings = &tracker->result};
  for (uint64_t at = 0, end; out->roundings && at < out->count; at = end) {
    end = out->count;
    const rh_rounding *rounding = read_at(&result, at, &end);
    const rh_operand part = part_of(out, at, end - at);
    RH_TRY(assign(arena_of(tracker), &part, rounding));
  }
  return RH_OK;
}

// A loop of combines can add up more terms than there are devices.
static rh_status combine(rh_rounding_tracker *tracker, const rh_call *call) {
  const rh_operands *o = call->operands;
  for (uint64_t at = 0, end; at < o->out.count; at = end) {
    rh_rounded_reduction reduction = {call->signature.type, call->signature.op};
    end = o->out.count;
    rh_rounded_reduction_add(&reduction, read_at(&o->out, at, &end));
    rh_rounded_reduction_add(&reduction, read_at(&o->in, at, &end));
    const rh_rounding result = rh_rounded_reduction_finish(
        &reduction, RH_MAX_OF(tracker->job->assignment.devices->count,
                              RH_MIN_OF(reduction.most_terms, UINT32_MAX - 1) + 1));
    RH_TRY(append(tracker, end - at, &result));
  }
  return RH_OK;
}

rh_status rh_roundings_run_kernel(rh_rounding_tracker *tracker, const rh_call *call,
                                  const rh_rounding *written) {
  const rh_operands *o = call->operands;
  if (!o->out.roundings)
    return RH_OK;
  if (call->signature.kind == RH_THUNK_FILL)
    return assign(arena_of(tracker), &o->out, written);
  tracker->result.spans.count = tracker->result.end = 0;
  RH_TRY(call->signature.kind == RH_THUNK_COMBINE ? combine(tracker, call)
                                                  : append_all(tracker, &o->in));
  return write_result(tracker, 0, &o->out);
}

static rh_status reduce(rh_rounding_tracker *tracker, const rh_match *match) {
  const uint64_t count = match->calls[0]->operands->in.count;
  for (uint64_t at = 0, end; at < count; at = end) {
    rh_rounded_reduction reduction = {match->signature.type, match->signature.op,
                                      tracker->rounds_each_step};
    end = count;
    for (uint32_t rank = 0; rank < match->size; rank++)
      rh_rounded_reduction_add(&reduction, read_at(&match->calls[rank]->operands->in, at, &end));
    const rh_rounding result =
        rh_rounded_reduction_finish(&reduction, tracker->job->assignment.devices->count);
    RH_TRY(append(tracker, end - at, &result));
  }
  return RH_OK;
}

static rh_status permute(rh_rounding_tracker *tracker, const rh_match *match) {
  const rh_rounding zeros = rh_rounding_of_real(match->signature.type, 0);
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_call *source = match->calls[rank]->source;
    RH_TRY(source ? append_all(tracker, &source->operands->in)
                  : append(tracker, match->signature.count, &zeros));
  }
  return RH_OK;
}

static rh_status exchange_ragged(rh_arena *arena, const rh_match *match, const rh_rounding *sent) {
  for (uint32_t rank = 0; rank < match->size; rank++)
    for (uint64_t entry = 0; entry < match->size * match->signature.count; entry++) {
      const rh_ragged_entry piece = rh_ragged_entry_of(match, rank, entry);
      const rh_operand to = part_of(&match->calls[piece.target]->operands->out, (uint64_t)piece.to,
                                    (uint64_t)piece.count);
      RH_TRY(assign(arena, &to, sent));
    }
  return RH_OK;
}

// Where each rank hears from all, the outputs get one rounding, which keeps the cost to a step for
// each rank.
static rh_status mix(rh_rounding_tracker *tracker, const rh_match *match) {
  rh_rounding all = RH_NO_ROUNDING;
  for (uint32_t rank = 0; rank < match->size; rank++) {
    const rh_rounding sent = rounding_over(&match->calls[rank]->operands->in);
    rh_rounding_join(&all, &sent);
  }
  if (match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    return exchange_ragged(arena_of(tracker), match, &all);
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(assign(arena_of(tracker), &match->calls[rank]->operands->out, &all));
  return RH_OK;
}

rh_status rh_roundings_exchange(rh_rounding_tracker *tracker, const rh_match *match) {
  const rh_thunk_kind kind = match->signature.kind;
  bool is_followed = false;
  for (uint32_t rank = 0; rank < match->size; rank++)
    is_followed |= match->calls[rank]->operands->out.roundings != NULL;
  if (!is_followed)
    return RH_OK;
  tracker->result.spans.count = tracker->result.end = 0;
  if (kind == RH_THUNK_PERMUTE)
    RH_TRY(permute(tracker, match));
  else if (kind == RH_THUNK_SEND || kind == RH_THUNK_BROADCAST)
    RH_TRY(append_all(tracker, &match->calls[RH_MAX_OF(match->signature.root, 0)]->operands->in));
  else if (rh_reduces(kind))
    RH_TRY(reduce(tracker, match));
  else
    return mix(tracker, match);
  const bool is_by_rank = kind == RH_THUNK_PERMUTE || kind == RH_THUNK_REDUCE_SCATTER;
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(write_result(tracker, is_by_rank ? rank * match->signature.count : 0,
                        &match->calls[rank]->operands->out));
  return RH_OK;
}

rh_status rh_roundings_find(rh_rounding_tracker *tracker, rh_device *device, rh_region *region,
                            rh_rounding *rounding) {
  rh_roundings *r;
  RH_TRY(rh_roundings_of(tracker, device, region, &r));
  *rounding = RH_NO_ROUNDING;
  if (!r)
    return RH_OK;
  const size_t at = find(r, region->offset);
  *rounding = r->spans.items[at].rounding;
  region->count = RH_MIN_OF(region->count, end_of(r, at) - region->offset);
  return RH_OK;
}
