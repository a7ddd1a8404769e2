// Random timed jobs, whose ops must keep their times to the nanosecond however hosts are held back,
// whatever runs on other nodes, and however devices are numbered. A given time must be exact.
#include <inttypes.h>
#include <stdio.h>

#include "base/draw.h"
#include "base/units.h"
#include "mock/backend.h"
#include "rehearse/rehearse.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"
#include "support/check.h"

// A copy of a job takes two leaves, of two nodes with two GPUs each.
enum {
  GPUS_PER_NODE = 2,
  GPUS_PER_LEAF = 4,
  GPUS = 8,
  STREAMS = 3,
  MOST_COPIES = 4,
  NEVER_HELD = 1 << 30
};

typedef struct generator {
  uint64_t seed;
  rh_string_builder *text;
  uint32_t names;
  uint32_t event_space; // a graph has events of its own
  bool is_in_graph;
} generator;

static uint32_t below(generator *g, uint32_t bound) {
  return (uint32_t)(draw(&g->seed) % bound);
}

#define ONE_OF(g, ...) \
  ((const char *const[]){__VA_ARGS__})[below(g, RH_LENGTH(((const char *const[]){__VA_ARGS__})))]

// Each draw is a statement of its own, so that every compiler makes the same job of a seed.
static void add_stream(generator *g, const char *key) {
  rh_append(g->text, "%s: s%u, ", key, below(g, STREAMS));
}

static void add_clique(generator *g) {
  rh_append(g->text, "clique: %s, ", ONE_OF(g, "all", "twin", "node", "rail", "far"));
}

// `replica % 8` is a device's place in its copy.
static void add_condition(generator *g) {
  if (below(g, 5) == 0)
    rh_append(g->text, "when: replica %% 8 %% 3 != %u, ", below(g, 3));
}

static void add_transfer(generator *g) {
  const char *size = ONE_OF(g, "8", "64KiB", "1MiB", "1MiB", "24MiB");
  const uint32_t kind = below(g, 7);
  if (kind == 0) {
    rh_append(g->text, "group: {");
    add_stream(g, "stream");
    const char *clique = ONE_OF(g, "all", "twin", "rail");
    rh_append(g->text,
              "do: [send: {clique: %s, in: 'x[:%s]', peer: (rank + 1) %% ranks}, "
              "recv: {clique: %s, out: 'y[:%s]', peer: (rank - 1) %% ranks}]}",
              clique, size, clique, size);
    return;
  }
  static const char *const kinds[] = {NULL,     "all_reduce", "all_reduce", "broadcast",
                                      "reduce", "all_to_all", "permute"};
  rh_append(g->text, "%s: {in: 'x[:%s]', out: 'y[:%s]', ", kinds[kind], size, size);
  add_stream(g, "stream");
  add_clique(g);
  if (kind == 3 || kind == 4)
    rh_append(g->text, "root: %u %% ranks, ", below(g, GPUS));
  if (kind == 6)
    rh_append(g->text, "to: (rank + %u) %% ranks, ", below(g, GPUS));
  rh_append(g->text, "%s}", below(g, 8) ? "" : "time: 150us, source: timed");
}

static void add_local(generator *g) {
  const uint32_t kind = below(g, 7);
  if (kind < 3) {
    rh_append(g->text, "compute: {time: %s, ",
              ONE_OF(g, "1us", "40us", "300us", "(replica % 8 + 1) * 17us"));
  } else if (kind < 5) {
    rh_append(g->text, "wait: {");
    add_stream(g, "for");
  } else {
    rh_append(g->text, "%s: {event: e%u_%u, ", kind == 5 ? "record" : "wait", g->event_space,
              below(g, 2));
  }
  add_condition(g);
  add_stream(g, "stream");
  rh_append(g->text, "}");
}

static void add_host_thunk(generator *g) {
  const uint32_t kind = below(g, 6);
  if (kind == 0) {
    rh_append(g->text, "sleep: {time: replica %% 8 %% 3 * %s", ONE_OF(g, "3us", "200us"));
  } else if (kind < 3) {
    rh_append(g->text, "barrier: {");
    add_clique(g);
  } else if (kind < 5) {
    rh_append(g->text, "sync: {");
    add_condition(g);
    if (below(g, 3))
      add_stream(g, "stream");
  } else {
    rh_append(g->text, "conditional: {buffer: flag, ");
    add_stream(g, "stream");
    rh_append(g->text, "branches: [[], [");
    add_local(g);
    rh_append(g->text, "]]");
  }
  rh_append(g->text, "}");
}

static void add_block(generator *g, uint32_t depth);

static void add_container(generator *g, uint32_t depth) {
  const uint32_t kind = below(g, 5);
  const generator outer = *g;
  const uint32_t name = ++g->names;
  if (kind == 0 && !g->is_in_graph) {
    g->is_in_graph = true;
    g->event_space = name;
    rh_append(g->text, "graph: {");
    add_stream(g, "stream");
  } else if (kind == 1) {
    rh_append(g->text, "async_start: {as: a%u, ", name);
    add_stream(g, "stream");
  } else {
    rh_append(g->text, "repeat: {times: %u, ", below(g, depth ? 4 : 14));
  }
  rh_append(g->text, "do: ");
  add_block(g, depth + 1);
  rh_append(g->text, "}");
  g->is_in_graph = outer.is_in_graph;
  g->event_space = outer.event_space;
  if (kind != 1)
    return;
  rh_append(g->text, ", ");
  add_local(g);
  rh_append(g->text, ", async_done: {for: a%u, ", name);
  add_stream(g, "stream");
  rh_append(g->text, "}");
}

static void add_block(generator *g, uint32_t depth) {
  rh_append(g->text, "[");
  for (uint32_t left = depth ? 1 + below(g, 3) : 3 + below(g, 5); left; left--) {
    const uint32_t kind = below(g, depth == 0 ? 14 : depth == 1 ? 11 : 9);
    if (kind < 4)
      add_transfer(g);
    else if (kind < 8 || (kind == 8 && g->is_in_graph))
      add_local(g);
    else if (kind == 8)
      add_host_thunk(g);
    else
      add_container(g, depth);
    rh_append(g->text, depth ? ", " : ",\n    ");
  }
  rh_append(g->text, "]");
}

// How a job is run.
typedef struct variant {
  const char *name;
  uint32_t window;
  uint32_t copies;
  uint32_t idle_copies;
  bool is_renumbered;
  bool shuffles_ties;
  bool skips_races;
  uint64_t memory;
} variant;

// Leaves swap places, and so do the nodes of a leaf, and the two GPUs of all nodes alike.
static uint32_t id_of(uint64_t seed, const variant *v, uint32_t replica) {
  const uint32_t leaves = (v->copies + v->idle_copies) * GPUS / GPUS_PER_LEAF;
  const uint32_t leaf = replica / GPUS_PER_LEAF;
  if (!v->is_renumbered)
    return replica;
  const uint32_t swaps = (uint32_t)((rh_mix(seed + leaf) & GPUS_PER_NODE) | (seed & 1));
  return (leaves - 1 - leaf) * GPUS_PER_LEAF + (replica % GPUS_PER_LEAF ^ swaps);
}

// The runtime would split cliques of one id from `all` only where that is the whole job, which
// makes one copy another job than each of several.
static void add_devices(generator *g, uint64_t seed, const variant *v) {
  const uint32_t count = (v->copies + v->idle_copies) * GPUS;
  rh_append(g->text, "scenario: 1\nparams: {n: %u}\ndevices: {assignment: [", count / GPUS);
  for (uint32_t replica = 0; replica < count; replica++)
    rh_append(g->text, "[%u], ", id_of(seed, v, replica));
  rh_append(g->text, "]}\nprocesses: %u\n", below(g, 4) ? count : count / GPUS_PER_NODE);
  rh_append(g->text, "cliques:\n"
                     "  all: '[n,8]<=[n*8]'\n"
                     "  twin: {groups: '[n,8]<=[n,2,2,2]T(0,3,2,1)', id: 1}\n"
                     "  node: {groups: '[n*4,2]<=[n*8]', split_from: all}\n"
                     "  rail: {groups: '[n*2,4]<=[n,4,2]T(0,2,1)', id: 2}\n"
                     "  far: {groups: '[n*4,2]<=[n,2,4]T(0,2,1)', id: 3}\n"
                     "buffers: {x: {type: u8, count: 24MiB, init: 0}, y: {type: u8, count: 24MiB}, "
                     "flag: {type: i32, count: 1, init: replica %% 2}}\n");
}

static void add_conditions(generator *g, uint64_t seed, const variant *v) {
  rh_append(g->text, "machine: {gpus_per_node: 2, nic: {count: %u}, ", 1 + below(g, 2));
  rh_append(g->text, "host: {launch_time: %s}, ", ONE_OF(g, "0us", "2us", "2us", "30us"));
  rh_append(g->text, "network: {nodes_per_leaf: 2, oversubscription: %u}}\n", 1 + below(g, 3));
  rh_append(g->text, "assume: {%s}\n",
            ONE_OF(g, "", "", "", "runtime_connect: false, first_use_blocks_host: false",
                   "kernel_overlap: false", "send_buffering: 1MiB", "launch_queue: 5",
                   "launch_queue: 1024"));
  rh_append(g->text, "acquire: %s\nfaults: [", ONE_OF(g, "prepare", "lazy"));
  const uint32_t slow = below(g, 3 * GPUS);
  for (uint32_t copy = 0; slow < GPUS && copy < v->copies; copy++)
    rh_append(g->text, "slow_device: {device: %u, factor: 3}, ",
              id_of(seed, v, copy * GPUS + slow));
  rh_append(g->text, "]\n");
}

// The programs of a seed are the same in every variant.
static const char *generate(rh_arena *arena, uint64_t seed, const variant *v) {
  rh_string_builder text = {.arena = arena};
  generator g = {seed, &text};
  add_devices(&g, seed, v);
  add_conditions(&g, seed, v);
  rh_append(&text, "programs:\n- name: first\n  where: replica < %u\n  thunks: ", v->copies * GPUS);
  add_block(&g, 0);
  const uint32_t second = below(&g, 10);
  if (second < 2) {
    rh_append(&text, "\n- after: [first]\n  where: replica < %u\n  thunks: ", v->copies * GPUS);
    add_block(&g, 0);
  } else if (second == 2) {
    rh_append(&text,
              "\n- name: rival\n  where: replica < %u\n"
              "  thunks: [repeat: {times: 9, do: [compute: {time: 90us}, sync: {}]}]",
              v->copies * GPUS);
  } else if (second == 3) {
    rh_append(&text,
              "\n- name: rival\n  where: replica < %u\n"
              "  thunks: [repeat: {times: 5, do: [compute: {time: 2us}, lock: {mutex: m}, "
              "sleep: {time: 40us}, unlock: {mutex: m}, sync: {}]}]",
              v->copies * GPUS);
  }
  const char *scenario;
  assert_ok(rh_string_finish(&text, &scenario));
  return scenario;
}

typedef struct timing {
  rh_outcome outcome;
  uint64_t holds;
  bool shares_links;
  uint64_t timed_ops;
  uint64_t mistimed_ops;                // that did not take their given time
  uint64_t digests[MOST_COPIES * GPUS]; // of the times of each replica's ops, and of their split
} timing;

static void sum_up(const rh_job *job, const rh_result *result, timing *t) {
  const rh_device_list *devices = job->assignment.devices;
  t->outcome = result->outcome;
  for (const rh_op *op = result->ops.items; op < result->ops.items + result->ops.count; op++) {
    const rh_thunk_info *thunk = rh_thunk_get_info(op->site.thunk);
    if (thunk->source && strcmp(thunk->source, "timed") == 0) {
      t->timed_ops++;
      t->mistimed_ops += op->finished - op->arrived != 150 * RH_MICROSECOND;
    }
    const int64_t facts[] = {thunk->index, op->enqueued, op->started, op->arrived, op->finished};
    t->digests[rh_device_list_find(devices, op->device)] +=
        rh_key_of_bytes(facts, sizeof facts, 0).low;
  }
  for (size_t i = 0; result->answers && i < result->answers->devices.count; i++) {
    const rh_device_split *split = &result->answers->devices.items[i];
    t->digests[rh_device_list_find(devices, split->device)] +=
        rh_key_of_bytes(&split->split, sizeof split->split, 0).low;
  }
  for (size_t i = 0; result->answers && i < result->answers->links.count; i++)
    t->shares_links |= result->answers->links.items[i].shared > 0;
}

static timing simulate(const char *scenario, const variant *v) {
  rh_context *context;
  rh_scenario *read;
  rh_job *job;
  const rh_machine *machine;
  rh_backend *backend;
  rh_result *result;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("timed.yaml", scenario, strlen(scenario), &read));
  assert_ok(rh_scenario_build(read, context, NULL, 0, &job));
  assert_ok(rh_machine_read(context, &read->document, rh_node_get(read->document.root, "machine"),
                            &job->constants, &machine));
  rh_scenario_destroy(read);
  assert_ok(rh_sim_create(context, machine, &backend));
  ((rh_virtual_backend *)backend)->fixed_window = v->window;
  const rh_cluster_options options = {.limits.memory = v->memory,
                                      .seed = v->shuffles_ties,
                                      .record_all = true,
                                      .skips_races = v->skips_races};
  assert_ok(rh_run(job, backend, &options, NULL, &result));
  timing t = {.holds = ((rh_virtual_backend *)backend)->throttle_count};
  sum_up(job, result, &t);
  rh_backend_destroy(backend);
  rh_result_destroy(result);
  rh_context_destroy(context);
  return t;
}

static const variant reference = {"no host held back", NEVER_HELD, .copies = 1};
static const variant variants[] = {
    {"the usual windows", .copies = 1},
    {"a window of 1", 1, .copies = 1},
    {"a window of 5, and no search for races", 5, .copies = 1, .skips_races = true},
    {"little memory", .memory = 512 << 10, .copies = 1},
    {"three copies", 2, .copies = 3},
    {"idle devices", 3, .copies = 1, .idle_copies = 2},
    {"other numbers", 2, .copies = 2, .idle_copies = 1, .is_renumbered = true},
    {"shuffled ties", 2, .copies = 1, .shuffles_ties = true},
};

typedef struct tally {
  uint64_t shared;
  uint64_t timed; // of those
  uint64_t limited;
  uint64_t held[RH_LENGTH(variants)];
  uint64_t holds;
} tally;

// cmocka would cut the scenario short.
static void fail_with(uint64_t seed, const variant *v, const char *scenario) {
  fprintf(stderr, "# Seed %" PRIu64 " goes wrong with %s\n%s\n", seed, v->name, scenario);
  fail();
}

static void try_seed(uint64_t seed, tally *counts) {
  rh_arena arena = {0};
  const char *plain = generate(&arena, seed, &reference);
  const timing expected = simulate(plain, &reference);
  if (expected.outcome != RH_OUTCOME_COMPLETED || expected.holds || expected.mistimed_ops)
    fail_with(seed, &reference, plain);
  counts->shared += expected.shares_links;
  counts->timed += expected.shares_links && expected.timed_ops;
  for (const variant *v = variants; v < variants + RH_LENGTH(variants); v++) {
    // Two programs that act on a device in the same nanosecond race, and the seed picks the winner.
    if (v->shuffles_ties && strstr(plain, "name: rival"))
      continue;
    const char *scenario = generate(&arena, seed, v);
    const timing found = simulate(scenario, v);
    if (v->memory && found.outcome == RH_OUTCOME_LIMIT) {
      counts->limited++;
      continue;
    }
    for (uint32_t replica = 0; replica < v->copies * GPUS; replica++)
      if (found.outcome != RH_OUTCOME_COMPLETED ||
          found.digests[replica] != expected.digests[replica % GPUS])
        fail_with(seed, v, scenario);
    counts->held[v - variants] += found.holds > 0;
    counts->holds += found.holds;
  }
  rh_arena_free(&arena);
}

static uint64_t setting(const char *name, uint64_t usual) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : usual;
}

static void times_depend_only_on_the_job_and_the_machine(void **state) {
  const uint64_t first = setting("REHEARSE_FIRST_SEED", 1);
  const uint64_t count = setting("REHEARSE_PROGRAMS", 150);
  tally counts = {0};
  for (uint64_t seed = first; seed < first + count; seed++)
    try_seed(seed, &counts);
  print_message("%" PRIu64 " jobs, %" PRIu64 " with a shared link, %" PRIu64
                " out of memory; hosts were held back %" PRIu64 " times\n",
                count, counts.shared, counts.limited, counts.holds);
  for (size_t i = 0; i < RH_LENGTH(variants); i++) {
    print_message("  with %s, in %" PRIu64 " jobs\n", variants[i].name, counts.held[i]);
    assert_true(count < 100 || counts.held[i] > count / 10);
  }
  assert_true(count < 100 || (counts.shared > count / 5 && counts.timed > count / 50));
}

// Each has a case that only one job in thousands has: a send buffered late after connecting, a
// program about to begin during the check for a hang, and programs that tie for the launch queue.
static void rare_cases_keep_their_times(void **state) {
  static const uint64_t seeds[] = {1810, 1935, 3022, 3474};
  tally counts = {0};
  for (size_t i = 0; i < RH_LENGTH(seeds); i++)
    try_seed(seeds[i], &counts);
  assert_true(counts.holds > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(times_depend_only_on_the_job_and_the_machine),
      cmocka_unit_test(rare_cases_keep_their_times),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
