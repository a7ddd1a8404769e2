// The faults. Each is certain to be one, whatever the random thunks around it are. Those that need
// a communicator with no other calls use `trap` and `snare`, which hold all devices.
#include "generated/generator.h"

rh_assumption needed_assumption(fault planted) {
  if (planted == NEEDS_OVERLAP)
    return RH_KERNEL_OVERLAP;
  return planted == NEEDS_LONG_QUEUE ? RH_LAUNCH_QUEUE : RH_ASSUMPTION_COUNT;
}

bool is_fault_in_every_program(const generator *g) {
  return g->fault == LOCK_ORDER || g->fault == UNORDERED_PROGRAMS;
}

void suit_fault(generator *g) {
  const bool needs_assumption = needed_assumption(g->fault) < RH_ASSUMPTION_COUNT;
  // It takes three for one to be the odd one out.
  if ((g->fault || g->twin) && g->devices < 3)
    g->devices += 2;
  if (is_fault_in_every_program(g))
    g->arrangement = BY_MUTEX;
  if (needs_assumption && g->arrangement == BY_MUTEX)
    g->arrangement = BY_AFTER;
  g->is_fault_last = g->fault && one_in(g->t, 3);
  g->is_assumed = needs_assumption && one_in(g->t, 2);
}

static rh_short_string on_victim(const generator *g) {
  return rh_format("device == %u", g->victim);
}

static rh_short_string on_others(const generator *g) {
  return rh_format("device != %u", g->victim);
}

static void plant_mismatch(generator *g) {
  static const step_kind rooted[] = {REDUCE, BROADCAST};
  const step_kind kind = g->fault == OTHER_ROOT
                             ? PICK(g->t, rooted)
                             : below(g->t, g->fault == OTHER_OP ? BROADCAST : RAGGED_ALL_TO_ALL);
  step usual;
  do
    usual = random_step(g, kind, g->families);
  while (usual.count == 1);
  step odd = usual;
  odd.count -= g->fault == OTHER_COUNT;
  odd.number += g->fault == OTHER_ROOT;
  if (g->fault == OTHER_OP)
    odd.op = usual.op == SUM ? PROD : SUM;
  if (g->fault == OTHER_TYPE) {
    usual.op = odd.op = SUM;
    odd.in.buffer = &g->buffers[(odd.in.buffer - g->buffers) ^ 2];
    odd.out.buffer = &g->buffers[(odd.out.buffer - g->buffers) ^ 2];
  }
  order_step(g, &odd);
  order_step(g, &usual);
  order_step(g, &odd);
  write_step(g, &usual, on_others(g).text, "");
  write_step(g, &odd, on_victim(g).text, "");
}

// The victim makes the two calls in the other order.
static void plant_swap(generator *g, const char *first, const char *second) {
  WRITE(g, "  all_reduce: {%s, when: %s},\n  all_reduce: {%s},\n  all_reduce: {%s, when: %s},\n",
        first, on_others(g).text, second, first, on_victim(g).text);
}

// A kernel of the victim's uses the first element of a step's output, and waits for nothing.
static void plant_missing_wait(generator *g) {
  static const step_kind kinds[] = {ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER, ALL_TO_ALL, PERMUTE,
                                    RING,       FILL,           COPY,       COMBINE,    COMPUTE};
  const step_kind kind = PICK(g->t, kinds);
  const step s = random_step(g, kind, kind < FILL ? g->families : NULL);
  const char *access = one_in(g->t, 2) ? "in" : "out";
  add_step(g, &s);
  WRITE(g, "  compute: {time: 1us, %s: ['b%u[%u:%u]'], stream: %s, when: %s},\n", access,
        s.out.buffer->index, s.out.low, s.out.low + 1,
        stream_names[(s.stream + 1 + below(g->t, STREAMS - 1)) % STREAMS], on_victim(g).text);
}

static void plant_missing_init(generator *g) {
  static const char *const carriers[] = {
      "copy: {in: blank, out: u}",
      "all_reduce: {in: blank, out: u, clique: trap}",
      "permute: {in: blank, out: u, to: (rank + 1) % ranks, clique: trap}",
      "combine: {in: blank, out: u}",
  };
  WRITE(g, "  fill: {out: blank, value: 0, when: %s}, %s,\n", on_others(g).text,
        PICK(g->t, carriers));
  if (one_in(g->t, 2))
    WRITE(g, "  conditional: {buffer: u, branches: [[]]},\n");
  else
    rh_append(&g->expectations, "    u: 0\n");
}

static void plant_wrong_op(generator *g) {
  WRITE(g, "  fill: {out: u, value: 1}, all_reduce: {in: u, op: max, clique: trap},\n");
  rh_append(&g->expectations, "    u: devices\n");
}

static void plant_send_send(generator *g) {
  const rh_short_string pair =
      rh_format("clique: trap, peer: %u - rank, when: rank == %u || rank == %u",
                g->victim + (g->victim + 1) % g->devices, g->victim, (g->victim + 1) % g->devices);
  WRITE(g, "  send: {in: u, %s},\n  recv: {out: v, %s},\n", pair.text, pair.text);
}

// The victim gets to the barrier only if it can leave its call pending.
static void plant_call_before_barrier(generator *g) {
  const uint32_t peer = (g->victim + 1) % g->devices;
  if (g->fault == NEEDS_LONG_QUEUE)
    WRITE(g,
          "  send: {in: 'u[0:0]', clique: trap, peer: %u, when: %s},\n"
          "  recv: {out: 'u[0:0]', clique: trap, peer: %u, when: device == %u},\n",
          peer, on_victim(g).text, g->victim, peer);
  WRITE(g, "  send: {in: u, clique: trap, peer: %u, when: %s},\n", peer, on_victim(g).text);
  if (g->fault == NEEDS_LONG_QUEUE)
    WRITE(g, "  repeat: {times: %d, do: [compute: {time: 1us}], when: %s},\n",
          g->is_assumed ? 8 : 1024, on_victim(g).text);
  WRITE(g, "  barrier: {clique: trap},\n");
  WRITE(g, "  recv: {out: u, clique: trap, peer: %u, when: device == %u},\n", g->victim, peer);
}

static void plant_collective_before_barrier(generator *g) {
  WRITE(g,
        "  all_reduce: {in: u, clique: trap, when: %s}, barrier: {clique: trap},\n"
        "  all_reduce: {in: u, clique: trap, when: %s},\n",
        on_victim(g).text, on_others(g).text);
}

static void plant_other_algorithm(generator *g) {
  WRITE(g,
        "  all_reduce: {in: u, clique: trap, algorithm: tree, when: %s},\n"
        "  all_reduce: {in: u, clique: trap, algorithm: ring, when: %s},\n",
        on_victim(g).text, on_others(g).text);
}

static void plant_loss(generator *g) {
  const step s = random_step(g, below(g->t, PERMUTE), g->families);
  order_step(g, &s);
  write_step(g, &s, NULL, ", name: last");
}

static void plant_lock_order(generator *g) {
  WRITE(g, "  lock: {mutex: m%u}, lock: {mutex: m%u}, unlock: {mutex: m0}, unlock: {mutex: m1},\n",
        g->program, 1 - g->program);
}

static void plant_need_for_overlap(generator *g) {
  WRITE(g, "  all_reduce: {in: u, clique: trap}, all_reduce: {in: v, clique: snare},\n");
  plant_swap(g, "in: u, clique: trap", "in: v, clique: snare, stream: comm");
}

static void plant_thunks(generator *g) {
  switch (g->fault ? g->fault : g->twin) {
  case LOST_CONTRIBUTION:
    plant_float_reduction(g);
    break;
  case UNDEFINED_OVERLAP:
    plant_shared_buffer(g);
    break;
  case SKIPPED_CALL:
    WRITE(g, "  all_reduce: {in: u, clique: trap, when: %s},\n", on_others(g).text);
    break;
  case SWAPPED_CALLS:
    plant_swap(g, "in: u, clique: trap", "in: 'v[0:1]', clique: trap");
    break;
  case SWAPPED_CLIQUES:
    plant_swap(g, "in: u, clique: trap", "in: v, clique: snare");
    break;
  case CROSSED_LABELS:
    plant_swap(g, "in: u, clique: trap, label: u", "in: v, clique: trap, label: v");
    break;
  case OTHER_ALGORITHM:
    plant_other_algorithm(g);
    break;
  case FIRST_COLLECTIVE_BLOCKS:
    plant_collective_before_barrier(g);
    break;
  case NEEDS_OVERLAP:
    plant_need_for_overlap(g);
    break;
  case MISSING_WAIT:
    plant_missing_wait(g);
    break;
  case MISSING_INIT:
    plant_missing_init(g);
    break;
  case WRONG_OP_ON_ALL:
    plant_wrong_op(g);
    break;
  case SEND_SEND:
    plant_send_send(g);
    break;
  case LOCK_ORDER:
    plant_lock_order(g);
    break;
  case UNORDERED_PROGRAMS:
    WRITE(g, "  all_reduce: {in: %c, clique: trap, label: p%u},\n", "uv"[g->program], g -> program);
    break;
  case KILL:
  case FREEZE:
    plant_loss(g);
    break;
  case FIRST_SEND_BLOCKS:
  case NEEDS_LONG_QUEUE:
    plant_call_before_barrier(g);
    break;
  default:
    plant_mismatch(g);
  }
}

void plant_fault(generator *g) {
  if (g->fault != UNORDERED_PROGRAMS && g->fault != LOCK_ORDER)
    WRITE(g, "  acquire: {clique: trap}, acquire: {clique: snare},\n");
  plant_thunks(g);
}

void declare_fault(generator *g) {
  static const char *const harsher[RH_ASSUMPTION_COUNT] = {
      [RH_KERNEL_OVERLAP] = "false", [RH_LAUNCH_QUEUE] = "8"};
  const rh_assumption needed = needed_assumption(g->fault);
  // A slow fault gets a last program with a kernel, so that it is sure to strike.
  if (g->fault == KILL || g->fault == FREEZE)
    WRITE(g, "faults: [%s: {device: %u, before: last}]\n", g->fault == KILL ? "kill" : "freeze",
          g->victim);
  else if (one_in(g->t, 4))
    WRITE(g,
          "- {name: slowed, where: device == %u, thunks: [compute: {time: 1us}]}\n"
          "faults: [slow_device: {device: %u, factor: 5}, jitter: {compute: 0.5}]\n",
          g->victim, g->victim);
  if (needed < RH_ASSUMPTION_COUNT && g->is_assumed)
    WRITE(g, "assume: {%s: %s}\n", rh_assumption_name(needed), harsher[needed]);
  rh_append(&g->declarations, "  u: {type: i32, count: 2, init: 0}\n"
                              "  v: {type: i32, count: 2, init: 0}\n"
                              "  blank: {type: i32, count: 2}\n");
}
