// The race detector against the definition: every pair of accesses, and a happens-before relation
// that is closed by brute force. The programs are random work on several streams of one device.
#include "generated/trial.h"

enum {
  PROGRAMS = 400,
  MOST_NODES = 512,
  STREAMS = 3,
  EVENTS = 2,
  CLIQUES = 2,
  BUFFERS = 2,
  LENGTH = 40,
  MOST_TURNS = 24,
  MOST_THUNKS = 16,
  FIRST_LINE = 6,
  MOST_REPORTED = 20
};

typedef enum action {
  COMPUTE,
  COPY,
  BROADCAST,
  GROUP,
  LOOK,
  RECORD,
  WAIT_FOR_EVENT,
  WAIT_FOR_STREAM,
  SYNC_STREAM,
  SYNC_DEVICE,
  ACTION_COUNT
} action;

typedef struct range {
  uint32_t buffer;
  uint32_t low;
  uint32_t count;
  bool slides; // by one element a turn
} range;

// One a line. A group has two, whose second is on the next line.
typedef struct thunk {
  action action;
  uint32_t stream;
  uint32_t other; // stream, event or clique
  range in;
  range out;
} thunk;

// Something that happens at one moment, with all that is sure to come before it.
typedef struct node {
  bool follows[MOST_NODES];
  uint32_t line;
  uint64_t reads[BUFFERS];
  uint64_t writes[BUFFERS];
} node;

// Each number is the latest node of its kind. Node 0 is the start.
typedef struct history {
  node nodes[MOST_NODES];
  uint32_t count;
  uint32_t host;
  uint32_t streams[STREAMS];
  uint32_t events[EVENTS];
  uint32_t cliques[CLIQUES];
} history;

static void follow(history *h, uint32_t later, uint32_t earlier) {
  h->nodes[later].follows[earlier] = true;
  for (uint32_t i = 0; i < earlier; i++)
    h->nodes[later].follows[i] |= h->nodes[earlier].follows[i];
}

static uint32_t add_node(history *h, uint32_t earlier) {
  assert_true(++h->count < MOST_NODES);
  follow(h, h->count, h->host);
  follow(h, h->count, earlier);
  return h->count;
}

static void note_accesses(node *n, const thunk *th, uint32_t line, uint32_t turn) {
  n->line = line;
  n->reads[th->in.buffer] = (((uint64_t)1 << th->in.count) - 1)
                            << (th->in.low + th->in.slides * turn);
  if (th->action != LOOK)
    n->writes[th->out.buffer] = (((uint64_t)1 << th->out.count) - 1)
                                << (th->out.low + th->out.slides * turn);
}

// Calls that share a stream or a clique are one kernel, which begins and ends as a whole.
static void launch(history *h, const thunk *calls, uint32_t count, uint32_t line, uint32_t turn) {
  const uint32_t start = add_node(h, 0);
  for (uint32_t i = 0; i < count; i++) {
    follow(h, start, h->streams[calls[i].stream]);
    follow(h, start, h->cliques[calls[i].other]);
  }
  for (uint32_t i = 0; i < count; i++)
    note_accesses(&h->nodes[add_node(h, start)], &calls[i], line + i, turn);
  const uint32_t end = add_node(h, start + 1);
  follow(h, end, start + count);
  for (uint32_t i = 0; i < count; i++)
    h->streams[calls[i].stream] = h->cliques[calls[i].other] = end;
}

// Returns how many thunks that was.
static uint32_t happen(history *h, const thunk *th, uint32_t line, uint32_t turn) {
  if (th->action == GROUP || th->action == BROADCAST) {
    const bool are_one =
        th->action == GROUP && (th[0].stream == th[1].stream || th[0].other == th[1].other);
    launch(h, th, 1U + are_one, line, turn);
    return 1U + are_one;
  }
  const uint32_t now = add_node(h, h->streams[th->stream]);
  if (th->action <= LOOK)
    note_accesses(&h->nodes[now], th, line, turn);
  if (th->action == RECORD)
    h->events[th->other] = now;
  if (th->action == WAIT_FOR_EVENT || th->action == WAIT_FOR_STREAM)
    follow(h, now, (th->action == WAIT_FOR_EVENT ? h->events : h->streams)[th->other]);
  for (uint32_t stream = 0; th->action == SYNC_DEVICE && stream < STREAMS; stream++)
    follow(h, now, h->streams[stream]);
  *(th->action == LOOK || th->action >= SYNC_STREAM ? &h->host : &h->streams[th->stream]) = now;
  return 1;
}

typedef struct program {
  thunk thunks[MOST_THUNKS + 1];
  uint32_t count;
  uint32_t loop_start;
  uint32_t loop_end;
  uint32_t turns;
  bool races[MOST_THUNKS + 1][MOST_THUNKS + 1];
} program;

static void find_races(trial *t, program *p) {
  history *h;
  assert_ok(RH_NEW(&t->arena, h, 1));
  for (uint32_t i = 0, turn = 0; i < p->count;) {
    i += happen(h, &p->thunks[i], i, turn);
    if (i == p->loop_end && ++turn < p->turns)
      i = p->loop_start;
  }
  for (uint32_t later = 1; later <= h->count; later++) {
    for (uint32_t earlier = 1; earlier < later; earlier++) {
      const node *a = &h->nodes[earlier];
      const node *b = &h->nodes[later];
      for (size_t i = 0; i < BUFFERS && !b->follows[earlier]; i++)
        if ((a->writes[i] & (b->reads[i] | b->writes[i])) | (a->reads[i] & b->writes[i]))
          p->races[a->line][b->line] = p->races[b->line][a->line] = true;
    }
  }
}

static range random_range(trial *t, uint32_t buffer, uint32_t count, bool is_in_loop) {
  const bool slides = is_in_loop && !one_in(t, 3);
  const bool is_near = slides || one_in(t, 2);
  return (range){buffer, below(t, (is_near ? LENGTH - MOST_TURNS : LENGTH) - count), count, slides};
}

static rh_short_string slice_of(range r) {
  const char *slide = r.slides ? " + turn" : "";
  return rh_format("'b%u[%u%s:%u%s]'", r.buffer, r.low, slide, r.low + r.count, slide);
}

static void write_thunk(trial *t, const thunk *th, bool ends_group) {
  const rh_short_string in = slice_of(th->in);
  const rh_short_string out = slice_of(th->out);
  if (th->action == COMPUTE)
    ADD(t, "compute: {time: 1us, in: [%s], out: [%s], ", in.text, out.text);
  if (th->action == COPY)
    ADD(t, "copy: {in: %s, out: %s, ", in.text, out.text);
  if (th->action == BROADCAST || th->action == GROUP)
    ADD(t, "%sbroadcast: {in: %s, out: %s, clique: c%u, ",
        th->action == GROUP ? "group: {do: [" : "", in.text, out.text, th->other);
  if (th->action == LOOK)
    ADD(t, "conditional: {buffer: %s, branches: [[]], ", in.text);
  if (th->action == RECORD || th->action == WAIT_FOR_EVENT)
    ADD(t, "%s: {event: e%u, ", th->action == RECORD ? "record" : "wait", th->other);
  if (th->action == WAIT_FOR_STREAM)
    ADD(t, "wait: {for: s%u, ", th->other);
  if (th->action >= SYNC_STREAM)
    ADD(t, "sync: {");
  if (th->action != SYNC_DEVICE)
    ADD(t, "stream: s%u", th->stream);
  ADD(t, "}%s,", ends_group ? "]}" : "");
}

static void add_thunks(trial *t, program *p, uint32_t count, bool is_in_loop) {
  const uint32_t end = p->count + count;
  for (bool ends_group = false; p->count < end; p->count++) {
    thunk *th = &p->thunks[p->count];
    th->action = ends_group ? BROADCAST : below(t, one_in(t, 4) ? LOOK : ACTION_COUNT);
    if (th->action == GROUP && p->count + 1 == end)
      th->action = COMPUTE;
    th->stream = below(t, STREAMS);
    th->other = below(t, th->action == WAIT_FOR_STREAM ? STREAMS : 2);
    const uint32_t length = th->action == LOOK || one_in(t, 2) ? 1 : 1 + below(t, 12);
    th->in = random_range(t, below(t, BUFFERS), length, is_in_loop);
    th->out = random_range(t, th->action == COMPUTE ? below(t, BUFFERS) : !th->in.buffer, length,
                           is_in_loop);
    write_thunk(t, th, ends_group);
    ADD(t, "\n  ");
    ends_group = th->action == GROUP;
  }
}

static void write_scenario(trial *t, program *p) {
  ADD(t,
      "scenario: 1\ndevices: 1\ncliques: {c0: [[0]], c1: {groups: [[0]], id: 1}}\n"
      "buffers: {b0: &zeros {type: i32, count: %d, init: 0}, b1: *zeros}\nthunks: [\n  ",
      LENGTH);
  add_thunks(t, p, below(t, 5), false);
  p->loop_start = p->count;
  p->turns = 1 + below(t, one_in(t, 2) ? 2 : MOST_TURNS);
  ADD(t, "repeat: {times: %u, as: turn, do: [", p->turns);
  add_thunks(t, p, 1 + below(t, 5), true);
  p->loop_end = p->count;
  ADD(t, "]}, ");
  add_thunks(t, p, below(t, 6), false);
  ADD(t, "]\n");
}

// Returns the two thunks as a set.
static uint32_t check_report(trial *t, const program *p, const rh_finding *finding) {
  const char *first = strstr(finding->message, "line ");
  const char *second = first ? strstr(first + 1, "line ") : NULL;
  trial_require(t, finding->kind == RH_FINDING_RACE && second, "%s", finding->message);
  const unsigned long a = strtoul(first + strlen("line "), NULL, 10) - FIRST_LINE;
  const unsigned long b = strtoul(second + strlen("line "), NULL, 10) - FIRST_LINE;
  trial_require(t, a < p->count && b < p->count && p->races[a][b], "a false alarm: %s",
                finding->message);
  return 1U << a | 1U << b;
}

// An access hides the earlier ones that it covers, so not every pair is told. But of each pair that
// races, one side is.
static void compare_with_all_pairs(trial *t, void *state) {
  program p = {0};
  write_scenario(t, &p);
  trial_load(t);
  find_races(t, &p);
  rh_result *result = trial_run(t, t->seed % 2 ? "mock" : "sim", t->seed % 3, NULL);
  trial_require(t, result->outcome == RH_OUTCOME_COMPLETED, "%s", trial_describe(t, result));
  uint32_t told = 0;
  for (size_t i = 0; i < result->findings.count; i++)
    told |= check_report(t, &p, &result->findings.items[i]);
  for (uint32_t a = 0; a < p.count && result->findings.count < MOST_REPORTED; a++)
    for (uint32_t b = 0; b < p.count; b++)
      trial_require(t, !p.races[a][b] || told & (1U << a | 1U << b),
                    "lines %u and %u race, but the run gives %s", FIRST_LINE + a, FIRST_LINE + b,
                    trial_describe(t, result));
  ((int *)state)[told != 0]++;
  rh_result_destroy(result);
}

static void races_are_those_of_the_definition(void **state) {
  int counts[2] = {0};
  if (for_each_trial(PROGRAMS, compare_with_all_pairs, counts))
    assert_true(counts[0] > PROGRAMS / 4 && counts[1] > PROGRAMS / 4);
  print_message("%d without a race, %d with one\n", counts[0], counts[1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(races_are_those_of_the_definition)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
