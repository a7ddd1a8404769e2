#include "generated/timed_jobs.h"

#include "base/draw.h"
#include "base/map.h"
#include "base/text.h"
#include "support/check.h"

enum {
  STREAMS = 3
};

typedef struct generator {
  uint64_t seed;
  rh_string_builder *text;
  uint32_t names;
  uint32_t event_space; // a graph has events of its own
  bool is_in_graph;
  bool suits_compiler;
  uint32_t loop; // the name of the innermost, or 0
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
  if (g->loop && below(g, 4) == 0)
    rh_append(g->text, "when: t%u %s, ", g->loop,
              ONE_OF(g, "== 0", "> 4", "/ 4 % 2", "!= replica % 8"));
  else if (below(g, 5) == 0)
    rh_append(g->text, "when: replica %% 8 %% 3 != %u, ", below(g, 3));
}

static void add_unusual_transfer(generator *g) {
  const uint32_t kind = below(g, g->loop ? 7 : 5);
  const char *clique = ONE_OF(g, "all", "twin", "rail", "far");
  if (kind == 0) {
    rh_append(g->text, "group: {do: [");
    for (uint32_t left = 2 + below(g, 2); left; left--) {
      rh_append(g->text, "all_reduce: {in: 'x[%uMiB:%uMiB]', ", left, left + 1);
      add_stream(g, "stream");
      add_clique(g);
      rh_append(g->text, "}, ");
    }
    rh_append(g->text, "]}");
    return;
  }
  if (kind == 1)
    rh_append(
        g->text,
        "group: {do: [repeat: {times: 3, as: k, do: ["
        "send: {clique: %s, in: 'x[:(k + 1) * 1MiB]', peer: (rank + k) %% ranks}, "
        "recv: {clique: %s, out: 'y[k * 4MiB:k * 5MiB + 1MiB]', peer: (rank - k) %% ranks}]}], ",
        clique, clique);
  else if (kind == 2)
    rh_append(
        g->text,
        "sequential: {do: [send: {clique: %s, in: 'x[:2MiB]', peer: rank ^ 1, when: rank %% 2, "
        "label: a, time: 7us}, recv: {clique: %s, out: 'y[:2MiB]', peer: rank ^ 1, "
        "when: rank %% 2 == 0}], ",
        clique, clique);
  else if (kind == 3)
    rh_append(g->text, "all_reduce: {in: 'x[:0]', clique: %s, ", clique);
  else if (kind == 4)
    rh_append(g->text, "all_gather: {in: 'x[:1MiB]', out: 'y[:ranks * 1MiB]', clique: %s, ",
              clique);
  else if (kind == 5)
    rh_append(g->text, "all_reduce: {in: 'x[:t%u %% 5 > 2 ? 1MiB : 8]', clique: %s, ", g->loop,
              clique);
  else
    rh_append(g->text, "permute: {in: x, out: y, to: (rank + t%u) %% ranks, clique: %s, ", g->loop,
              clique);
  add_stream(g, "stream");
  rh_append(g->text, "}");
}

static void add_transfer(generator *g) {
  if (g->suits_compiler && below(g, 3) == 0) {
    add_unusual_transfer(g);
    return;
  }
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
  if (kind < 3 && below(g, 2)) {
    rh_append(g->text, "compute: {%s, ",
              ONE_OF(g, "flops: 1e9", "flops: 4e10", "bytes: 300MB",
                     "flops: (replica % 8 + 1) * 9e9, bytes: 50MB"));
  } else if (kind < 3) {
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
  } else if (g->suits_compiler) {
    rh_append(g->text, "acquire: {");
    add_clique(g);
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
    if (g->suits_compiler)
      rh_append(g->text, "as: t%u, ", g->loop = name);
  }
  rh_append(g->text, "do: ");
  add_block(g, depth + 1);
  rh_append(g->text, "}");
  g->is_in_graph = outer.is_in_graph;
  g->loop = outer.loop;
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
  const char *assumed = ONE_OF(
      g, "", "", "", "runtime_connect: false, first_use_blocks_host: false",
      "kernel_overlap: false", "send_buffering: 1MiB", "launch_queue: 5", "launch_queue: 1024");
  const bool is_left_out = g->suits_compiler && (strstr(assumed, "1MiB") || strstr(assumed, ": 5"));
  rh_append(g->text, "assume: {%s}\n", is_left_out ? "" : assumed);
  rh_append(g->text, "acquire: %s\nfaults: [", ONE_OF(g, "prepare", "lazy"));
  const uint32_t slow = below(g, 3 * GPUS);
  for (uint32_t copy = 0; slow < GPUS && copy < v->copies; copy++)
    rh_append(g->text, "slow_device: {device: %u, factor: 3}, ",
              id_of(seed, v, copy * GPUS + slow));
  if (g->suits_compiler)
    rh_append(
        g->text, "%s",
        ONE_OF(g, "", "", "", "jitter: {compute: 0.1}", "slow_link: {node: 1, nic: 0, factor: 2}"));
  rh_append(g->text, "]\n");
}

const char *write_timed_job(rh_arena *arena, uint64_t seed, const variant *v) {
  rh_string_builder text = {.arena = arena};
  generator g = {seed, &text, .suits_compiler = v->suits_compiler};
  add_devices(&g, seed, v);
  add_conditions(&g, seed, v);
  const bool is_halved = v->suits_compiler && !v->turns && below(&g, 5) == 0;
  rh_append(&text,
            "programs:\n- name: first\n  where: replica < %u%s\n  thunks: ", v->copies * GPUS,
            is_halved ? " && replica % 3 != 1" : "");
  generator twin = g;
  if (v->turns)
    rh_append(&text, "[repeat: {times: %u, do: ", v->turns);
  add_block(&g, 0);
  rh_append(&text, v->turns ? "}]" : " ");
  // Its calls meet those of other thunks.
  if (is_halved) {
    rh_append(&text, "\n- where: replica < %u && replica %% 3 == 1\n  thunks: ", v->copies * GPUS);
    add_block(&twin, 0);
  }
  const uint32_t second = v->suits_compiler ? UINT32_MAX : below(&g, 10);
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
