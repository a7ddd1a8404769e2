// Single kernels and calls, and the waits between them.
#include "generated/generator.h"

const char *const stream_names[STREAMS] = {"main", "comm", "side"};

static bool has_blocks_in(step_kind kind) {
  return kind == REDUCE_SCATTER || kind == ALL_TO_ALL || kind == RAGGED_ALL_TO_ALL;
}

static bool has_blocks_out(step_kind kind) {
  return kind == ALL_GATHER || kind == ALL_TO_ALL || kind == RAGGED_ALL_TO_ALL;
}

static uint32_t reach_of(const step *s, bool has_blocks) {
  return s->count * (has_blocks ? s->family->largest : 1) + (s->slides ? MOST_TURNS - 1 : 0);
}

footprint footprint_of(const step *s) {
  footprint f = {0};
  if (s->kind != FILL)
    f.reads[s->in.buffer->index % BUFFERS] = ((1U << reach_of(s, has_blocks_in(s->kind))) - 1)
                                             << s->in.low;
  f.writes[s->out.buffer->index % BUFFERS] = ((1U << reach_of(s, has_blocks_out(s->kind))) - 1)
                                             << s->out.low;
  return f;
}

bool conflict(const footprint *a, const footprint *b) {
  uint32_t shared = 0;
  for (size_t i = 0; i < BUFFERS; i++)
    shared |= (a->writes[i] & (b->reads[i] | b->writes[i])) | (a->reads[i] & b->writes[i]);
  return shared;
}

step random_step(generator *g, step_kind kind, const family *on) {
  trial *t = g->t;
  step s = {kind, kind >= FILL || on ? on : &g->families[below(t, FAMILIES)]};
  const uint32_t in = below(t, BUFFERS);
  s.count = 1 + below(t, has_blocks_in(kind) || has_blocks_out(kind) ? 2 : 8);
  s.op = below(t, g->buffers[in].type->form == COMPLEX ? MIN : REDUCTION_COUNT);
  s.number = below(t, 4);
  s.stream = one_in(t, 2) ? 0 : below(t, STREAMS);
  s.slides = g->is_in_loop && one_in(t, 2);
  s.in = (place){&g->buffers[in], below(t, LENGTH + 1 - reach_of(&s, has_blocks_in(kind)))};
  s.out = (place){&g->buffers[in], below(t, LENGTH + 1 - reach_of(&s, has_blocks_out(kind)))};
  const footprint f = footprint_of(&s);
  if ((kind == ALL_REDUCE || kind == REDUCE || kind == BROADCAST) && one_in(t, 2))
    s.out = s.in;
  else if (f.reads[in] & f.writes[in] || one_in(t, 2))
    s.out.buffer = &g->buffers[in ^ 1];
  return s;
}

void order_streams(generator *g, uint32_t waiter, uint32_t stream) {
  const char *const own = stream_names[waiter];
  const char *const other = stream_names[stream];
  // Beside another program's calls, a sync of the whole device can hang.
  const uint32_t way = below(g->t, g->is_in_graph ? 6 : g->arrangement == BY_MUTEX ? 7 : 8);
  if (way < 3)
    WRITE(g, "  wait: {stream: %s, for: %s},\n", own, other);
  else if (way < 6)
    WRITE(g, "  record: {stream: %s, event: e%u}, wait: {stream: %s, event: e%u},\n", other, way,
          own, way);
  else
    WRITE(g, "  sync: {%s%s},\n", way == 6 ? "stream: " : "", way == 6 ? other : "");
  for (uint32_t a = 0; a < STREAMS; a++)
    for (uint32_t b = 0; b < STREAMS; b++)
      if ((a == waiter || way >= 6) && (b == stream || way == 7))
        g->progress.unseen[a][b] = (footprint){0};
}

void order_step(generator *g, const step *s) {
  const footprint f = footprint_of(s);
  for (uint32_t other = 0; other < STREAMS; other++)
    if (conflict(&g->progress.unseen[s->stream][other], &f))
      order_streams(g, s->stream, other);
  for (uint32_t other = 0; other < STREAMS; other++) {
    footprint *unseen = &g->progress.unseen[other][s->stream];
    for (size_t i = 0; other != s->stream && i < BUFFERS; i++) {
      unseen->reads[i] |= f.reads[i];
      unseen->writes[i] |= f.writes[i];
    }
  }
}

static rh_short_string slice_of(const step *s, place p, bool has_blocks) {
  const char *slide = s->slides ? " + turn" : "";
  if (has_blocks)
    return rh_format("'b%u[%u%s:%u + %u * ranks%s]'", p.buffer->index, p.low, slide, p.low,
                     s->count, slide);
  return rh_format("'b%u[%u%s:%u%s]'", p.buffer->index, p.low, slide, p.low + s->count, slide);
}

static void declare_table(generator *g, const step *s, uint32_t table, uint32_t name) {
  uint32_t ranks[MOST_DEVICES] = {0};
  for (uint32_t group = 0, first = 0; group < s->family->group_count;
       first += s->family->sizes[group++])
    for (uint32_t rank = 0; rank < s->family->sizes[group]; rank++)
      ranks[s->family->devices[first + rank]] = rank;
  rh_append(&g->declarations, "  t%u: {type: i64, count: %u, init: [", name, g->devices);
  for (uint32_t device = 0; device < g->devices; device++) {
    const uint32_t own = ranks[device];
    for (uint32_t peer = 0; peer < g->devices; peer++) {
      const uint32_t entries[] = {peer * s->count, ragged_size(s, own, peer), own * s->count,
                                  ragged_size(s, peer, own)};
      rh_append(&g->declarations, "%s%u", peer ? ", " : "[", entries[table]);
    }
    rh_append(&g->declarations, "], ");
  }
  rh_append(&g->declarations, "]}\n");
}

static void write_tables(generator *g, const step *s) {
  static const char *const keys[] = {"input_offsets", "send_sizes", "output_offsets", "recv_sizes"};
  for (uint32_t table = 0; table < RH_LENGTH(keys); table++) {
    const uint32_t name = g->progress.names++;
    WRITE(g, ", %s: 't%u[0:ranks]'", keys[table], name);
    if (!g->is_muted)
      declare_table(g, s, table, name);
  }
}

static void write_messages(generator *g, const step *s) {
  const rh_short_string in = slice_of(s, s->in, false);
  const rh_short_string out = slice_of(s, s->out, false);
  const uint32_t clique = s->family->index;
  // A clique that is made at first use needs the ranks in between too.
  if (s->kind == PAIR)
    WRITE(g,
          "  sequential: {do: [acquire: {clique: c%u, when: rank >= 0},\n"
          "    send: {in: %s, clique: c%u, peer: ranks - 1, when: rank == 0 && ranks > 1},\n"
          "    recv: {out: %s, clique: c%u, peer: 0, when: rank == ranks - 1 && ranks > 1}]",
          clique, in.text, clique, out.text, clique);
  else
    WRITE(g,
          "  group: {do: [send: {in: %s, clique: c%u, peer: (rank + %u) %% ranks, when: rank >= 0},"
          "\n    recv: {out: %s, clique: c%u, peer: (rank - %u) %% ranks, when: rank >= 0}]",
          in.text, clique, s->number, out.text, clique, s->number);
}

static void write_arguments(generator *g, const step *s) {
  static const char *const kinds[STEP_KIND_COUNT] = {
      "all_reduce", "reduce",  "reduce_scatter",    "broadcast",     "all_gather",
      "all_to_all", "permute", "ragged_all_to_all", [COPY] = "copy", "combine"};
  static const char *const ops[REDUCTION_COUNT] = {"sum", "prod", "avg", "min", "max"};
  const rh_short_string in = slice_of(s, s->in, has_blocks_in(s->kind));
  const rh_short_string out = slice_of(s, s->out, has_blocks_out(s->kind));
  if (s->kind == FILL)
    WRITE(g, "  fill: {out: %s, value: (device + i + %u) %% %d", out.text, s->number,
          s->out.buffer->type->form == PREDICATE ? 2 : 3);
  else if (s->kind == COMPUTE)
    WRITE(g, "  compute: {in: [%s], out: [%s], time: (device + %u) %% 3 * 20us", in.text, out.text,
          s->number);
  else
    WRITE(g, "  %s: {in: %s, out: %s", kinds[s->kind], in.text, out.text);
  if (s->kind <= REDUCE_SCATTER || s->kind == COMBINE)
    WRITE(g, ", op: %s", ops[s->op]);
  if (s->kind == REDUCE || s->kind == BROADCAST)
    WRITE(g, ", root: %u %% ranks", s->number);
  if (s->kind == PERMUTE)
    WRITE(g, ", to: 'rank + %u < ranks ? rank + %u : -1'", s->number, s->number);
  if (s->kind == RAGGED_ALL_TO_ALL)
    write_tables(g, s);
  if (s->family)
    WRITE(g, ", clique: c%u", s->family->index);
}

void write_step(generator *g, const step *s, const char *when, const char *more) {
  if (s->kind == RING || s->kind == PAIR) {
    write_messages(g, s);
  } else {
    write_arguments(g, s);
    when = when || !s->family ? when : "rank >= 0";
  }
  WRITE(g, ", stream: %s%s%s%s},\n", stream_names[s->stream], when ? ", when: " : "",
        when ? when : "", more);
}

void add_step(generator *g, const step *s) {
  order_step(g, s);
  write_step(g, s, NULL, s->kind < RING ? rh_format(", label: l%u", g->progress.names++).text : "");
  reference_apply(*s, g->turn, g->active);
}
