#include "mock/engine/eager_send.h"

typedef struct eager_message {
  rh_call call;
  rh_operands operands;
  uint8_t size_class;
} eager_message;

// The eager messages from one rank to another.
typedef struct mailbox {
  rh_call *first;
  rh_call *last;
  uint64_t bytes;
} mailbox;

static rh_key key_of(const rh_virtual_communicator *receiver, rh_rank sender) {
  return rh_key_of(receiver, (uint64_t)sender.value);
}

static rh_status copy_input(rh_engine *engine, const rh_call *send, eager_message *message) {
  rh_engine_state *state = &engine->state;
  const rh_operand *in = &send->operands->in;
  message->operands = (rh_operands){.in = *in};
  RH_NOTIFY(engine, operand_copied, &message->operands.in);
  if (!in->address)
    return RH_OK;
  message->size_class = rh_size_class(send->op.bytes, 3);
  RH_TRY(rh_allocated(message->operands.in.address =
                          rh_pool_reuse(&state->pools.eager_data[message->size_class],
                                        &state->arena, (size_t)1 << message->size_class)));
  memcpy(message->operands.in.address, in->address, send->op.bytes);
  return RH_OK;
}

rh_status rh_eager_send_offer(rh_engine *engine, rh_call *send, bool *is_taken) {
  rh_engine_state *state = &engine->state;
  const rh_virtual_communicator *own = send->communicator;
  mailbox *box;
  RH_TRY(RH_ENSURE(&state->mailboxes, &state->arena,
                   key_of(&own->clique->ranks[send->peer.value], own->base.rank), box));
  *is_taken = send->op.bytes <= state->assumed.values[RH_SEND_BUFFERING] - box->bytes;
  if (!*is_taken)
    return RH_OK;
  eager_message *message =
      rh_pool_reuse(&state->pools.eager_messages, &state->arena, sizeof *message);
  RH_TRY(rh_allocated(message));
  RH_TRY(copy_input(engine, send, message));
  const rh_nanoseconds time = RH_MAX_OF(send->launch->start.time, state->event_queue.latest);
  message->call = (rh_call){.op = send->op,
                            .signature = send->signature,
                            .peer = send->peer,
                            .is_eager_message = true,
                            .duration = send->duration,
                            .own_operands = &message->operands,
                            .stream = send->stream,
                            .communicator = send->communicator,
                            .launch = &message->call};
  rh_caused_time_advance(&state->critical_path, &message->call.start, send->launch->start);
  *(box->first ? &box->last->next_message : &box->first) = &message->call;
  box->last = &message->call;
  box->bytes += send->op.bytes;
  send->op.arrived = rh_engine_stamp(engine, time);
  return rh_call_cut_short(engine, send, time);
}

rh_call *rh_eager_send_take(rh_engine *engine, const rh_call *receive) {
  mailbox *box = rh_map_get(&engine->state.mailboxes, key_of(receive->communicator, receive->peer));
  rh_call *first = box ? box->first : NULL;
  if (first) {
    box->first = first->next_message;
    box->bytes -= first->op.bytes;
  }
  return first;
}

rh_status rh_eager_message_release(rh_engine *engine, rh_call *call) {
  eager_message *message = (eager_message *)call;
  rh_critical_path_refer(&engine->state.critical_path, &call->start.cause, NULL);
  RH_NOTIFY(engine, copy_released, &message->operands.in);
  if (message->operands.in.address)
    rh_pool_give(&engine->state.pools.eager_data[message->size_class],
                 message->operands.in.address);
  rh_pool_give(&engine->state.pools.eager_messages, message);
  return RH_OK;
}
