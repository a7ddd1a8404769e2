#include "import/torch_profiler/to_scenario/write_scenario.h"

#include <stdlib.h>

#include "base/units.h"
#include "import/torch_profiler/profile/replay.h"
#include "import/torch_profiler/to_scenario/grid.h"
#include "import/torch_profiler/to_scenario/write_thunks.h"
#include "trace/to_scenario/convert.h"

// As shares of the run's time: the first tolerance for one time, and how close the replay must
// come.
#define FIRST_TOLERANCE (1.0 / 500)
#define REPLAY_TOLERANCE (1.0 / 200)

#define WORLD "world"

static bool is_whole_world(const rh_trace_group *group, uint32_t rank_count) {
  return group->members.count == rank_count && rh_tiling_stride(group, rank_count) == 1;
}

void rh_profile_name_world(rh_profile *profile) {
  for (size_t g = 0; g < profile->trace.groups.count; g++) {
    const rh_trace_group *group = profile->trace.groups.items[g];
    if (is_whole_world(group, profile->trace.rank_count) &&
        (!*group->description || strcmp(group->description, "default_pg") == 0)) {
      group->clique->name = WORLD;
      return;
    }
  }
}

// Each process group has a communicator of its own, even where two have the same members.
static void put_cliques(const rh_profile *profile, const rh_programs *programs, rh_tree *tree,
                        rh_part *root) {
  rh_part *cliques = rh_tree_put_map(tree, root, "cliques");
  for (size_t g = 0; g < profile->trace.groups.count; g++) {
    const rh_trace_clique *clique = profile->trace.groups.items[g]->clique;
    if (clique->groups.items[0] != profile->trace.groups.items[g] ||
        strcmp(clique->name, WORLD) == 0)
      continue;
    rh_trace_put_clique(tree, cliques, clique, clique->id + 1, profile->trace.rank_count,
                        programs->copies_traced_rank);
  }
}

// The host's gaps leave out what the machine charges for a launch, which `host` scales with them.
static void put_machine(const rh_profile *profile, const rh_traced_machine *machine, rh_tree *tree,
                        rh_part *root) {
  rh_part *part = rh_tree_put_map(tree, root, "machine");
  int64_t rounded;
  rh_tree_put(tree, part, "preset", "%s", machine->preset);
  rh_tree_put(tree, part, "name", "%s", machine->preset);
  if (machine->gpus_per_node > machine->preset_gpus_per_node)
    rh_tree_put(tree, part, "gpus_per_node", "%u", machine->gpus_per_node);
  else if (machine->gpus_per_node <
           RH_MIN_OF(machine->preset_gpus_per_node, profile->trace.rank_count))
    rh_tree_put(tree, part, "gpus_in_use", "%u", machine->gpus_per_node);
  rh_part *host = rh_tree_put_map(tree, part, "host");
  rh_tree_put(tree, host, "launch_time", "%s%s", profile->launch_time ? "host * " : "",
              rh_time_literal((double)profile->launch_time, &rounded).text);
  rh_tree_put(tree, host, "message_launch_time", "0");
}

static void put_devices(const rh_profile_writer *w, rh_part *parent, const char *key,
                        rh_device_set set) {
  rh_string_builder condition = {.arena = &w->tree->arena};
  rh_append_set(&condition, "device", set, w->rank_count);
  rh_tree_put(w->tree, parent, key, "%s", rh_tree_keep(w->tree, &condition));
}

// The traced ranks share one program, so that all devices acquire their cliques in one order.
static rh_status put_traced(rh_profile_writer *w, const rh_programs *programs, rh_part *parent) {
  rh_part *thunks = rh_tree_put_list(w->tree, parent, "thunks");
  for (size_t i = 0; i < programs->traced.count; i++) {
    const rh_rank_class *class = programs->traced.items[i];
    rh_part *block = thunks;
    if (programs->traced.count > 1 ||
        (class->devices.count < w->rank_count && !programs->copies_traced_rank &&
         !programs->stand_ins.count)) {
      rh_part *choice = rh_profile_put_thunk(w, thunks, "sequential");
      put_devices(w, choice, "when", class->devices);
      block = rh_tree_put_list(w->tree, choice, "do");
    }
    RH_TRY(rh_profile_write_thunks(w, class, false, block));
  }
  return RH_OK;
}

static rh_status put_programs(rh_profile_writer *w, const rh_profile *profile,
                              const rh_programs *programs, rh_part *root) {
  if (!programs->stand_ins.count)
    return put_traced(w, programs, root);
  rh_tree *tree = w->tree;
  rh_device_set traced = {0};
  for (size_t i = 0; i < profile->traced.count; i++)
    RH_TRY(RH_PUSH(&tree->arena, traced, (rh_device_id){(int32_t)profile->traced.items[i]->rank}));
  rh_part *list = rh_tree_put_list(tree, root, "programs");
  rh_part *program = rh_tree_put_map(tree, list, "");
  rh_tree_put(tree, program, "name", "traced");
  put_devices(w, program, "where", traced);
  RH_TRY(put_traced(w, programs, program));
  for (size_t i = 0; i < programs->stand_ins.count; i++) {
    const rh_rank_class *class = programs->stand_ins.items[i];
    program = rh_tree_put_map(tree, list, "");
    rh_tree_put(tree, program, "name", "assumed %zu", i + 1);
    put_devices(w, program, "where", class->devices);
    RH_TRY(rh_profile_write_thunks(w, class, true, rh_tree_put_list(tree, program, "thunks")));
  }
  return RH_OK;
}

static rh_status build(const rh_profile *profile, const rh_programs *programs,
                       const rh_traced_machine *machine, rh_profile_writer *w) {
  rh_tree *tree = w->tree;
  rh_part *root = rh_trace_begin_scenario(tree, &profile->trace);
  rh_part *parameters = rh_tree_put_map(tree, root, "params");
  rh_tree_put(tree, parameters, "measured", "0");
  rh_tree_put(tree, parameters, "host", "1");
  rh_tree_put(tree, parameters, "kernels", "1");
  put_machine(profile, machine, tree, root);
  put_cliques(profile, programs, tree, root);
  RH_TRY(put_programs(w, profile, programs, root));
  rh_trace_buffers_declare(&w->buffers, root);
  return RH_OK;
}

rh_status rh_profile_write_scenario(rh_profile *profile, const rh_programs *programs,
                                    const rh_traced_machine *machine, rh_nanoseconds exact,
                                    rh_tree *tree, rh_nanoseconds *replayed) {
  double tolerance = FIRST_TOLERANCE * (double)exact;
  for (;;) {
    rh_profile_writer writer = {tree, profile->trace.rank_count, tolerance, {tree}};
    RH_TRY(build(profile, programs, machine, &writer));
    RH_TRY(rh_replay_written(profile, replayed));
    if (tolerance == 0 || (double)llabs(*replayed - exact) <= REPLAY_TOLERANCE * (double)exact)
      return RH_OK;
    tolerance = tolerance < 4 * RH_MICROSECOND ? 0 : tolerance / 4;
    rh_arena_free(&tree->arena);
    *tree = (rh_tree){0};
  }
}
