#include "import/torch_profiler/notes.h"

#include <inttypes.h>

#include "base/units.h"
#include "import/torch_profiler/kineto/kernel_names.h"

// Shares of the run in which a GPU shows nothing, though it had work.
#define NOTABLE_SHARE 0.01
#define LOST_SHARE 0.1

// Why a kernel or a call is less than fully known.
typedef enum gap {
  GUESSED_GROUP,
  UNKNOWN_SIZE,
  UNEVEN,
  PARTLY_TRACED,
  UNKNOWN_CALL,
  UNKNOWN_PEERS,
  UNMATCHED,
  BUFFERED,
  OTHER_LIBRARY,
  INFERRED_WAITS,
  GAP_COUNT,
} gap;

typedef struct gap_counts {
  uint64_t gaps[GAP_COUNT];
  uint64_t omissions[RH_OMISSION_COUNT];
  rh_nanoseconds untraced; // the most on any one GPU
} gap_counts;

static const char *const gap_notes[GAP_COUNT] = {
    [GUESSED_GROUP] = "Calls whose process group is not named, assumed to be on all ranks",
    [UNKNOWN_SIZE] = "Calls that keep their measured time, as their size is not given (profile "
                     "with record_shapes=True) or they gather or scatter",
    [UNEVEN] = "Uneven all-to-alls, assumed to be even at their largest rank's size",
    [PARTLY_TRACED] = "Calls with members that left no trace, so that their measured time "
                      "includes waiting and their transfer is not known",
    [UNKNOWN_CALL] = "Kernels of NCCL's whose calls are not given, kept as compute of their "
                     "measured time, waiting included",
    [UNKNOWN_PEERS] = "Calls whose peers are not given or left no trace, kept as compute of their "
                      "measured time, waiting included",
    [UNMATCHED] = "Calls with no match in another member's trace, kept as compute of their "
                  "measured time, waiting included",
    [BUFFERED] = "Calls that ended before all their ranks had come, as NCCL's buffers allow, kept "
                 "as compute of their measured time",
    [OTHER_LIBRARY] = "Kernels that seem to communicate without NCCL, counted as compute",
    [INFERRED_WAITS] = "Waits between streams that were inferred, since the traces do not name "
                       "their events",
};

static const char *const omission_notes[RH_OMISSION_COUNT] = {
    [RH_CALLS_AFTER_THE_END] = "Calls whose kernel had not run when the trace ended, left out",
    [RH_CALLS_WITHOUT_KERNEL] = "Events are missing. Calls with no kernel, left out",
    [RH_LAUNCHES_WITHOUT_KERNEL] = "Events are missing. Launches with no kernel, left out",
    [RH_KERNELS_WITHOUT_LAUNCH] = "Kernels with no launch, assumed to be launched just in time",
    [RH_KERNELS_WITHOUT_TIME] = "Kernels with no sound time, left out",
    [RH_KERNELS_OF_OTHER_GPUS] = "Kernels on another GPU than their rank's busiest, left out",
};

static void count_call(const rh_profile_call *call, gap_counts *c) {
  if (!rh_call_is_written(call)) {
    c->gaps[!call->event.group ? UNKNOWN_PEERS : call->event.match ? BUFFERED : UNMATCHED]++;
    return;
  }
  if (&call->event != call->event.match->calls)
    return;
  c->gaps[GUESSED_GROUP] += call->event.group->is_guessed;
  c->gaps[UNKNOWN_SIZE] += !call->event.signature->count;
  c->gaps[UNEVEN] += call->event.signature->is_uneven;
  c->gaps[PARTLY_TRACED] += !rh_match_is_whole(call->event.match);
}

// The time in which the GPU had work that could start, and yet shows none. While it runs other
// kernels, a late start can be a wait for free multiprocessors.
static rh_status find_untraced_time(rh_arena *scratch, const rh_profile_rank *rank,
                                    rh_nanoseconds *time) {
  rh_intervals list = {0};
  RH_TRY(RH_NEW(scratch, list.items, rank->op_count));
  rh_nanoseconds covered[2];
  for (int with_delays = 0; with_delays <= 1; with_delays++) {
    list.count = 0;
    for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++)
      if (op->kind != RH_PROFILE_SYNC)
        list.items[list.count++] = (rh_interval){
            op->timing.started - with_delays * op->spans[RH_SPAN_UNTRACED], op->timing.finished};
    covered[with_delays] = rh_covered_time(&list);
  }
  *time = RH_MAX_OF(*time, covered[1] - covered[0]);
  return RH_OK;
}

static rh_status count_rank(const rh_profile_rank *rank, gap_counts *c) {
  for (const rh_profile_op *op = rank->ops; op < rank->ops + rank->op_count; op++) {
    if (op->kind == RH_PROFILE_SYNC)
      continue;
    c->gaps[UNKNOWN_CALL] += op->kind == RH_PROFILE_NCCL && !op->call_count;
    c->gaps[OTHER_LIBRARY] += op->kind == RH_PROFILE_KERNEL && rh_kernel_communicates(op->name);
    c->gaps[INFERRED_WAITS] += rank->has_exact_waits ? 0 : op->timing.wait_count;
    for (uint32_t i = 0; i < op->call_count; i++)
      count_call(&op->calls[i], c);
  }
  for (rh_profile_omission o = 0; o < RH_OMISSION_COUNT; o++)
    c->omissions[o] += rank->omissions[o];
  rh_arena scratch = {0};
  const rh_status status = find_untraced_time(&scratch, rank, &c->untraced);
  rh_arena_free(&scratch);
  return status;
}

static rh_status note_missing_ranks(rh_profile *profile, const rh_programs *programs) {
  rh_trace *trace = &profile->trace;
  rh_device_set missing = {0};
  for (uint32_t rank = 0; rank < trace->rank_count; rank++)
    if (!profile->ranks[rank])
      RH_TRY(RH_PUSH(trace->arena, missing, (rh_device_id){(int32_t)rank}));
  if (!missing.count)
    return RH_OK;
  return rh_trace_note(
      trace, "There is no trace of %s, so nothing was measured there. Assumed: %s",
      rh_format_ranks(&missing).text,
      programs->copies_traced_rank
          ? rh_format("each does as rank %u does", profile->traced.items[0]->rank).text
          : "each only makes the calls of its groups, and is never late");
}

static rh_status note_machine(rh_profile *profile, const rh_traced_machine *machine) {
  rh_trace *trace = &profile->trace;
  const rh_short_string gpu = rh_one_line(machine->gpu);
  if (!machine->is_preset_of_gpu)
    RH_TRY(rh_trace_note(trace,
                         "%s%s, so the machine is assumed to be %s; 'rehearse calibrate' fits one",
                         *gpu.text ? "There is no preset for " : "The traces name no GPU", gpu.text,
                         machine->preset));
  else if (strcasestr(gpu.text, "PCIE") || strstr(gpu.text, "NVL"))
    RH_TRY(rh_trace_note(trace,
                         "The preset %s has other links than %s; 'rehearse calibrate' fits them",
                         machine->preset, gpu.text));
  return machine->are_nodes_assumed
             ? rh_trace_note(trace, "Assumed %u ranks a node; --gpus-per-node says otherwise",
                             machine->gpus_per_node)
             : RH_OK;
}

rh_status rh_profile_add_notes(rh_profile *profile, const rh_programs *programs,
                               const rh_traced_machine *machine, rh_nanoseconds clock_shift) {
  rh_trace *trace = &profile->trace;
  gap_counts c = {0};
  for (size_t i = 0; i < profile->traced.count; i++)
    RH_TRY(count_rank(profile->traced.items[i], &c));
  RH_TRY(note_missing_ranks(profile, programs));
  for (rh_profile_omission o = 0; o < RH_OMISSION_COUNT; o++)
    if (c.omissions[o])
      RH_TRY(rh_trace_note(trace, "%s: %" PRIu64, omission_notes[o], c.omissions[o]));
  profile->has_lost_work = (double)c.untraced > LOST_SHARE * (double)profile->time;
  if ((double)c.untraced > NOTABLE_SHARE * (double)profile->time)
    RH_TRY(
        rh_trace_note(trace,
                      "%sFor %s a GPU had work to start and shows none; the scenario has that as "
                      "compute 'not in the trace'%s",
                      profile->has_lost_work ? "Events are missing. " : "",
                      rh_format_time((double)c.untraced).text,
                      profile->has_lost_work ? ", and the split of time is not known" : ""));
  for (gap g = 0; g < GAP_COUNT; g++)
    if (c.gaps[g])
      RH_TRY(rh_trace_note(trace, "%s: %" PRIu64, gap_notes[g], c.gaps[g]));
  if (clock_shift)
    RH_TRY(rh_trace_note(trace, "Clocks were moved by up to %s, so that collectives end together",
                         rh_format_time((double)clock_shift).text));
  return note_machine(profile, machine);
}
