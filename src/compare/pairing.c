// Pairs by recursive partition. pair_group splits the runs of both sides by one trait, and then
// each part by the next, until a part has one run on each side or no trait is left.
#include "compare/pairing.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"
#include "store/statement.h"

enum {
  PATH_PARTS = 8
};

// Earlier traits take precedence in pairing. The parts of a path count from its end, so that
// base/a/x.yaml goes with new/a/x.yaml.
typedef enum trait {
  SUBJECT, // the only one that partners must share
  SCENARIO_PATH,
  BACKEND = SCENARIO_PATH + PATH_PARTS,
  GPUS_PER_NODE,
  GPU_MODEL,
  PLATFORM,
  MACHINE_PATH,
  ASSUMPTIONS = MACHINE_PATH + PATH_PARTS,
  FIGURES,
  METHOD,
  SEED,
  OPTIONS,
  GPUS_PER_THREAD,
  PARAMETERS,
  NCCL_SETTINGS,
  NCCL_RELEASE,
  IMPORT_PATH,
  TRAIT_COUNT = IMPORT_PATH + PATH_PARTS,
} trait;

typedef struct member {
  size_t side;
  size_t position;
  uint64_t traits[TRAIT_COUNT]; // hashes, and 0 for what the run lacks
  uint64_t key;                 // the trait by which pair_group is sorting
} member;

typedef struct group {
  member **members;
  size_t count;
} group;

typedef struct pairer {
  rh_arena *arena;
  rh_pairs *pairs;
} pairer;

static uint64_t hash_of_text(const char *text) {
  return text ? rh_key_of_text(text).low | 1 : 0;
}

// Options and parameters are texts, numbers, flags and objects of those.
static uint64_t hash_of(json_t *value) {
  uint64_t sum = 0;
  for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
    sum += rh_mix(hash_of_text(json_object_iter_key(at)) + hash_of(json_object_iter_value(at)));
  if (json_is_integer(value))
    return rh_mix((uint64_t)json_integer_value(value)) | 1;
  if (json_is_real(value))
    return hash_of_text(rh_format("%a", json_real_value(value)).text);
  return sum + hash_of_text(json_string_value(value)) + json_is_true(value);
}

static uint64_t hash_of_members(const json_t *object, const char *const *keys) {
  uint64_t sum = 0;
  for (; *keys; keys++)
    if (json_object_get(object, *keys))
      sum += rh_mix(hash_of_text(*keys) + hash_of(json_object_get(object, *keys)));
  return sum;
}

// Hashes the parts of a path from its end. The last hash covers all that is left.
static void hash_path(const char *path, uint64_t parts[PATH_PARTS]) {
  size_t end = path ? strlen(path) : 0;
  for (size_t i = 0; i < PATH_PARTS && end > 0; i++) {
    const char *slash = i + 1 < PATH_PARTS ? memrchr(path, '/', end) : NULL;
    const size_t start = slash ? (size_t)(slash - path) + 1 : 0;
    parts[i] = rh_key_of_bytes(path + start, end - start, 0).low | 1;
    end = start ? start - 1 : 0;
  }
}

// "NVIDIA A100-SXM4-80GB" and the preset a100 are one model: the first word with a digit in it.
static uint64_t hash_of_model(const char *platform) {
  rh_short_string name = rh_lower_case(platform ? platform : "");
  char *rest;
  for (char *word = strtok_r(name.text, " -_", &rest); word; word = strtok_r(NULL, " -_", &rest))
    if (strpbrk(word, "0123456789"))
      return hash_of_text(word);
  return hash_of_text(platform);
}

static void read_traits(const json_t *run, uint64_t traits[TRAIT_COUNT]) {
  static const char *const method[] = {"algorithm", "protocol", NULL};
  static const char *const other_options[] = {"schedule",  "no_races", "strict", "warmup",
                                              "share_gpu", "timing",   "force",  NULL};
  const json_t *measurement = json_object_get(run, "measurement");
  const json_t *options = json_object_get(run, "options");
  const json_t *versions = json_object_get(run, "versions");
  json_t *parameters = json_object_get(run, "parameters");
  const char *machine = rh_row_text(json_object_get(run, "machine"), "name");
  const char *platform = machine ? machine : rh_row_text(json_object_get(run, "hardware"), "gpu");
  traits[SUBJECT] = rh_mix(hash_of_text(rh_row_text(run, "scenario"))) +
                    hash_of(measurement ? json_object_get(measurement, "subject") : parameters);
  hash_path(rh_row_text(run, rh_row_text(run, "scenario_file") ? "scenario_file" : "path"),
            traits + (rh_row_text(run, "scenario_hash") ? SCENARIO_PATH : IMPORT_PATH));
  traits[BACKEND] = hash_of_text(rh_row_text(run, "backend"));
  traits[GPU_MODEL] = hash_of_model(platform);
  traits[PLATFORM] = hash_of_text(platform);
  hash_path(rh_row_text(options, "machine"), traits + MACHINE_PATH);
  traits[ASSUMPTIONS] = hash_of(json_object_get(options, "assume"));
  traits[FIGURES] = hash_of(json_object_get(options, "machine_set"));
  traits[METHOD] = hash_of_members(measurement ? parameters : options, method);
  traits[SEED] = (uint64_t)rh_row_integer(run, "seed");
  traits[OPTIONS] = hash_of_members(options, other_options);
  traits[NCCL_SETTINGS] = hash_of(json_object_get(versions, "settings"));
  traits[NCCL_RELEASE] = hash_of(json_object_get(versions, "nccl"));
  if (!measurement)
    return;
  traits[GPUS_PER_NODE] = hash_of(json_object_get(parameters, "gpus_per_node"));
  traits[GPUS_PER_THREAD] = hash_of(json_object_get(parameters, "gpus_per_thread"));
  traits[PARAMETERS] = hash_of_members(
      parameters, (const char *const[]){"aggregated", "graph_launches", "blocking", NULL});
}

static int compare_members(const void *first, const void *second) {
  const member *a = *(member *const *)first, *b = *(member *const *)second;
  return a->key != b->key ? RH_ORDER(a->key, b->key) : RH_ORDER(a->side, b->side);
}

static size_t count_on_side(group g, size_t side) {
  size_t count = 0;
  for (size_t i = 0; i < g.count; i++)
    count += g.members[i]->side == side;
  return count;
}

static rh_status add_pair(const pairer *p, const member *one, const member *other) {
  rh_pair pair = {{RH_NO_PARTNER, RH_NO_PARTNER}};
  pair.runs[one->side] = one->position;
  if (other)
    pair.runs[other->side] = other->position;
  return RH_PUSH(p->arena, *p->pairs, pair);
}

static rh_status leave_unpaired(const pairer *p, group g) {
  for (size_t i = 0; i < g.count; i++)
    RH_TRY(add_pair(p, g.members[i], NULL));
  return RH_OK;
}

static bool node_sizes_differ(const member *a, const member *b) {
  return a->traits[GPUS_PER_NODE] && b->traits[GPUS_PER_NODE] &&
         a->traits[GPUS_PER_NODE] != b->traits[GPUS_PER_NODE];
}

// Pairs runs that no further trait tells apart, if there is only one way to. One run is never the
// partner of two scenario files, since that would hide that a file is missing.
static rh_status pair_without_choice(const pairer *p, group g) {
  const size_t side = count_on_side(g, 0) == 1 ? 0 : 1;
  const member *single = NULL, *previous = NULL;
  bool has_choice = count_on_side(g, side) != 1, is_paired = false;
  for (size_t i = 0; i < g.count; i++) {
    const member *m = g.members[i];
    if (m->side == side) {
      single = m;
      continue;
    }
    has_choice |= previous && memcmp(previous->traits + SCENARIO_PATH, m->traits + SCENARIO_PATH,
                                     PATH_PARTS * sizeof *m->traits) != 0;
    previous = m;
  }
  if (has_choice || !single)
    return leave_unpaired(p, g);
  for (size_t i = 0; i < g.count; i++) {
    if (g.members[i] == single)
      continue;
    is_paired |= !node_sizes_differ(g.members[i], single);
    RH_TRY(add_pair(p, g.members[i], node_sizes_differ(g.members[i], single) ? NULL : single));
  }
  return is_paired ? RH_OK : add_pair(p, single, NULL);
}

// A trait that one side's backend lacks, such as a machine or a seed, cannot decide the pairing.
static bool is_lacked_by_one_side(group g, trait t) {
  bool has[2] = {false, false}, has_one_backend = true;
  for (size_t i = 0; i < g.count; i++) {
    has[g.members[i]->side] |= g.members[i]->traits[t] != 0;
    has_one_backend &= g.members[i]->traits[BACKEND] == g.members[0]->traits[BACKEND];
  }
  return t > BACKEND && t != ASSUMPTIONS && t != METHOD && !has_one_backend && !(has[0] && has[1]);
}

// Runs that share a value of the trait with the other side are paired among themselves. The rest
// are paired only if no value is shared: where two H100s are paired, an A100 is no partner for a
// B200.
static rh_status pair_group(const pairer *p, group g, trait t) {
  if (count_on_side(g, 0) == 0 || count_on_side(g, 1) == 0)
    return leave_unpaired(p, g);
  if (t == TRAIT_COUNT || (t > SUBJECT && g.count == 2))
    return pair_without_choice(p, g);
  if (is_lacked_by_one_side(g, t))
    return pair_group(p, g, t + 1);
  for (size_t i = 0; i < g.count; i++)
    g.members[i]->key = g.members[i]->traits[t];
  qsort(g.members, g.count, sizeof(member *), compare_members);
  group rest = {g.members, 0};
  for (size_t first = 0, end = 0; first < g.count; first = end) {
    while (end < g.count && g.members[end]->key == g.members[first]->key)
      end++;
    const group alike = {g.members + first, end - first};
    if (alike.members[0]->side != alike.members[alike.count - 1]->side) {
      RH_TRY(pair_group(p, alike, t + 1));
    } else {
      memmove(rest.members + rest.count, alike.members, alike.count * sizeof(member *));
      rest.count += alike.count;
    }
  }
  return t == SUBJECT || rest.count < g.count ? leave_unpaired(p, rest)
                                              : pair_group(p, rest, t + 1);
}

static int compare_pairs(const void *first, const void *second) {
  const size_t *a = ((const rh_pair *)first)->runs, *b = ((const rh_pair *)second)->runs;
  return a[0] != b[0] ? RH_ORDER(a[0], b[0]) : RH_ORDER(a[1], b[1]);
}

rh_status rh_pair_runs(rh_arena *arena, const json_t *const sides[2], rh_pairs *pairs) {
  group all = {.count = json_array_size(sides[0]) + json_array_size(sides[1])};
  member *members;
  *pairs = (rh_pairs){0};
  if (all.count == 0)
    return RH_OK;
  RH_TRY(RH_NEW(arena, members, all.count));
  RH_TRY(rh_allocated(all.members = rh_arena_allocate(arena, all.count, sizeof(member *))));
  for (size_t i = 0; i < all.count; i++) {
    member *m = all.members[i] = &members[i];
    m->side = i >= json_array_size(sides[0]);
    m->position = i - m->side * json_array_size(sides[0]);
    read_traits(json_array_get(sides[m->side], m->position), m->traits);
  }
  RH_TRY(pair_group(&(pairer){arena, pairs}, all, SUBJECT));
  RH_SORT(*pairs, compare_pairs);
  return RH_OK;
}
