// Words what the user should do next, and what they should know about the input.
#include "diagnose/message.h"

#define FOR_LOGS \
  "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL,DESTROY NCCL_DEBUG_FILE=nccl.%h.%p.log"
#define FOR_DUMPS \
  "TORCH_FR_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1 TORCH_FR_DUMP_TEMP_FILE=/shared/trace_"

static const char *const advice_for_errors[] = {
    [RH_ERROR_OTHER] = "read the lines before this error; those of other ranks follow from it",
    [RH_ERROR_NETWORK] =
        "check the link between this host and the peer that the error names (ibstat, port "
        "counters, the switch), and that the peer's process was alive",
    [RH_ERROR_GPU] =
        "check that GPU (dmesg for Xid errors, nvidia-smi -q), and keep the job off its host",
    [RH_ERROR_KERNEL] = "find the faulty kernel, which ran before this error was noticed, with "
                        "CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer",
    [RH_ERROR_OUT_OF_MEMORY] =
        "use less memory on that rank, and leave room for NCCL's own buffers",
    [RH_ERROR_DUPLICATE_GPU] =
        "give each rank its own GPU before its first collective (torch.cuda.set_device with the "
        "local rank, or CUDA_VISIBLE_DEVICES)",
    [RH_ERROR_USAGE] = "correct the call or the setting that NCCL refused",
    [RH_ERROR_SYSTEM] = "check that host's set-up: the size of /dev/shm, its limits on files and "
                        "locked memory, and its driver",
    [RH_ERROR_EXCEPTION] =
        "mend this exception; the other ranks' errors and timeouts follow from it",
    [RH_ERROR_SIGNAL] = "look on that host for a core dump, an out-of-memory kill (dmesg) or the "
                        "scheduler's limits",
};

static const char *advice_for(const rh_diagnosis *d) {
  switch (d->cause) {
  case RH_CAUSE_ERROR:
    return advice_for_errors[d->reported->error];
  case RH_CAUSE_ABSENT:
    if (!d->trace->source->has_completion && d->culprits.count > d->waiting.count)
      return "NCCL logs a split only once all ranks have come to it, so the suspects may be "
             "waiting in ncclCommSplit for the others; py-spy dump or gdb shows where each is";
    return rh_unfinished_call(d->trace, (uint32_t)d->culprits.items[0].value)
               ? "every rank came to the culprit's unfinished call, so check its GPU and network "
                 "(dmesg for Xid errors, NCCL WARN lines)"
               : "see what the culprit did after its last call (its stderr, py-spy dump): an "
                 "exception, a stalled data loader, or a branch that the others did not take";
  case RH_CAUSE_MISSING:
    if (d->reported)
      return "see on its host whether the process is alive (ps, py-spy dump, dmesg), and whether "
             "the host can be reached";
    if (d->trace->source->is_sparse)
      return "look at the output of those that say nothing, which may be another process's or "
             "host's: an exception, a stalled data loader, a branch that the others did not take, "
             "or a crash";
    return "a process that dies writes nothing, so look for a crash, an out-of-memory kill or a "
           "lost host; if its file exists, add it";
  case RH_CAUSE_CYCLE:
    return "the culprit made this call early or skipped one; all ranks must use their groups in "
           "one order, and pair each send with a receive";
  case RH_CAUSE_MISMATCH:
    return "look for a shape or a branch that depends on the rank or its data, at this call or "
           "just before";
  case RH_CAUSE_UNFINISHED:
    return "if the job was stuck when this was written, check the unfinished ranks' GPUs and "
           "network (dmesg "
           "for Xid errors, NCCL WARN lines), and kernels queued before the call";
  case RH_CAUSE_NONE:
    break;
  }
  return d->unfinished.count && d->trace->matches.count && !d->trace->source->has_completion
             ? "if the job did hang, Flight Recorder dumps show which call never ended"
             : NULL;
}

// Whether calls end only if they were one group, which a log does not show.
static bool has_joined_messages(const rh_diagnosis *d) {
  for (uint32_t r = 0; !d->trace->source->has_completion && r < d->trace->rank_count; r++)
    for (size_t i = 0; i < d->trace->ranks[r].events.count; i++) {
      const rh_trace_event *call = &d->trace->ranks[r].events.items[i];
      if (call->match && !call->match->is_settled &&
          rh_dry_run_progress(&d->run, call)->launch != call->launch)
        return true;
    }
  return false;
}

static rh_status note_fact(rh_trace *trace, const rh_fact *fact) {
  if (fact->kind >= RH_FACT_CUT_AT_START)
    return fact->text ? rh_trace_note(trace, "%s", fact->text) : RH_OK;
  const rh_short_string who =
      fact->rank == RH_NONE ? (rh_short_string){""} : rh_format("rank %u: ", fact->rank);
  const char *plain = fact->kind == RH_FACT_TIMED_OUT ? "a call timed out" : NULL;
  return fact->text || plain ? rh_trace_note(trace, "%s: %s%s", rh_format_place(fact).text,
                                             who.text, fact->text ? fact->text : plain)
                             : RH_OK;
}

static int vagueness_of(const rh_fact *fact) {
  if (fact->kind != RH_FACT_FAILED || fact->error != RH_ERROR_SECONDARY)
    return 0;
  return fact->is_stop || fact->has_lost_peer || fact->rank != RH_NONE ? 1 : 2;
}

// Shows the first fact of each kind that the message does not.
static rh_status note_facts(const rh_diagnosis *d) {
  const rh_trace *trace = d->trace;
  unsigned wanted = 1U << RH_FACT_CUT_AT_START | 1U << RH_FACT_GAP | 1U << RH_FACT_CUT_AT_END;
  if (d->verdict != RH_TRACE_HEALTHY && d->verdict != RH_TRACE_FAILED)
    wanted |= 1U << RH_FACT_FAILED | 1U << RH_FACT_TIMED_OUT |
              (trace->has_timeout ? 0 : 1U << RH_FACT_WAITING | 1U << RH_FACT_WARNED);
  if (!d->reported || d->reported->kind != RH_FACT_UNRESPONSIVE)
    wanted |= 1U << RH_FACT_UNRESPONSIVE;
  for (int pass = 0; pass < 3; pass++)
    RH_EACH_FACT(fact, trace) {
      if (!(wanted >> fact->kind & 1) || pass < vagueness_of(fact))
        continue;
      wanted &= ~(1U << fact->kind);
      RH_TRY(note_fact(d->trace, fact));
    }
  return RH_OK;
}

static rh_status add_notes(const rh_diagnosis *d) {
  rh_trace *trace = d->trace;
  rh_device_set stale = {0};
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (trace->ranks[i].is_stale)
      RH_TRY(RH_PUSH(trace->arena, stale, (rh_device_id){(int32_t)i}));
  if (d->missing.count && !trace->source->is_sparse)
    RH_TRY(rh_trace_note(trace, "there is no readable %s of %s", trace->source->file_noun,
                         rh_format_ranks(&d->missing).text));
  if (stale.count)
    RH_TRY(rh_trace_note(trace, "others finished calls that the %ss of %s did not yet have",
                         trace->source->file_noun, rh_format_ranks(&stale).text));
  if (d->run.interpretation.is_serial && d->cause == RH_CAUSE_CYCLE)
    RH_TRY(rh_trace_note(trace, "each rank's streams are taken to wait for each other"));
  if (d->cause == RH_CAUSE_NONE && d->unfinished.count && has_joined_messages(d))
    RH_TRY(rh_trace_note(trace, "ranks send to each other before they receive, which deadlocks "
                                "unless the calls are one group or NCCL buffers the sends"));
  return note_facts(d);
}

rh_status rh_diagnosis_message_advise(const rh_diagnosis *d, rh_diagnosis_message *message) {
  rh_arena *arena = d->trace->arena;
  const char *advice = advice_for(d);
  if (advice)
    RH_TRY(RH_PUSH(arena, message->advice, advice));
  if (d->verdict == RH_TRACE_INCONCLUSIVE) {
    RH_TRY(RH_PUSH(arena, message->advice,
                   "keep every rank's console output, and its log with " FOR_LOGS));
    RH_TRY(RH_PUSH(
        arena, message->advice,
        "in PyTorch, keep every rank's dump, with " FOR_DUMPS
        " (older releases: TORCH_NCCL_TRACE_BUFFER_SIZE, TORCH_NCCL_DEBUG_INFO_TEMP_FILE)"));
  }
  return add_notes(d);
}
