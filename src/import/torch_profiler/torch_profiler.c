#include "import/torch_profiler/torch_profiler.h"

#include <math.h>

#include "base/units.h"
#include "import/torch_profiler/notes.h"
#include "import/torch_profiler/profile/alignment.h"
#include "import/torch_profiler/profile/clocks.h"
#include "import/torch_profiler/profile/replay.h"
#include "import/torch_profiler/to_scenario/write_scenario.h"
#include "runtime/thunks/classes.h"
#include "scenario/writer.h"

// As shares of the run's time: how much later the simulator's rules alone may make it end, and how
// far off a replay may be before that is worth a note.
#define RULES_TOLERANCE 0.003
#define NOTABLE_ERROR 0.01

// Ends of kernels on two GPUs may be this far off, even on one clock.
#define CLOCK_NOISE (20 * RH_MICROSECOND)

static const rh_trace_source source = {.id = "profiler",
                                       .name = "PyTorch profiler trace",
                                       .file_noun = "trace",
                                       .group_noun = "group",
                                       .has_completion = true,
                                       .has_times = true,
                                       .has_stream_edges = true};

static rh_status place_ranks(const rh_profile_job *job, rh_profile *profile) {
  rh_trace *trace = &profile->trace;
  profile->traced = job->traces;
  for (size_t i = 0; i < job->traces.count; i++) {
    const rh_profile_rank *rank = job->traces.items[i];
    const uint32_t size = rank->world_size == RH_NONE ? rank->rank + 1 : rank->world_size;
    trace->rank_count = RH_MAX_OF(trace->rank_count, size);
  }
  RH_TRY(RH_NEW(trace->arena, profile->ranks, trace->rank_count));
  for (size_t i = 0; i < job->traces.count; i++)
    profile->ranks[job->traces.items[i]->rank] = job->traces.items[i];
  return RH_OK;
}

static bool ended_early(const rh_trace_match *match) {
  rh_nanoseconds last_start = INT64_MIN, first_end = INT64_MAX;
  RH_EACH_MATCHED(call, match) {
    last_start = RH_MAX_OF(last_start, call->timing->started);
    first_end = RH_MIN_OF(first_end, call->timing->finished);
  }
  return first_end + CLOCK_NOISE < last_start;
}

static bool is_late(const rh_profile_import *import) {
  return (double)import->exact > (1 + RULES_TOLERANCE) * (double)import->profile.time;
}

// Two of the simulator's rules can keep a scenario from going as fast as the job did: each launch
// costs the host some time, and no rank leaves a call before all have come. Each is given up only
// if it would show.
static rh_status derive_spans(rh_profile_import *import) {
  rh_profile *profile = &import->profile;
  for (int holds = 0; holds <= 1; holds++) {
    for (size_t i = 0; holds && i < profile->trace.matches.count; i++)
      if (ended_early(profile->trace.matches.items[i]))
        rh_profile_hold_match(profile->trace.matches.items[i]);
    for (int is_free = 0; is_free <= 1; is_free++) {
      profile->launch_time = is_free ? 0 : import->machine.launch_time;
      RH_TRY(rh_replay_derive_spans(profile, &import->exact));
      if (!is_late(import))
        return RH_OK;
    }
  }
  return RH_OK;
}

rh_status rh_profile_analyse(rh_arena *arena, const rh_profile_job *job, uint32_t gpus_per_node,
                             rh_profile_import *import) {
  rh_profile *profile = &import->profile;
  rh_nanoseconds clock_shift;
  *import = (rh_profile_import){.profile.trace = {arena, &source, .notes = job->notes}};
  RH_TRY(place_ranks(job, profile));
  RH_TRY(rh_traced_machine_find(profile, gpus_per_node, &import->machine));
  RH_TRY(rh_profile_find_groups(profile));
  rh_profile_name_world(profile);
  RH_TRY(rh_profile_align_clocks(profile, &clock_shift));
  RH_TRY(rh_profile_match_calls(profile));
  RH_TRY(derive_spans(import));
  RH_TRY(rh_programs_find(profile, &import->programs));
  RH_TRY(rh_profile_measure(profile, import->machine.gpus_per_node, &import->measured));
  return rh_profile_add_notes(profile, &import->programs, &import->machine, clock_shift);
}

// A collective counts once for all its ranks, and each send and each receive once.
static rh_status count_calls(const rh_profile *profile, rh_imported *imported) {
  for (size_t r = 0; r < profile->traced.count; r++) {
    const rh_profile_rank *rank = profile->traced.items[r];
    for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++)
      for (const rh_profile_call *call = op->calls;
           op->call_count && call < op->calls + op->call_count; call++)
        if (rh_is_message(call->event.signature->kind) ||
            (call->event.match && &call->event == call->event.match->calls))
          RH_TRY(rh_imported_count(profile->trace.arena, imported, call->event.signature->kind,
                                   call->event.signature->variant,
                                   rh_call_name(call->event.signature)));
  }
  return RH_OK;
}

static void put_heading(const rh_profile *profile, const char *name, rh_tree *tree) {
  rh_string_builder text = {.arena = &tree->arena};
  rh_append(&text,
            "A job that took %s, from its PyTorch profiler traces. A device is a global rank.\n"
            "measured=1 gives each transfer its measured time, and 0 leaves it to the machine.\n"
            "host and kernels are factors on the host's gaps and on the kernels' times.\n",
            rh_format_time((double)profile->time).text);
  for (size_t i = 0; i < profile->trace.notes.count; i++)
    rh_append(&text, "%s.\n", profile->trace.notes.items[i]);
  rh_tree_put(tree, *tree->parts.items, "name", "%s", name);
  rh_tree_put(tree, *tree->parts.items, "description", "%s", rh_tree_keep(tree, &text));
}

static rh_status write_text(rh_profile_import *import, const char *name, rh_tree *tree) {
  rh_profile *profile = &import->profile;
  RH_TRY(rh_profile_write_scenario(profile, &import->programs, &import->machine, import->exact,
                                   tree, &import->replayed));
  if (tree->failed)
    return RH_OUT_OF_MEMORY;
  if (fabs((double)(import->replayed - profile->time)) > NOTABLE_ERROR * (double)profile->time)
    RH_TRY(rh_trace_note(&profile->trace,
                         "With measured=1 the scenario takes %s, not the job's time",
                         rh_format_time((double)import->replayed).text));
  put_heading(profile, name, tree);
  return rh_tree_write(tree, profile->trace.arena, &import->imported.scenario);
}

rh_status rh_profile_make_scenario(rh_profile_import *import, const char *name) {
  const rh_trace *trace = &import->profile.trace;
  rh_tree tree = {0};
  const rh_status status = write_text(import, name, &tree);
  rh_arena_free(&tree.arena);
  RH_TRY(status);
  import->imported.devices = trace->rank_count;
  for (size_t i = 0; i < trace->notes.count; i++)
    RH_TRY(RH_PUSH(trace->arena, import->imported.notes, trace->notes.items[i]));
  return count_calls(&import->profile, &import->imported);
}
