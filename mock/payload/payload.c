#include "mock/payload/payload.h"

#include <string.h>

#include "cpu/copy.h"
#include "cpu/reduce.h"
#include "mock/engine/permute_routes.h"
#include "runtime/context/context.h"
#include "runtime/job/fill.h"
#include "runtime/job/site.h"

typedef struct exchange {
  const rh_match *match;
  rh_cpu *cpu;
  rh_arena scratch;
  size_t size;         // of an element
  const void **inputs; // by rank
} exchange;

static rh_cpu *cpu_of(const rh_call *call) {
  return rh_engine_of(call->stream->base.host)->context->cpu;
}

static rh_arena scratch_for(const rh_call *call) {
  return (rh_arena){.budget = rh_engine_of(call->stream->base.host)->state.setup.budget};
}

// The call's input, or a copy of it if its output would overwrite it too soon.
static rh_status safe_input(rh_arena *scratch, const rh_call *call, const void **input) {
  *input = call->operands->in.address;
  if (!call->operands->overlaps)
    return RH_OK;
  const uint64_t bytes = call->operands->in.count * rh_type_size(call->signature.type);
  char *copy;
  RH_TRY(RH_NEW(scratch, copy, bytes));
  rh_move_bytes(cpu_of(call), copy, *input, bytes);
  *input = copy;
  return RH_OK;
}

static rh_status combine(const rh_call *call) {
  rh_arena scratch = scratch_for(call);
  const void *inputs[2] = {call->operands->out.address};
  const rh_status status = safe_input(&scratch, call, &inputs[1]);
  if (!rh_failed(status))
    rh_reduce(cpu_of(call),
              &(rh_reduce_task){call->signature.type, call->signature.op, call->signature.count,
                                inputs, 2, 0, &call->operands->out.address, 1});
  rh_arena_free(&scratch);
  return status;
}

static rh_rounding_tracker *tracker_of(rh_observer *self) {
  return &((rh_payload *)self)->rounding;
}

static rh_status fill(rh_observer *self, const rh_call *call) {
  const rh_operands *o = call->operands;
  rh_rounding written;
  RH_TRY(rh_site_blame(rh_fill_write_on(cpu_of(call), &o->extra->fill, call->signature.type,
                                        &o->extra->region, o->out.address,
                                        o->out.roundings ? &written : NULL),
                       call->op.site, call->op.device));
  return rh_roundings_run_kernel(tracker_of(self), call, &written);
}

static rh_status on_kernel_ended(rh_observer *self, const rh_call *call) {
  const rh_type type = call->signature.type;
  if (call->signature.kind == RH_THUNK_FILL)
    return call->operands->out.address || call->operands->out.roundings ? fill(self, call) : RH_OK;
  RH_TRY(rh_roundings_run_kernel(tracker_of(self), call, NULL));
  if (!call->operands->out.address)
    return RH_OK;
  if (call->signature.kind == RH_THUNK_COMBINE)
    return combine(call);
  rh_move_bytes(cpu_of(call), call->operands->out.address, call->operands->in.address,
                call->signature.count * rh_type_size(type));
  return RH_OK;
}

static void move(const exchange *x, uint32_t source, uint64_t from, uint32_t target, uint64_t to,
                 uint64_t count) {
  char *output = x->match->calls[target]->operands->out.address;
  if (output && count)
    rh_move_bytes(x->cpu, output + to * x->size, (const char *)x->inputs[source] + from * x->size,
                  count * x->size);
}

static rh_status reduce(exchange *x) {
  const rh_match *match = x->match;
  const rh_signature *signature = &match->signature;
  void **outputs;
  RH_TRY(RH_NEW(&x->scratch, outputs, match->size));
  rh_reduce_task task = {
      signature->type, signature->op, signature->count, x->inputs, match->size, 0, outputs, 0};
  for (uint32_t rank = 0; rank < match->size; rank++) {
    if (!match->calls[rank]->operands->out.address)
      continue;
    outputs[task.output_count++] = match->calls[rank]->operands->out.address;
    if (signature->kind == RH_THUNK_REDUCE_SCATTER) {
      task.input_offset = rank * signature->count;
      task.sibling_count = match->size - 1;
      rh_reduce(x->cpu, &task);
      task.output_count = 0;
    }
  }
  if (task.output_count)
    rh_reduce(x->cpu, &task);
  return RH_OK;
}

// The elements that each rank receives.
static uint64_t spread_count(const rh_match *match) {
  return (match->signature.kind == RH_THUNK_BROADCAST ? 1 : match->size) * match->signature.count;
}

// The items are the elements of a block, for each source in turn. A part is read once, and stays in
// the cache while it goes to every rank.
static void spread_part(void *job, uint64_t first, uint64_t count) {
  const exchange *x = job;
  const rh_match *match = x->match;
  const rh_thunk_kind kind = match->signature.kind;
  const uint64_t block = match->signature.count;
  const uint64_t total = spread_count(match) * match->size * x->size;
  while (count) {
    const uint64_t at = first % block;
    const uint64_t length = RH_MIN_OF(count, block - at);
    const uint32_t source =
        kind == RH_THUNK_BROADCAST ? (uint32_t)match->signature.root : (uint32_t)(first / block);
    for (uint32_t rank = 0; rank < match->size; rank++) {
      char *output = match->calls[rank]->operands->out.address;
      const uint64_t from = kind == RH_THUNK_ALL_TO_ALL ? rank * block + at : at;
      if (output)
        rh_move_piece(output + first * x->size, (const char *)x->inputs[source] + from * x->size,
                      length * x->size, total);
    }
    first += length;
    count -= length;
  }
}

// A broadcast, all-gather or all-to-all.
static void spread(exchange *x) {
  rh_parallel_for(x->cpu, spread_part, x, spread_count(x->match),
                  rh_grain_of(x->match->size * x->size));
}

static void permute(const exchange *x) {
  const uint64_t count = x->match->signature.count;
  for (uint32_t rank = 0; rank < x->match->size; rank++) {
    const rh_call *call = x->match->calls[rank];
    if (call->source)
      move(x, (uint32_t)call->source->communicator->base.rank.value, 0, rank, 0, count);
    else if (call->operands->out.address)
      rh_repeat_element(x->cpu, call->operands->out.address, &(uint8_t){0}, 1, count * x->size);
  }
}

// An output may overlap a table, and must not change it in mid-exchange.
static rh_status freeze_tables(exchange *x, const rh_call *call) {
  const size_t bytes = x->match->size * x->match->signature.count * sizeof(int64_t);
  for (size_t i = 0; i < RH_RAGGED_REGION_COUNT; i++) {
    int64_t *copy;
    RH_TRY(rh_allocated(copy = rh_arena_allocate(&x->scratch, bytes, 1)));
    call->operands->extra->tables[i] = memcpy(copy, call->operands->extra->tables[i], bytes);
  }
  return RH_OK;
}

// Pieces may land on one another, so they go in order.
static rh_status exchange_ragged(exchange *x) {
  const rh_match *match = x->match;
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(freeze_tables(x, match->calls[rank]));
  for (uint32_t rank = 0; rank < match->size; rank++)
    for (uint64_t entry = 0; entry < match->size * match->signature.count; entry++) {
      const rh_ragged_entry piece = rh_ragged_entry_of(match, rank, entry);
      move(x, rank, (uint64_t)piece.from, piece.target, (uint64_t)piece.to, (uint64_t)piece.count);
    }
  return RH_OK;
}

static rh_status run_collective(exchange *x) {
  const rh_match *match = x->match;
  RH_TRY(RH_NEW(&x->scratch, x->inputs, match->size));
  for (uint32_t rank = 0; rank < match->size; rank++)
    RH_TRY(safe_input(&x->scratch, match->calls[rank], &x->inputs[rank]));
  switch (match->signature.kind) {
  case RH_THUNK_ALL_REDUCE:
  case RH_THUNK_REDUCE:
  case RH_THUNK_REDUCE_SCATTER:
    return reduce(x);
  case RH_THUNK_RAGGED_ALL_TO_ALL:
    return exchange_ragged(x);
  case RH_THUNK_PERMUTE:
    permute(x);
    return RH_OK;
  default:
    spread(x);
    return RH_OK;
  }
}

static bool has_output(const rh_match *match) {
  for (uint32_t rank = 0; rank < match->size; rank++)
    if (match->calls[rank]->operands->out.address)
      return true;
  return false;
}

static rh_status on_transfer_ended(rh_observer *self, const rh_match *match) {
  if (tracker_of(self)->job)
    RH_TRY(rh_roundings_exchange(tracker_of(self), match));
  if (match->signature.count == 0 || !has_output(match))
    return RH_OK;
  exchange x = {match, cpu_of(match->latest), scratch_for(match->latest),
                rh_type_size(match->signature.type)};
  if (match->signature.kind == RH_THUNK_SEND) {
    x.inputs = (const void *[]){match->calls[0]->operands->in.address};
    move(&x, 0, 0, 1, 0, match->signature.count);
    return RH_OK;
  }
  const rh_status status = run_collective(&x);
  rh_arena_free(&x.scratch);
  return status;
}

static rh_status on_operand_bound(rh_observer *self, const rh_call *call, const rh_region *region,
                                  rh_operand *operand) {
  return rh_roundings_of(tracker_of(self), call->stream->base.host->device, region,
                         &operand->roundings);
}

static rh_status on_operand_copied(rh_observer *self, rh_operand *copy) {
  return rh_roundings_copy(tracker_of(self), copy);
}

static rh_status on_copy_released(rh_observer *self, rh_operand *copy) {
  rh_roundings_release(tracker_of(self), copy);
  return RH_OK;
}

void rh_payload_attach(rh_payload *payload, rh_engine *engine) {
  static const rh_observer_hooks hooks = {.operand_bound = on_operand_bound,
                                          .operand_copied = on_operand_copied,
                                          .copy_released = on_copy_released,
                                          .kernel_ended = on_kernel_ended,
                                          .transfer_ended = on_transfer_ended};
  *payload = (rh_payload){.rounding.engine = engine};
  rh_engine_observe(engine, &payload->observer, &hooks);
}
