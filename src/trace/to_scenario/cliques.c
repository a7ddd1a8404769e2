#include "trace/to_scenario/cliques.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "import/scenario_text.h"

enum {
  RIVALS_TRIED = 8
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

static rh_status place(finder *f, rh_trace_group *group) {
  const rh_key role = {group->role, group->members.count};
  const bool leaves_room = 2 * group->members.count <= f->rank_count;
  rh_trace_clique *first = leaves_room ? rh_map_get(&f->by_role, role) : NULL, *clique = first;
  for (int tried = 1; clique && !fits(f, clique, group); tried++)
    clique = tried < RIVALS_TRIED ? clique->rival : NULL;
  if (!clique) {
    RH_TRY(RH_NEW(f->arena, clique, 1));
    *clique = (rh_trace_clique){.id = (uint32_t)f->cliques.count, .rival = first};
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

// PyTorch's description, if it is a plain word that no other clique has.
static rh_status name_clique(finder *f, rh_trace_clique *clique, bool is_dumps) {
  const char *name = clique->groups.items[0]->description;
  bool is_plain = name && isalpha((unsigned char)*name) && strlen(name) < 40 &&
                  strcmp(name, "world") != 0 && strncmp(name, "group", strlen("group")) != 0 &&
                  !rh_map_get(&f->names, rh_key_of_text(name));
  for (const char *at = name; is_plain && *at; at++)
    is_plain = isalnum((unsigned char)*at) || *at == '_';
  const rh_short_string numbered = rh_format("%s%s_%u", is_dumps ? "group" : "comm",
                                             rh_plural(clique->groups.count), clique->id);
  RH_TRY(rh_arena_keep(f->arena, is_plain ? name : numbered.text, &clique->name));
  return rh_map_put(&f->names, f->arena, rh_key_of_text(clique->name), f);
}

rh_status rh_trace_find_cliques(rh_trace *trace) {
  finder f = {trace->arena, trace->rank_count};
  for (size_t i = 0; i < trace->groups.count; i++)
    if (trace->groups.items[i]->members.count && !trace->groups.items[i]->clique)
      RH_TRY(place(&f, trace->groups.items[i]));
  for (size_t i = 0; i < f.cliques.count; i++) {
    rh_trace_clique *clique = f.cliques.items[i];
    qsort(clique->groups.items, clique->groups.count, sizeof *clique->groups.items, compare_groups);
    RH_TRY(name_clique(&f, clique, trace->is_dumps));
  }
  return RH_OK;
}

static bool has_strides(const rh_trace_clique *clique, size_t between, size_t within) {
  for (size_t g = 0; g < clique->groups.count; g++)
    for (size_t i = 0; i < clique->groups.items[g]->members.count; i++)
      if (clique->groups.items[g]->members.items[i].rank != g * between + i * within)
        return false;
  return true;
}

static void add_groups(rh_string_builder *text, const rh_trace_clique *clique) {
  const size_t count = clique->groups.count, size = clique->groups.items[0]->members.count;
  if (size > 1 && count * size > 4 && has_strides(clique, size, 1)) {
    rh_append(text, "\"[%zu,%zu]<=[%zu]\"", count, size, count * size);
    return;
  }
  if (size > 1 && count * size > 4 && has_strides(clique, 1, count)) {
    rh_append(text, "\"[%zu,%zu]<=[%zu,%zu]T(1,0)\"", count, size, size, count);
    return;
  }
  for (size_t g = 0; g < count; g++)
    for (size_t i = 0; i < size; i++)
      rh_append(text, "%s%u",
                i   ? ", "
                : g ? "], ["
                    : "[[",
                clique->groups.items[g]->members.items[i].rank);
  rh_append(text, "]]");
}

void rh_append_clique(rh_string_builder *text, const rh_trace_clique *clique) {
  rh_append(text, "  ");
  rh_append_yaml(text, clique->name);
  rh_append(text, ": {groups: ");
  add_groups(text, clique);
  rh_append(text, ", id: %u} # ", clique->id);
  rh_append_escaped(text, clique->groups.items[0]->name);
  if (clique->groups.count > 1)
    rh_append(text, " and %zu more", clique->groups.count - 1);
  rh_append(text, "\n");
}
