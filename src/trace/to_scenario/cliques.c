#include "trace/to_scenario/cliques.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
  CLIQUES_TRIED = 8,
  MOST_RANKS_LISTED = 4 // where the iota form would do, since a list is easier to read
};

typedef struct finder {
  rh_arena *arena;
  uint32_t rank_count;
  rh_map by_role;
  rh_map taken; // ranks, by clique
  rh_map names;
  RH_VECTOR(rh_trace_clique *) cliques;
} finder;

static bool fits(const finder *f, const rh_trace_clique *clique, const rh_trace_group *group) {
  for (size_t i = 0; i < group->members.count; i++)
    if (rh_map_get(&f->taken, rh_key_of(clique, group->members.items[i].rank)))
      return false;
  return true;
}

static rh_status add_to_clique(finder *f, rh_trace_group *group) {
  const rh_key role = {group->role, group->members.count};
  const bool leaves_room = 2 * group->members.count <= f->rank_count;
  rh_trace_clique *first = leaves_room ? rh_map_get(&f->by_role, role) : NULL, *clique = first;
  for (int tried = 1; clique && !fits(f, clique, group); tried++)
    clique = tried < CLIQUES_TRIED ? clique->next_alike : NULL;
  if (!clique) {
    RH_TRY(RH_NEW(f->arena, clique, 1));
    *clique = (rh_trace_clique){.id = (uint32_t)f->cliques.count, .next_alike = first};
    RH_TRY(RH_PUSH(f->arena, f->cliques, clique));
    RH_TRY(rh_map_put(&f->by_role, f->arena, role, clique));
  }
  for (size_t i = 0; leaves_room && i < group->members.count; i++)
    RH_TRY(rh_map_put(&f->taken, f->arena, rh_key_of(clique, group->members.items[i].rank), f));
  group->clique = clique;
  return RH_PUSH(f->arena, clique->groups, group);
}

static int compare_groups(const void *a, const void *b) {
  return RH_ORDER((*(const rh_trace_group *const *)a)->members.items[0].rank,
                  (*(const rh_trace_group *const *)b)->members.items[0].rank);
}

// A clique is named by PyTorch's description, if that is a plain word that no other clique has.
static rh_status name_clique(finder *f, rh_trace_clique *clique, const char *noun) {
  const char *name = clique->groups.items[0]->description;
  bool is_plain = name && isalpha((unsigned char)*name) && strlen(name) < 40 &&
                  strcmp(name, "world") != 0 && strncmp(name, "group", strlen("group")) != 0 &&
                  !rh_map_get(&f->names, rh_key_of_text(name));
  for (const char *at = name; is_plain && *at; at++)
    is_plain = isalnum((unsigned char)*at) || *at == '_';
  const rh_short_string numbered =
      rh_format("%s%s_%u", noun, rh_plural(clique->groups.count), clique->id);
  RH_TRY(rh_arena_copy_string(f->arena, is_plain ? name : numbered.text, &clique->name));
  return rh_map_put(&f->names, f->arena, rh_key_of_text(clique->name), f);
}

rh_status rh_trace_find_cliques(rh_trace *trace) {
  finder f = {trace->arena, trace->rank_count};
  for (size_t i = 0; i < trace->groups.count; i++)
    if (trace->groups.items[i]->members.count && !trace->groups.items[i]->clique)
      RH_TRY(add_to_clique(&f, trace->groups.items[i]));
  for (size_t i = 0; i < f.cliques.count; i++) {
    rh_trace_clique *clique = f.cliques.items[i];
    qsort(clique->groups.items, clique->groups.count, sizeof *clique->groups.items, compare_groups);
    RH_TRY(name_clique(&f, clique, trace->source->group_noun));
  }
  return RH_OK;
}

uint32_t rh_tiling_stride(const rh_trace_group *group, uint32_t rank_count) {
  const rh_trace_member *members = group->members.items;
  if (group->members.count < 2 || members[1].rank <= members[0].rank)
    return 0;
  const uint64_t stride = members[1].rank - members[0].rank, span = stride * group->members.count;
  for (size_t i = 1; i < group->members.count; i++)
    if (members[i].rank != members[0].rank + i * stride)
      return 0;
  return rank_count % span == 0 && members[0].rank % span < stride ? (uint32_t)stride : 0;
}

// Writes XLA's iota form of replica groups.
static void put_tiling(rh_tree *tree, rh_part *part, size_t ranks, size_t size, size_t stride) {
  const rh_short_string order =
      stride == 1 ? rh_format("[%zu]", ranks)
      : stride * size == ranks
          ? rh_format("[%zu,%zu]T(1,0)", size, stride)
          : rh_format("[%zu,%zu,%zu]T(0,2,1)", ranks / (stride * size), size, stride);
  rh_tree_put(tree, part, "groups", "[%zu,%zu]<=%s", ranks / size, size, order.text);
}

static void put_members(rh_tree *tree, rh_part *part, const rh_trace_clique *clique) {
  rh_string_builder text = {.arena = &tree->arena};
  for (size_t g = 0; g < clique->groups.count; g++) {
    const rh_trace_group *group = clique->groups.items[g];
    rh_append(&text, "%s{%u", g ? "}," : "{", group->members.items[0].rank);
    for (size_t i = 1; i < group->members.count; i++)
      rh_append(&text, ",%u", group->members.items[i].rank);
  }
  rh_append(&text, "}}");
  rh_tree_put_kept(tree, part, "groups", rh_tree_keep(tree, &text));
}

rh_part *rh_trace_put_clique(rh_tree *tree, rh_part *cliques, const rh_trace_clique *clique,
                             uint32_t id, uint32_t rank_count, bool fills_tiling) {
  const size_t size = clique->groups.items[0]->members.count;
  const uint32_t stride = rh_tiling_stride(clique->groups.items[0], rank_count);
  bool is_tiled = stride && (fills_tiling || (clique->groups.count * size == rank_count &&
                                              rank_count > MOST_RANKS_LISTED));
  for (size_t g = 1; is_tiled && g < clique->groups.count; g++)
    is_tiled = rh_tiling_stride(clique->groups.items[g], rank_count) == stride;
  rh_part *part = rh_tree_put_map(tree, cliques, clique->name);
  if (is_tiled)
    put_tiling(tree, part, rank_count, size, stride);
  else
    put_members(tree, part, clique);
  rh_tree_put(tree, part, "id", "%u", id);
  return part;
}
