// Random jobs with much symmetry, and a few things that break it. A folded run must say of every
// device what a run on all devices says, to the nanosecond.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/draw.h"
#include "mock/backend.h"
#include "rehearse/rehearse.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"
#include "support/check.h"

enum {
  STREAMS = 3
};

// The devices are a mesh of `stages` x `replicas` x `shards`.
typedef struct generator {
  uint64_t seed;
  rh_string_builder *text;
  uint32_t stages;
  uint32_t replicas;
  uint32_t shards;
  bool is_faulty; // it may race, hang or fail
  bool is_in_graph;
} generator;

static uint32_t below(generator *g, uint32_t bound) {
  return (uint32_t)(draw(&g->seed) % RH_MAX_OF(bound, 1));
}

#define ONE_OF(g, ...) \
  ((const char *const[]){__VA_ARGS__})[below(g, RH_LENGTH(((const char *const[]){__VA_ARGS__})))]

#define NUMBER_OF(g, ...) \
  ((const uint32_t[]){__VA_ARGS__})[below(g, RH_LENGTH(((const uint32_t[]){__VA_ARGS__})))]

static uint32_t devices_of(const generator *g) {
  return g->stages * g->replicas * g->shards;
}

// Each draw is a statement of its own, so that every compiler makes the same job of a seed.
static void add_stream(generator *g, const char *key) {
  rh_append(g->text, "%s: s%u, ", key, below(g, STREAMS));
}

static const char *choose_clique(generator *g) {
  return ONE_OF(g, "tensor", "tensor", "data", "data", "twin", "pipe", "stage", "world", "mixed");
}

static const char *choose_size(generator *g) {
  return ONE_OF(g, "192", "48KiB", "3MiB", "3MiB", "24MiB");
}

static void add_condition(generator *g) {
  if (below(g, 5) == 0)
    rh_append(g->text, "when: '%s', ",
              ONE_OF(g, "replica < d * t", "replica % t == 0", "replica / t % 2", "replica != 1"));
}

// Each stream has buffers of its own, unless the job may race.
static uint32_t choose_buffers(generator *g, uint32_t stream) {
  return g->is_faulty && below(g, 6) == 0 ? 0 : stream;
}

static void add_ring(generator *g) {
  const uint32_t stream = below(g, STREAMS);
  const uint32_t buffers = choose_buffers(g, stream);
  const char *clique = choose_clique(g);
  const char *size = choose_size(g);
  const uint32_t step = 1 + below(g, 2);
  const uint32_t ways = 1 + below(g, 2);
  rh_append(g->text, "group: {stream: s%u, do: [", stream);
  for (uint32_t way = 0; way < ways; way++)
    rh_append(g->text,
              "send: {clique: %s, in: 'x%u[:%s / %u]', peer: (rank %c %u) %% ranks}, "
              "recv: {clique: %s, out: 'y%u[%u * 24MiB:%u * 24MiB + %s / %u]', "
              "peer: (rank %c %u) %% ranks}, ",
              clique, buffers, size, way + 1, "+-"[way], step, clique, buffers, way, way, size,
              way + 1, "-+"[way], step);
  rh_append(g->text, "]}");
}

static void add_pipeline(generator *g) {
  const uint32_t stream = below(g, STREAMS);
  const char *clique = ONE_OF(g, "pipe", "pipe", "pipe", "tensor");
  const char *size = choose_size(g);
  const bool wraps = g->is_faulty && below(g, 4) == 0;
  rh_append(g->text,
            "repeat: {times: %u, stream: s%u, do: ["
            "recv: {clique: %s, out: 'y%u[:%s]', peer: (rank - 1) %% ranks, when: rank > -%d}, "
            "compute: {time: 50us}, "
            "send: {clique: %s, in: 'x%u[:%s]', peer: (rank + 1) %% ranks, "
            "when: rank < ranks - 1 + %d}]}",
            1 + below(g, 3), stream, clique, stream, size, wraps, clique, stream, size, wraps);
}

static void add_slices(generator *g, const char *kind, uint32_t buffers) {
  const char *size = choose_size(g);
  const bool gathers = strcmp(kind, "all_gather") == 0;
  if (!gathers && strcmp(kind, "reduce_scatter") != 0) {
    const bool differs = g->is_faulty && below(g, 12) == 0;
    const char *more = differs ? " + replica / t % 2 * ranks" : "";
    rh_append(g->text, "in: 'x%u[:%s / ranks * ranks%s]', out: 'y%u[:%s / ranks * ranks%s]', ",
              buffers, size, more, buffers, size, more);
    return;
  }
  const bool is_in_place = below(g, 2);
  const char *place = g->is_faulty && below(g, 4) == 0 ? "0" : "rank";
  rh_append(g->text, "%s: 'y%u[:%s / ranks * ranks]', ", gathers ? "out" : "in", buffers, size);
  rh_append(g->text, "%s: '%c%u[%s * (%s / ranks):(%s + 1) * (%s / ranks)]', ",
            gathers ? "in" : "out", is_in_place ? 'y' : 'x', buffers, place, size, place, size);
}

static void add_collective(generator *g) {
  const char *kind = ONE_OF(g, "all_reduce", "all_reduce", "all_reduce", "all_gather",
                            "reduce_scatter", "all_to_all", "broadcast", "reduce", "permute");
  const uint32_t stream = below(g, STREAMS);
  const bool is_rooted = strcmp(kind, "broadcast") == 0 || strcmp(kind, "reduce") == 0;
  const bool permutes = strcmp(kind, "permute") == 0;
  const char *clique =
      is_rooted || permutes ? ONE_OF(g, "tensor", "data", "pipe", "stage") : choose_clique(g);
  rh_append(g->text, "%s: {stream: s%u, clique: %s, ", kind, stream, clique);
  add_slices(g, kind, choose_buffers(g, stream));
  if (is_rooted)
    rh_append(g->text, "root: %u %% ranks, ", below(g, 3));
  if (permutes)
    rh_append(g->text, "%s, ",
              ONE_OF(g, "to: (rank + 1) % ranks", "to: (rank + 2) % ranks", "to: rank - 1",
                     "to: ranks - 1 - rank", "pairs: [[0, ranks - 1]]"));
  if (g->is_faulty && below(g, 8) == 0)
    add_condition(g);
  rh_append(g->text, "%s}", below(g, 10) ? "" : "time: 150us");
}

static void add_local(generator *g) {
  const uint32_t kind = below(g, 6);
  if (kind < 3 && below(g, 2)) {
    rh_append(g->text, "compute: {%s, ",
              ONE_OF(g, "flops: 1e9", "flops: 2e11", "bytes: 300MB",
                     "flops: (replica % 2 + 1) * 3e10, bytes: 50MB"));
  } else if (kind < 3) {
    rh_append(g->text, "compute: {time: '%s', ",
              ONE_OF(g, "1us", "40us", "300us", "(replica / (d * t) + 1) * 17us",
                     "(replica % 2 + 1) * 90us"));
  } else if (kind == 3) {
    rh_append(g->text, "fill: {out: 'x0[:4096]', value: '%s', ",
              g->is_faulty && below(g, 4) == 0 ? "6 / (replica - 3)"
                                               : ONE_OF(g, "(replica + i) % 7", "replica + i"));
    rh_append(g->text, "stream: s0}");
    return;
  } else {
    rh_append(g->text, "wait: {");
    add_stream(g, "for");
  }
  add_condition(g);
  add_stream(g, "stream");
  rh_append(g->text, "}");
}

static void add_host_thunk(generator *g) {
  const uint32_t kind = below(g, 3);
  if (kind == 0) {
    rh_append(g->text, "sleep: {time: %s", ONE_OF(g, "3us", "replica % 2 * 200us"));
  } else if (kind == 1) {
    rh_append(g->text, "barrier: {clique: %s", choose_clique(g));
  } else {
    rh_append(g->text, "sync: {");
    add_condition(g);
    if (below(g, 3))
      add_stream(g, "stream");
  }
  rh_append(g->text, "}");
}

static void add_block(generator *g, uint32_t depth);

static void add_container(generator *g, uint32_t depth) {
  const bool was_in_graph = g->is_in_graph;
  if (below(g, 4) == 0 && !g->is_in_graph) {
    g->is_in_graph = true;
    rh_append(g->text, "graph: {do: ");
  } else {
    rh_append(g->text, "repeat: {times: %u, do: ", 1 + below(g, 3));
  }
  add_block(g, depth + 1);
  rh_append(g->text, "}");
  g->is_in_graph = was_in_graph;
}

static void add_block(generator *g, uint32_t depth) {
  rh_append(g->text, "[");
  for (uint32_t left = depth ? 1 + below(g, 3) : 2 + below(g, 5); left; left--) {
    const uint32_t kind = below(g, depth ? 11 : 13);
    if (kind < 5)
      add_collective(g);
    else if (kind == 5)
      add_ring(g);
    else if (kind == 6)
      add_pipeline(g);
    else if (kind < 10 || (kind == 10 && g->is_in_graph))
      add_local(g);
    else if (kind == 10)
      add_host_thunk(g);
    else
      add_container(g, depth);
    rh_append(g->text, depth ? ", " : ",\n  ");
  }
  rh_append(g->text, "]");
}

// Ids may run backwards, or start in the middle of a node.
static uint32_t add_devices(generator *g) {
  const uint32_t count = devices_of(g);
  const uint32_t order = below(g, 8);
  const uint32_t first = order == 0 ? 3 : 0;
  rh_append(g->text, "scenario: 1\nparams: {p: %u, d: %u, t: %u}\ndevices: {assignment: [",
            g->stages, g->replicas, g->shards);
  for (uint32_t i = 0; i < count; i++)
    rh_append(g->text, "[%u], ", order == 1 ? count - 1 - i : first + i);
  const uint32_t id = below(g, 2) * 3;
  rh_append(g->text,
            "]}\ncliques:\n"
            "  stage: {groups: '[p,d*t]<=[p*d*t]', id: %u}\n"
            "  tensor: {groups: '[p*d,t]<=[p*d*t]'%s}\n"
            "  data: '[p*t,d]<=[p,d,t]T(0,2,1)'\n"
            "  twin: {groups: '[p*t,d]<=[p,d,t]T(0,2,1)', id: 1}\n"
            "  pipe: '[d*t,p]<=[p,d*t]T(1,0)'\n"
            "  mixed: {groups: '[d,p*t]<=[p,d,t]T(1,2,0)', id: 2}\nbuffers:\n",
            id, below(g, 3) ? "" : ", split_from: stage");
  for (uint32_t s = 0; s < STREAMS; s++)
    rh_append(g->text, "  x%u: {type: u8, count: 48MiB%s}\n  y%u: {type: u8, count: 48MiB}\n", s,
              below(g, 4) ? ", init: 0" : "", s);
  return first;
}

static void add_machine(generator *g, uint32_t first) {
  const uint32_t gpus = NUMBER_OF(g, 2, 2, 4, 4, 4, 8, 3);
  const uint32_t nics = NUMBER_OF(g, 1, 2, 2, 4, 8);
  const uint32_t nodes = (devices_of(g) + gpus - 1) / gpus;
  rh_append(g->text, "machine: {gpus_per_node: %u, nic: {count: %u%s}, ", gpus, nics,
            gpus == 4 && nics == 2 && below(g, 2) ? ", of_gpu: [0, 1, 0, 0]" : "");
  rh_append(g->text, "host: {launch_time: %s}, ", ONE_OF(g, "0us", "2us", "2us", "30us"));
  rh_append(g->text, "nvlink: {nodes_per_domain: %s}, ", ONE_OF(g, "1", "1", "1", "2"));
  rh_append(g->text, "network: {nodes_per_leaf: %s, ", ONE_OF(g, "2", "2", "4", "6"));
  rh_append(g->text, "rails: %s, ", ONE_OF(g, "true", "false"));
  rh_append(g->text, "oversubscription: %s}, ", ONE_OF(g, "1", "2", "5"));
  rh_append(g->text, "links: [%s]}\nfaults: [",
            ONE_OF(g, "", "", "", "", "", "", "", "", "", "{device: 3, factor: 3}",
                   "{node: 1, nic: 0, factor: 2.7}", "{leaf: 0, factor: 6}"));
  if (below(g, 5) == 0)
    rh_append(g->text, "slow_device: {device: %u, factor: 3}, ", first + below(g, devices_of(g)));
  if (below(g, 7) == 0) {
    rh_append(g->text, "slow_link: {node: %u, ", below(g, nodes));
    rh_append(g->text, "nic: %u, factor: 3.3}", below(g, nics));
  }
  rh_append(g->text, "]\n");
}

static const char *generate(rh_arena *arena, uint64_t seed) {
  rh_string_builder text = {.arena = arena};
  generator g = {seed, &text};
  g.stages = NUMBER_OF(&g, 1, 1, 2, 3, 4);
  g.replicas = NUMBER_OF(&g, 2, 4, 4, 6, 8, 8);
  g.shards = NUMBER_OF(&g, 1, 2, 2, 4, 4, 6);
  g.is_faulty = below(&g, 5) == 0;
  add_machine(&g, add_devices(&g));
  rh_append(&text, "assume: {%s}\n",
            ONE_OF(&g, "", "", "", "runtime_connect: false, first_use_blocks_host: false",
                   "kernel_overlap: false", "launch_queue: 3"));
  rh_append(&text, "processes: %s\n", ONE_OF(&g, "p * d * t", "p * d * t", "p * d", "d", "1"));
  rh_append(&text, "acquire: %s\nthunks: ", ONE_OF(&g, "prepare", "lazy"));
  add_block(&g, 0);
  // The simulator holds no values, but finds those that nothing wrote.
  if (seed % 4 == 1)
    rh_append(&text, "\nexpect: {buffers: {'y0[%s]': 0}}",
              ONE_OF(&g, ":8", "100:120", "replica % t:replica % t + 1"));
  const char *scenario;
  assert_ok(rh_string_finish(&text, &scenario));
  return scenario;
}

typedef struct loaded {
  rh_context *context;
  rh_job *job;
  rh_backend *backend;
} loaded;

static loaded load(const char *scenario) {
  loaded l;
  rh_scenario *read;
  const rh_machine *machine;
  assert_ok(rh_context_create(&l.context));
  assert_ok(rh_scenario_parse("folded.yaml", scenario, strlen(scenario), &read));
  assert_ok(rh_scenario_build(read, l.context, NULL, 0, &l.job));
  assert_ok(rh_machine_read(l.context, &read->document, rh_node_get(read->document.root, "machine"),
                            &l.job->constants, &machine));
  rh_scenario_destroy(read);
  assert_ok(rh_sim_create(l.context, machine, &l.backend));
  ((rh_virtual_backend *)l.backend)->avoids_compiling = true;
  return l;
}

static void unload(loaded l) {
  rh_backend_destroy(l.backend);
  rh_context_destroy(l.context);
}

// It does not depend on the order of ops that end at one moment.
static uint64_t digest_of_ops(const rh_result *result) {
  uint64_t digest = 0;
  for (const rh_op *op = result->ops.items; op < result->ops.items + result->ops.count; op++) {
    const int64_t facts[] = {rh_thunk_get_info(op->site.thunk)->index,
                             op->site.iterations[0],
                             op->device.value,
                             op->ranks,
                             (int64_t)op->bytes,
                             op->enqueued,
                             op->started,
                             op->arrived,
                             op->finished};
    digest += rh_key_of_bytes(facts, sizeof facts, 0).low;
  }
  return digest;
}

#define SAME(field)         \
  if (a->field != b->field) \
  return #field

#define SAME_ITEMS(list)                                                                  \
  if (a->list.count != b->list.count ||                                                   \
      (a->list.count &&                                                                   \
       memcmp(a->list.items, b->list.items, a->list.count * sizeof *a->list.items) != 0)) \
  return #list

static bool is_near(double a, double b) {
  return fabs(a - b) <= 1e-12 * a;
}

// Bytes are sums of floats, whose last digit can rank two equally busy links either way.
static const char *compare_links(const rh_answers *a, const rh_answers *b) {
  SAME(links.count);
  for (size_t i = 0; i < a->links.count; i++) {
    const rh_link_use *link = &a->links.items[i];
    bool is_found = is_near(link->utilisation, a->links.items[a->links.count - 1].utilisation) &&
                    a->links.count == RH_BUSIEST_LINKS;
    for (const rh_link_use *other = b->links.items; other < b->links.items + b->links.count;
         other++)
      if (strcmp(link->name, other->name) == 0)
        is_found = is_near(link->bytes, other->bytes) && link->shared == other->shared;
    if (!is_found || !is_near(link->utilisation, b->links.items[i].utilisation))
      return "links";
  }
  return NULL;
}

static rh_nanoseconds length_of_path(const rh_answers *answers) {
  rh_nanoseconds length = 0;
  for (size_t i = 0; i < answers->critical_path.count; i++)
    length += answers->critical_path.items[i].time;
  return length;
}

static const char *compare_answers(const rh_answers *a, const rh_answers *b) {
  SAME_ITEMS(algorithms);
  if (length_of_path(a) != length_of_path(b))
    return "critical paths";
  SAME(time_low);
  SAME(time_high);
  SAME(mean.compute);
  SAME(mean.waiting);
  SAME(devices.count);
  for (size_t i = 0; i < a->devices.count; i++) {
    SAME(devices.items[i].device.value);
    SAME(devices.items[i].split.compute);
    SAME(devices.items[i].split.communication);
  }
  return compare_links(a, b);
}

static const char *compare_verdicts(const rh_result *a, const rh_result *b) {
  SAME(outcome);
  SAME(passed);
  SAME(checks.count);
  SAME(findings.count);
  for (size_t i = 0; i < a->checks.count; i++)
    SAME(checks.items[i].verdict);
  for (size_t i = 0; i < a->findings.count; i++)
    if (strcmp(a->findings.items[i].message, b->findings.items[i].message) != 0)
      return "findings";
  return NULL;
}

// Returns what differs, or NULL.
static const char *compare(const rh_result *a, const rh_result *b) {
  if (compare_verdicts(a, b))
    return compare_verdicts(a, b);
  SAME(first_start);
  SAME(last_end);
  SAME(op_total);
  SAME(device_stride);
  SAME(ops.count);
  SAME_ITEMS(thunks);
  if (digest_of_ops(a) != digest_of_ops(b) || !a->device_totals != !b->device_totals)
    return "ops";
  for (uint32_t d = 0; a->device_totals && d < a->device_count; d++) {
    SAME(device_totals[d].device.value);
    SAME(device_totals[d].calls);
    SAME(device_totals[d].waiting);
  }
  return a->answers ? compare_answers(a->answers, b->answers) : NULL;
}

// cmocka would cut the scenario short.
static void require_same(const char *difference, uint64_t seed, const char *scenario) {
  if (!difference)
    return;
  fprintf(stderr, "# Seed %" PRIu64 " folds to other %s\n%s\n", seed, difference, scenario);
  fail();
}

typedef struct tally {
  uint64_t folded;
  uint64_t compiled; // of those, compiled as well as on the engine
  uint64_t shared;   // of those, with a link that was asked for more than it carries
  uint64_t slowed;   // likewise, with a fault
  uint64_t written;  // likewise, with an expected buffer
  uint64_t failed;
  uint64_t checked; // searches that were folded
} tally;

// Returns the number of classes.
static uint32_t simulate_both(const char *scenario, uint64_t seed, tally *counts) {
  const loaded l = load(scenario);
  rh_result *all;
  rh_result *folded;
  assert_ok(rh_run(l.job, l.backend, &(rh_cluster_options){.no_fold = true}, NULL, &all));
  rh_virtual_backend *own = (rh_virtual_backend *)l.backend;
  own->avoids_compiling = false;
  assert_ok(rh_run(l.job, l.backend, NULL, NULL, &folded));
  assert_int_equal(all->classes, all->device_count);
  if (own->compiled_count && folded->classes < all->classes) {
    counts->compiled++;
    require_same(compare(all, folded), seed, scenario);
    rh_result_destroy(folded);
    own->avoids_compiling = true;
    assert_ok(rh_run(l.job, l.backend, NULL, NULL, &folded));
  }
  require_same(compare(all, folded), seed, scenario);
  const uint32_t classes = folded->classes;
  bool shares = false;
  for (size_t i = 0; all->answers && i < all->answers->links.count; i++)
    shares |= all->answers->links.items[i].shared > 0;
  counts->folded += classes < all->classes;
  counts->shared += classes < all->classes && shares;
  counts->slowed += classes < all->classes && l.job->faults.count;
  counts->written += classes < all->classes && l.job->expected.buffers.count;
  counts->failed += all->findings.count || all->outcome != RH_OUTCOME_COMPLETED;
  rh_result_destroy(all);
  rh_result_destroy(folded);
  unload(l);
  return classes;
}

static void search_both(const char *scenario, uint64_t seed, tally *counts) {
  const loaded l = load(scenario);
  rh_search *all;
  rh_search *folded;
  assert_ok(rh_search_job(l.job, &(rh_search_options){.no_fold = true}, &all));
  assert_ok(rh_search_job(l.job, NULL, &folded));
  require_same(compare_verdicts(all->witness.result, folded->witness.result), seed, scenario);
  const bool agree = all->verdict == folded->verdict && all->schedules == folded->schedules &&
                     all->warning_count == folded->warning_count;
  require_same(agree ? NULL : "verdicts of a search", seed, scenario);
  counts->checked += folded->witness.result->classes < all->witness.result->classes;
  rh_search_destroy(all);
  rh_search_destroy(folded);
  unload(l);
}

static uint64_t setting(const char *name, uint64_t usual) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : usual;
}

static void a_folded_run_says_what_a_run_on_all_devices_says(void **state) {
  const uint64_t first = setting("REHEARSE_FIRST_SEED", 1);
  const uint64_t count = setting("REHEARSE_PROGRAMS", 500);
  tally counts = {0};
  for (uint64_t seed = first; seed < first + count; seed++) {
    rh_arena arena = {0};
    const char *scenario = generate(&arena, seed);
    simulate_both(scenario, seed, &counts);
    if (seed % 4 == 0)
      search_both(scenario, seed, &counts);
    rh_arena_free(&arena);
  }
  print_message("%" PRIu64 " jobs: %" PRIu64 " fail, and %" PRIu64 " fold, of which %" PRIu64
                " compiled, %" PRIu64 " share a link and %" PRIu64 " have a fault; %" PRIu64
                " searches fold\n",
                count, counts.failed, counts.folded, counts.compiled, counts.shared, counts.slowed,
                counts.checked);
  if (count < 300)
    return;
  assert_true(counts.folded > count / 3 && counts.shared > count / 10);
  assert_true(counts.compiled > count / 8);
  assert_true(counts.slowed > count / 25 && counts.failed > count / 25);
  assert_true(counts.checked > count / 12 && counts.written > count / 50);
}

#define STEP(more)                                                                         \
  "scenario: 1\ndevices: 512\n"                                                            \
  "cliques: {tensor: '[64,8]<=[512]', data: '[8,64]<=[64,8]T(1,0)'}\n"                     \
  "buffers: {x: {count: 1MiB}, y: {count: 1MiB}}\n"                                        \
  "thunks:\n"                                                                              \
  "- repeat: {times: 3, do: [compute: {time: 1ms}, all_reduce: {clique: tensor, in: x},\n" \
  "    wait: {stream: comm, for: main}, all_reduce: {clique: data, in: y, stream: comm}]}\n" more

static uint32_t classes_of(const char *scenario) {
  return simulate_both(scenario, 0, &(tally){0});
}

// They are the device, the rest of its node, the rest of its rail, and all others.
static void a_fault_splits_only_the_classes_that_it_reaches(void **state) {
  assert_int_equal(classes_of(STEP("")), 1);
  assert_int_equal(classes_of(STEP("faults: [slow_device: {device: 77, factor: 2}]")), 4);
  assert_int_equal(classes_of(STEP("faults: [slow_link: {node: 9, nic: 5, factor: 2}]")), 4);
}

static void what_differs_by_device_is_not_folded(void **state) {
  assert_int_equal(classes_of(STEP("faults: [jitter: {compute: 0.1}]")), 512);
  assert_int_equal(classes_of(STEP("faults: [freeze: {device: 3, at: 1s}]")), 512);
  assert_int_equal(classes_of(STEP("- compute: {time: device * 1us}")), 512);
}

static void a_race_on_one_device_is_found(void **state) {
  tally counts = {0};
  simulate_both(STEP("- fill: {out: y, value: 0, when: device == 300}"), 0, &counts);
  assert_int_equal(counts.failed, 1);
}

static void a_sample_has_all_ops_of_one_device_of_each_class(void **state) {
  const loaded l = load(STEP("- repeat: {times: 320, do: [compute: {time: (device % 2 + 1) * 1us}, "
                             "all_reduce: {clique: tensor, in: x}]}"));
  rh_result *all;
  assert_ok(rh_run(l.job, l.backend, &(rh_cluster_options){.no_fold = true, .record_all = true},
                   NULL, &all));
  size_t kept = 0;
  for (size_t i = 0; i < all->ops.count; i++)
    if (all->ops.items[i].device.value < 2)
      all->ops.items[kept++] = all->ops.items[i];
  all->ops.count = kept;
  for (int way = 0; way < 2; way++) {
    rh_result *folded;
    ((rh_virtual_backend *)l.backend)->avoids_compiling = way;
    assert_ok(rh_run(l.job, l.backend, NULL, NULL, &folded));
    assert_true(folded->classes == 2 && folded->op_total > RH_OP_ROWS);
    assert_int_equal(folded->op_total, all->op_total);
    assert_int_equal(digest_of_ops(folded), digest_of_ops(all));
    rh_result_destroy(folded);
  }
  rh_result_destroy(all);
  unload(l);
}

static void a_run_that_skips_its_ops_has_the_same_totals(void **state) {
  const loaded l = load(STEP(""));
  rh_result *whole;
  assert_ok(rh_run(l.job, l.backend, NULL, NULL, &whole));
  for (int way = 0; way < 4; way++) {
    rh_result *brief;
    ((rh_virtual_backend *)l.backend)->avoids_compiling = way & 1;
    assert_ok(rh_run(l.job, l.backend, &(rh_cluster_options){.no_fold = way & 2, .skips_ops = true},
                     NULL, &brief));
    assert_int_equal(brief->ops.count, 0);
    assert_int_equal(brief->op_total, whole->op_total);
    assert_int_equal(rh_result_time(brief), rh_result_time(whole));
    assert_memory_equal(brief->thunks.items, whole->thunks.items,
                        whole->thunks.count * sizeof *whole->thunks.items);
    rh_result_destroy(brief);
  }
  rh_result_destroy(whole);
  unload(l);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_folded_run_says_what_a_run_on_all_devices_says),
      cmocka_unit_test(a_fault_splits_only_the_classes_that_it_reaches),
      cmocka_unit_test(what_differs_by_device_is_not_folded),
      cmocka_unit_test(a_race_on_one_device_is_found),
      cmocka_unit_test(a_run_that_skips_its_ops_has_the_same_totals),
      cmocka_unit_test(a_sample_has_all_ops_of_one_device_of_each_class),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
