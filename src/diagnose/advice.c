// Words what the user should do next, and what they should know about the input.
#include "diagnose/message.h"

#define FOR_LOGS "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL NCCL_DEBUG_FILE=nccl.%h.%p.log"
#define FOR_DUMPS \
  "TORCH_FR_BUFFER_SIZE=2000 TORCH_NCCL_DUMP_ON_TIMEOUT=1 TORCH_FR_DUMP_TEMP_FILE=/shared/trace_"

static const char *advice_for(const rh_diagnosis *d) {
  switch (d->cause) {
  case RH_CAUSE_ABSENT:
    return rh_unfinished_call(d->trace, (uint32_t)d->culprits.items[0].value)
               ? "every rank came to the culprit's unfinished call, so check its GPU and network "
                 "(dmesg for Xid errors, NCCL WARN lines)"
               : "see what the culprit did after its last call (its stderr, py-spy dump): an "
                 "exception, a stalled data loader, or a branch that the others did not take";
  case RH_CAUSE_MISSING:
    return "a process that dies writes nothing, so look for a crash, an out-of-memory kill or a "
           "lost host; if its file exists, add it";
  case RH_CAUSE_CYCLE:
    return "the culprit made this call early or skipped one; all ranks must use their groups in "
           "one order, and pair each send with a receive";
  case RH_CAUSE_MISMATCH:
    return "look for a shape or a branch that depends on the rank or its data, at this call or "
           "just before";
  case RH_CAUSE_UNFINISHED:
    return "if the job was stuck when this was written, check those ranks' GPUs and network (dmesg "
           "for Xid errors, NCCL WARN lines), and kernels queued before the call";
  case RH_CAUSE_NONE:
    break;
  }
  return d->verdict == RH_TRACE_HEALTHY && d->unfinished.count && !d->trace->source->has_completion
             ? "if the job did hang, the order of its calls is not why; Flight Recorder dumps show "
               "which call never ended"
             : NULL;
}

static rh_status add_notes(const rh_diagnosis *d) {
  rh_trace *trace = d->trace;
  rh_device_set stale = {0};
  for (uint32_t i = 0; i < trace->rank_count; i++)
    if (trace->ranks[i].is_stale)
      RH_TRY(RH_PUSH(trace->arena, stale, (rh_device_id){(int32_t)i}));
  if (d->missing.count)
    RH_TRY(rh_trace_note(trace, "there is no readable %s of %s", trace->source->file_noun,
                         rh_format_ranks(&d->missing).text));
  if (stale.count)
    RH_TRY(rh_trace_note(trace, "others finished calls that the %ss of %s did not yet have",
                         trace->source->file_noun, rh_format_ranks(&stale).text));
  if (d->run.interpretation.is_serial && d->cause != RH_CAUSE_NONE)
    RH_TRY(rh_trace_note(trace, "each rank's streams are taken to wait for each other"));
  return trace->first_warning && d->verdict != RH_TRACE_HEALTHY
             ? rh_trace_note(trace, "%s", trace->first_warning)
             : RH_OK;
}

rh_status rh_diagnosis_message_advise(const rh_diagnosis *d, rh_diagnosis_message *message) {
  rh_arena *arena = d->trace->arena;
  const char *advice = advice_for(d);
  if (advice)
    RH_TRY(RH_PUSH(arena, message->advice, advice));
  if (d->verdict == RH_TRACE_INCONCLUSIVE) {
    RH_TRY(RH_PUSH(arena, message->advice, "keep every rank's log, with " FOR_LOGS));
    RH_TRY(RH_PUSH(
        arena, message->advice,
        "in PyTorch, keep every rank's dump, with " FOR_DUMPS
        " (older releases: TORCH_NCCL_TRACE_BUFFER_SIZE, TORCH_NCCL_DEBUG_INFO_TEMP_FILE)"));
  }
  return add_notes(d);
}
