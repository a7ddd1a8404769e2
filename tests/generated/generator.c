// Blocks, programs and the scenario around them.
#include "generated/generator.h"

enum {
  DEEPEST = 2
};

static void add_block(generator *g, uint32_t depth, bool is_local);

// Runs the same body `times` times, or for no device if that is 0. It ends with all streams joined,
// so neither its next turn nor what follows has to know of its work.
static void add_body(generator *g, uint32_t depth, bool is_local, uint32_t times, bool has_turns) {
  const progress before = g->progress;
  const uint64_t random_state = g->t->random_state;
  const uint32_t active = g->active;
  const bool was_muted = g->is_muted;
  g->active = times ? active : 0;
  for (uint32_t turn = 0; turn == 0 || turn < times; turn++, g->is_muted = true) {
    g->progress = before;
    g->t->random_state = random_state;
    g->turn = has_turns ? turn : g->turn;
    add_block(g, depth + 1, is_local);
    footprint all;
    memset(&all, 0xff, sizeof all);
    for (uint32_t waiter = 0; waiter < STREAMS; waiter++)
      for (uint32_t stream = 0; stream < STREAMS; stream++)
        if (conflict(&g->progress.unseen[waiter][stream], &all))
          order_streams(g, waiter, stream);
  }
  memcpy(g->progress.unseen, before.unseen, sizeof before.unseen);
  g->active = active;
  g->is_muted = was_muted;
}

static void add_repeat(generator *g, uint32_t depth, bool is_local) {
  const uint32_t times = below(g->t, MOST_TURNS + 1);
  const bool is_outermost = !g->is_in_loop;
  WRITE(g, "  repeat: {times: %u, %sdo: [\n", times, is_outermost ? "as: turn, " : "");
  g->is_in_loop = true;
  add_body(g, depth, is_local, times, is_outermost);
  g->is_in_loop = !is_outermost;
  WRITE(g, "  ]},\n");
}

static rh_short_string flag_of(const generator *g, uint32_t depth) {
  const uint32_t index = g->program * DEEPEST + depth;
  return rh_format("'flags[%u:%u]'", index, index + 1);
}

static void add_while(generator *g, uint32_t depth, bool is_local) {
  const uint32_t times = below(g->t, 3);
  const rh_short_string flag = flag_of(g, depth);
  WRITE(g, "  fill: {out: %s, value: -%u}, while: {buffer: %s, do: [\n", flag.text, times,
        flag.text);
  add_body(g, depth, is_local, times, false);
  WRITE(g, "  combine: {in: one, out: %s}]},\n", flag.text);
}

// Only if the devices agree on the branch may it hold calls.
static void add_conditional(generator *g, uint32_t depth, bool is_local) {
  const uint32_t branches = 1 + below(g->t, 3);
  const uint32_t active = g->active;
  const bool agree = !is_local && one_in(g->t, 2);
  const bool takes_least = one_in(g->t, 2);
  const rh_short_string flag = flag_of(g, depth);
  WRITE(g, "  replica_id: {out: %s},\n", flag.text);
  if (agree)
    WRITE(g, "  all_reduce: {in: %s, op: %s, clique: c%u},\n", flag.text,
          takes_least ? "min" : "max", g->families[0].index);
  WRITE(g, "  conditional: {buffer: %s, branches: [[\n", flag.text);
  for (uint32_t branch = 0; branch < branches; branch++) {
    g->active = 0;
    for (uint32_t device = 0; device < g->devices; device++) {
      const uint32_t read = !agree ? device : takes_least ? 0 : g->devices - 1;
      g->active |= RH_MIN_OF(read, branches - 1) == branch ? active & 1U << device : 0;
    }
    add_body(g, depth, !agree, 1, false);
    WRITE(g, "%s", branch + 1 < branches ? "  ], [\n" : "  ]]},\n");
  }
  g->active = active;
}

static void add_graph(generator *g, uint32_t depth, bool is_local) {
  WRITE(g, "  graph: {do: [\n");
  g->is_in_graph = true;
  add_body(g, depth, is_local, 1, false);
  g->is_in_graph = false;
  WRITE(g, "  ]},\n");
}

// One of the kinds before `end`. A pair comes with an `acquire`, which no graph can hold.
static step_kind any_call(generator *g, step_kind end) {
  const step_kind kind = below(g->t, end);
  return g->is_in_graph && (kind == PAIR || kind == RAGGED_ALL_TO_ALL) ? ALL_REDUCE : kind;
}

static step any_step(generator *g, bool is_local) {
  const step_kind kernel = FILL + below(g->t, STEP_KIND_COUNT - FILL);
  return random_step(g, is_local || one_in(g->t, 4) ? kernel : any_call(g, FILL), NULL);
}

static void add_async_pair(generator *g, bool is_local) {
  const uint32_t name = g->progress.names++;
  step inside = any_step(g, is_local);
  step beside = any_step(g, is_local);
  inside.stream = 1;
  beside.stream = 0;
  WRITE(g, "  async_start: {as: a%u, do: [\n", name);
  g->progress.unseen[1][0] = (footprint){0};
  add_step(g, &inside);
  WRITE(g, "  ]},\n");
  add_step(g, &beside);
  WRITE(g, "  async_done: {for: a%u},\n", name);
  g->progress.unseen[0][1] = (footprint){0};
}

static void add_group(generator *g) {
  step calls[2];
  footprint prints[2];
  do {
    for (size_t i = 0; i < 2; i++) {
      calls[i] = random_step(g, any_call(g, PAIR), NULL);
      prints[i] = footprint_of(&calls[i]);
    }
  } while (conflict(&prints[0], &prints[1]));
  // The second's waits come before the first call, so they do not cover it.
  order_step(g, &calls[0]);
  order_step(g, &calls[1]);
  order_step(g, &calls[0]);
  WRITE(g, "  group: {do: [\n");
  add_step(g, &calls[0]);
  add_step(g, &calls[1]);
  WRITE(g, "  ]},\n");
}

static void add_thunks(generator *g, uint32_t depth, bool is_local) {
  static void (*const blocks[])(generator *, uint32_t, bool) = {add_repeat, add_while,
                                                                add_conditional, add_graph};
  const uint32_t choice = below(g->t, 16);
  if (choice < RH_LENGTH(blocks) && depth < DEEPEST) {
    blocks[g->is_in_graph ? 0 : choice](g, depth, is_local);
  } else if (choice == 6) {
    add_async_pair(g, is_local);
  } else if (choice == 4 && !is_local) {
    add_group(g);
  } else if (choice == 5 && !g->is_in_graph) {
    const uint32_t clique = g->families[below(g->t, FAMILIES)].index;
    WRITE(g, "  sleep: {time: device %% 2 * 30us},\n");
    if (!is_local)
      WRITE(g, "  barrier: {clique: c%u, when: rank >= 0},\n", clique);
  } else if (choice == 7 && !is_local && !g->is_in_graph) {
    // NCCL drops an empty collective, so one device may make it alone.
    const uint32_t clique = g->families[0].index;
    WRITE(g,
          "  acquire: {clique: c%u}, all_reduce: {in: 'one[0:0]', clique: c%u, when: device == "
          "%u},\n",
          clique, clique, g->victim);
  } else {
    const step s = any_step(g, is_local);
    add_step(g, &s);
  }
}

static void add_block(generator *g, uint32_t depth, bool is_local) {
  for (uint32_t left = 1 + below(g->t, depth ? 3 : 6); left > 0; left--)
    add_thunks(g, depth, is_local);
}

static void add_program(generator *g, bool has_fault, bool is_lazy) {
  const bool are_at_once = g->arrangement >= BY_CLIQUE_LOCKS;
  g->families = &g->all_families[g->arrangement == BY_MUTEX ? g->program * FAMILIES : 0];
  g->buffers = &g->all_buffers[are_at_once ? g->program * BUFFERS : 0];
  g->progress = (progress){.names = g->progress.names};
  WRITE(g, "- name: p%u\n  acquire: %s\n", g->program, is_lazy ? "lazy" : "prepare");
  if (g->arrangement == BY_AFTER && g->program)
    WRITE(g, "  after: [p%u]\n", g->program - 1);
  WRITE(g, "  thunks: [\n");
  if (g->arrangement == BY_CLIQUE_LOCKS)
    WRITE(g, "  acquire: {clique: c0},\n");
  add_block(g, 0, false);
  if (are_at_once)
    WRITE(g, "  %scombine: {in: one, out: tally, stream: count}, sync: {stream: count},%s\n",
          g->arrangement == BY_MUTEX ? "lock: {mutex: m}, " : "",
          g->arrangement == BY_MUTEX ? " unlock: {mutex: m}," : "");
  if (has_fault)
    plant_fault(g);
  if (!(has_fault && g->is_fault_last))
    add_block(g, 0, false);
  WRITE(g, "  ]\n");
}

// Even or uneven, in order or shuffled, of all devices or of some.
static bool shape_family(generator *g, family *f) {
  trial *t = g->t;
  const bool is_whole = f->index % FAMILIES == 0;
  const bool is_shuffled = !is_whole && !one_in(t, 3);
  const uint32_t even = is_whole ? g->devices : one_in(t, 2) ? 1 + below(t, g->devices) : 0;
  for (uint32_t i = 0; i < g->devices; i++) {
    const uint32_t other = is_shuffled ? below(t, i + 1) : i;
    f->devices[i] = f->devices[other];
    f->devices[other] = i;
  }
  uint32_t left = g->devices;
  do {
    const uint32_t size = even ? even : 1 + below(t, left);
    f->sizes[f->group_count++] = size;
    f->largest = RH_MAX_OF(f->largest, size);
    left -= size;
  } while (left && left >= even && !one_in(t, 8));
  return left == 0;
}

static void add_family(generator *g, family *f, uint32_t index) {
  const uint32_t first = index - index % FAMILIES;
  f->index = index;
  // Under `prepare` the largest go first, so uneven groups would come to their splits in no one
  // order.
  const bool splits = shape_family(g, f) && index != first && one_in(g->t, 2) &&
                      (g->are_all_lazy || f->largest * f->group_count == g->devices);
  WRITE(g, "  c%u: {groups: [", index);
  for (uint32_t group = 0, at = 0; group < f->group_count; group++) {
    for (uint32_t rank = 0; rank < f->sizes[group]; rank++)
      WRITE(g, "%s%u", rank ? ", " : "[", f->devices[at++]);
    WRITE(g, "], ");
  }
  // A group that another family had made already would stay away from the split.
  WRITE(g, "], id: %u", splits || one_in(g->t, 4) ? index : first);
  WRITE(g, "%s}\n", splits ? rh_format(", split_from: c%u", first).text : "");
}

static void add_values(const generator *g, rh_string_builder *text, const buffer *b) {
  rh_append(text, "[");
  for (uint32_t device = 0; device < g->devices; device++) {
    for (const value *v = b->values[device]; v < b->values[device] + LENGTH; v++) {
      rh_append(text, "%s", v == b->values[device] ? "[" : ",");
      if (b->type->form == COMPLEX)
        rh_append(text, "%.8g%+.8gj", v->real, v->imaginary);
      else if (b->type->form == REAL)
        rh_append(text, "%.8g", v->real);
      else if (v->whole == (uint64_t)INT64_MIN)
        rh_append(text, "-%" PRId64 "-1", INT64_MAX);
      else
        rh_append(text, "%" PRId64, (int64_t)v->whole);
    }
    rh_append(text, "], ");
  }
  rh_append(text, "]");
}

static void add_buffer(generator *g, buffer *b, uint32_t index) {
  b->index = index;
  b->type = index % 2 ? b[-1].type : &element_types[below(g->t, TYPE_COUNT)];
  if (index % BUFFERS == 2 && b->type == b[-1].type)
    b->type = &element_types[(b->type - element_types + 1) % TYPE_COUNT];
  const uint32_t range = b->type->form < REAL ? 201 : 7;
  for (uint32_t i = 0; i < g->devices * LENGTH; i++) {
    const int real = (int)below(g->t, range) - (int)range / 2;
    b->values[i / LENGTH][i % LENGTH] = value_of(b->type, real, (int)below(g->t, 3) - 1);
  }
  rh_append(&g->declarations, "  b%u: {type: %s, count: %d, init: ", index, b->type->name, LENGTH);
  add_values(g, &g->declarations, b);
  rh_append(&g->declarations, "}\n");
}

static void expect_buffer(generator *g, const buffer *b) {
  rh_append(&g->expectations, "    b%u: {%swhere: '(", b->index,
            b->type->form >= REAL ? "tolerance: 0, " : "");
  for (uint32_t device = 0; device < g->devices; device++) {
    uint32_t known = 0;
    for (uint32_t i = 0; i < LENGTH; i++) {
      known |= (uint32_t)!b->values[device][i].is_rounded << i;
      ++*(b->values[device][i].is_rounded ? &g->rounded_elements : &g->checked_elements);
    }
    rh_append(&g->expectations, "device == %u ? %u : ", device, known);
  }
  rh_append(&g->expectations, "0) >> i & 1', equals: ");
  add_values(g, &g->expectations, b);
  rh_append(&g->expectations, "}\n");
}

void generate(generator *g) {
  trial *t = g->t;
  g->declarations.arena = g->expectations.arena = &t->arena;
  g->arrangement = one_in(t, 3) ? ONE_PROGRAM : below(t, ARRANGEMENT_COUNT);
  g->devices = 1 + below(t, MOST_DEVICES);
  suit_fault(g);
  // The orders of hosts at a mutex multiply with the devices.
  g->devices = g->arrangement == BY_MUTEX && g->devices > 4 ? 3 + below(t, 2) : g->devices;
  g->programs =
      g->arrangement == ONE_PROGRAM ? 1 : 2 + below(t, g->arrangement == BY_MUTEX ? 1 : 2);
  g->are_all_lazy =
      g->fault == UNORDERED_PROGRAMS || (g->arrangement != BY_CLIQUE_LOCKS && one_in(t, 4));
  g->victim = below(t, g->devices);
  g->active = (1U << g->devices) - 1;
  uint32_t processes = g->arrangement == BY_CLIQUE_LOCKS ? 1 : 1 + below(t, g->devices);
  while (g->devices % processes)
    processes++;
  WRITE(g, "scenario: 1\ndevices: %u\nprocesses: %u\ncliques:\n", g->devices, processes);
  WRITE(g, "  trap: {groups: &all '[1,%u]<=[%u]', id: 100}\n  snare: {groups: *all, id: 101}\n",
        g->devices, g->devices);
  for (uint32_t i = 0; i < (g->arrangement == BY_MUTEX ? g->programs : 1) * FAMILIES; i++)
    add_family(g, &g->all_families[i], i);
  const uint32_t buffers = (g->arrangement >= BY_CLIQUE_LOCKS ? g->programs : 1) * BUFFERS;
  for (uint32_t i = 0; i < buffers; i++)
    add_buffer(g, &g->all_buffers[i], i);

  WRITE(g, "programs:\n");
  const uint32_t faulty = g->is_fault_last ? g->programs - 1 : below(t, g->programs);
  for (g->program = 0; g->program < g->programs; g->program++)
    add_program(g, (g->fault || g->twin) && (g->program == faulty || is_fault_in_every_program(g)),
                g->are_all_lazy || (g->arrangement != BY_CLIQUE_LOCKS && one_in(t, 2)));
  declare_fault(g);
  for (uint32_t i = 0; i < buffers; i++)
    expect_buffer(g, &g->all_buffers[i]);
  WRITE(g,
        "buffers:\n  one: {type: i32, count: 1, init: 1}\n  tally: {type: i32, count: 1, init: 0}\n"
        "  flags: {type: i32, count: %d}\n%sexpect:\n  buffers:\n    tally: %u\n%s",
        MOST_PROGRAMS * DEEPEST, g->declarations.data,
        g->arrangement >= BY_CLIQUE_LOCKS ? g->programs : 0, g->expectations.data);
}
