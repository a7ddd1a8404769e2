#include "mock/engine/eager_send.h"

#include "mock/payload/rounding.h"

typedef struct parcel {
  rh_call call;
  rh_operands operands;
  rh_spans holes; // kept, with its room, while the parcel is spare
  rh_roundings roundings;
  rh_rounded_span rounded; // their only span
  uint8_t size_class;
} parcel;

// The parcels from one rank to another.
typedef struct mailbox {
  rh_call *first;
  rh_call *last;
  uint64_t bytes;
} mailbox;

static rh_key key_of(const rh_virtual_communicator *receiver, rh_rank sender) {
  return rh_key_of(receiver, (uint64_t)sender.value);
}

static rh_status copy_input(rh_world_state *state, const rh_call *send, parcel *p) {
  const rh_elements *in = &send->operands->in;
  p->operands = (rh_operands){.in = *in};
  p->holes.count = 0;
  if (in->holes) {
    p->operands.in.holes = &p->holes;
    for (size_t i = rh_spans_find(in->holes, in->offset);
         i < in->holes->count && in->holes->items[i].low < in->offset + in->count; i++)
      RH_TRY(RH_PUSH(&state->arena, p->holes, in->holes->items[i]));
  }
  if (in->roundings) {
    p->rounded = (rh_rounded_span){0, rh_roundings_over(in)};
    p->roundings = (rh_roundings){{.items = &p->rounded, .count = 1}, in->roundings->end};
    p->operands.in.roundings = &p->roundings;
  }
  if (!in->address)
    return RH_OK;
  p->size_class = rh_size_class(send->op.bytes, 3);
  RH_TRY(rh_allocated(p->operands.in.address =
                          rh_pool_reuse(&state->parcel_data[p->size_class], &state->arena,
                                        (size_t)1 << p->size_class)));
  memcpy(p->operands.in.address, in->address, send->op.bytes);
  return RH_OK;
}

rh_status rh_buffering_offer(rh_world *world, rh_call *send, bool *is_taken) {
  rh_world_state *state = &world->state;
  const rh_virtual_communicator *own = send->communicator;
  mailbox *box;
  RH_TRY(RH_ENSURE(&state->mailboxes, &state->arena,
                   key_of(&own->clique->ranks[send->peer.value], own->base.rank), box));
  *is_taken = send->op.bytes <= state->assumed.values[RH_SEND_BUFFERING] - box->bytes;
  if (!*is_taken)
    return RH_OK;
  parcel *p = rh_pool_reuse(&state->parcels, &state->arena, sizeof *p);
  RH_TRY(rh_allocated(p));
  RH_TRY(copy_input(state, send, p));
  const rh_nanoseconds time = RH_GREATER(send->launch->start.time, state->agenda.latest);
  p->call = (rh_call){.op = send->op,
                      .signature = send->signature,
                      .peer = send->peer,
                      .is_parcel = true,
                      .duration = send->duration,
                      .own_operands = &p->operands,
                      .stream = send->stream,
                      .communicator = send->communicator,
                      .launch = &p->call};
  rh_moment_reach(&state->trail, &p->call.start, send->launch->start);
  *(box->first ? &box->last->next_message : &box->first) = &p->call;
  box->last = &p->call;
  box->bytes += send->op.bytes;
  send->op.arrived = rh_world_stamp(world, time);
  return rh_call_cut_short(world, send, time);
}

rh_call *rh_buffering_take(rh_world *world, const rh_call *receive) {
  mailbox *box = rh_map_get(&world->state.mailboxes, key_of(receive->communicator, receive->peer));
  rh_call *first = box ? box->first : NULL;
  if (first) {
    box->first = first->next_message;
    box->bytes -= first->op.bytes;
  }
  return first;
}

void rh_parcel_release(rh_world *world, rh_call *call) {
  parcel *p = (parcel *)call;
  rh_trail_refer(&world->state.trail, &call->start.cause, NULL);
  if (p->operands.in.address)
    rh_pool_give(&world->state.parcel_data[p->size_class], p->operands.in.address);
  rh_pool_give(&world->state.parcels, p);
}
