#include "import/torch_profiler/profile/machine.h"

#include <ctype.h>

#include "base/units.h"
#include "sim/machine/machine.h"

#define DEFAULT_PRESET "h100"

// A preset is named by a word of the GPU's name: "NVIDIA A100-SXM4-80GB".
static rh_status find_preset(rh_arena *arena, rh_traced_machine *machine) {
  machine->preset = DEFAULT_PRESET;
  for (const char *at = machine->gpu; *at && !machine->is_preset_of_gpu; at += *at != '\0') {
    rh_short_string word = {""};
    for (size_t i = 0; isalnum((unsigned char)*at) && i + 1 < sizeof word.text; i++)
      word.text[i] = (char)tolower((unsigned char)*at++);
    machine->is_preset_of_gpu = rh_machine_is_preset(word.text);
    if (machine->is_preset_of_gpu)
      RH_TRY(rh_arena_copy_string(arena, word.text, &machine->preset));
  }
  return RH_OK;
}

static rh_status read_preset(rh_traced_machine *machine) {
  rh_context *context;
  const rh_machine *preset;
  RH_TRY(rh_context_create(&context));
  const rh_status status = rh_machine_load(context, machine->preset, &preset);
  if (!rh_failed(status)) {
    machine->preset_gpus_per_node = (uint32_t)preset->gpus_per_node;
    machine->launch_time = rh_time_of(preset->launch_time);
  }
  rh_context_destroy(context);
  return status;
}

// Returns the first rank on another host than rank 0's, if the traces up to it are there and name
// their hosts; else 0.
static uint32_t node_size_by_hosts(const rh_profile *profile) {
  uint32_t size = 0;
  for (; size < profile->trace.rank_count; size++) {
    if (!profile->ranks[size] || !*profile->ranks[size]->host)
      return 0;
    if (profile->ranks[size]->host != profile->ranks[0]->host)
      break;
  }
  return size;
}

// A launcher gives a node's ranks its GPUs in order, so the ordinals start again with each node.
// Under Slurm each process may see only one GPU, which shows nothing.
static uint32_t node_size_by_ordinals(const rh_profile *profile) {
  uint32_t size = 0, visible = 0;
  for (size_t i = 0; i < profile->traced.count; i++) {
    size = RH_MAX_OF(size, profile->traced.items[i]->ordinal + 1);
    visible = RH_MAX_OF(visible, profile->traced.items[i]->gpu_count);
  }
  // Unless the next rank shows that the ordinals start again, only the GPUs in sight bound a node.
  if (size < profile->trace.rank_count && !profile->ranks[size]) {
    if (visible < size)
      return 0;
    size = visible;
  }
  for (size_t i = 0; i < profile->traced.count; i++)
    if (profile->traced.items[i]->rank % size != profile->traced.items[i]->ordinal)
      return 0;
  return size > 1 ? size : 0;
}

rh_status rh_traced_machine_find(const rh_profile *profile, uint32_t gpus_per_node,
                                 rh_traced_machine *machine) {
  *machine = (rh_traced_machine){""};
  for (size_t i = 0; !*machine->gpu && i < profile->traced.count; i++)
    machine->gpu = profile->traced.items[i]->gpu;
  RH_TRY(find_preset(profile->trace.arena, machine));
  RH_TRY(read_preset(machine));
  const uint32_t sizes[] = {gpus_per_node, node_size_by_hosts(profile),
                            node_size_by_ordinals(profile), machine->preset_gpus_per_node};
  size_t source = 0;
  while (source + 1 < RH_LENGTH(sizes) && !sizes[source])
    source++;
  const uint32_t ranks = profile->trace.rank_count;
  machine->gpus_per_node = RH_MIN_OF(sizes[source], ranks);
  machine->are_nodes_assumed = source >= 2 && (sizes[source] < ranks || (source == 3 && ranks > 1));
  return RH_OK;
}
