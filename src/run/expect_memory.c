// Reports the devices of a simulated run that need more memory than they have.
#include <assert.h>

#include "base/units.h"
#include "run/expect.h"
#include "runtime/job/memory.h"
#include "runtime/result/finding.h"

enum {
  NAMED_BUFFERS = 3
};

typedef struct sized_buffer {
  const rh_buffer *buffer;
  double bytes;
} sized_buffer;

typedef struct shortage {
  rh_finding_builder finding;              // its culprits are the fullest devices
  sized_buffer largest[NAMED_BUFFERS + 1]; // on the first of those
  size_t largest_count;
} shortage;

static rh_status find_devices(shortage *s, rh_arena *arena, const rh_answers *answers) {
  for (size_t i = 0; i < answers->devices.count; i++) {
    const rh_device_split *each = &answers->devices.items[i];
    if (each->memory > answers->gpu_memory)
      RH_TRY(RH_PUSH(arena, s->finding.devices, each->device));
    if (each->memory == answers->most_memory)
      RH_TRY(RH_PUSH(arena, s->finding.culprits, each->device));
  }
  return RH_OK;
}

static rh_status find_largest_buffers(shortage *s, const rh_job *job) {
  assert(s->finding.culprits.items);
  const int32_t fullest =
      rh_device_list_find(job->assignment.devices, s->finding.culprits.items[0]);
  int64_t variables[RH_VARIABLE_LOOPS];
  rh_job_bind_device(job, (uint32_t)fullest, variables);
  for (size_t i = 0; i < job->buffers.count; i++) {
    sized_buffer sized = {job->buffers.items[i]};
    RH_TRY(rh_buffer_bytes(sized.buffer, variables, &sized.bytes));
    if (sized.bytes == 0)
      continue;
    size_t at = s->largest_count;
    for (; at > 0 && s->largest[at - 1].bytes < sized.bytes; at--)
      s->largest[at] = s->largest[at - 1];
    s->largest[at] = sized;
    s->largest_count = RH_MIN_OF(s->largest_count + 1, NAMED_BUFFERS);
  }
  return RH_OK;
}

static void word(shortage *s, const rh_answers *answers) {
  rh_finding_builder *finding = &s->finding;
  rh_append(&finding->message, "%s need%s %s, but a GPU has %s: %s too little",
            rh_format_devices(&finding->culprits).text, finding->culprits.count == 1 ? "s" : "",
            rh_format_size(answers->most_memory).text, rh_format_size(answers->gpu_memory).text,
            rh_format_size(answers->most_memory - answers->gpu_memory).text);
  // A scenario's `memory` may say that some buffers share their bytes.
  double unnamed = answers->most_memory;
  for (size_t i = 0; i < s->largest_count && (unnamed -= s->largest[i].bytes) >= 0; i++)
    rh_append(&finding->message, "%s%s (%s)",
              i ? ", " : "\n  largest buffers: ", rh_one_line(s->largest[i].buffer->name).text,
              rh_format_size(s->largest[i].bytes).text);
  if (finding->devices.count > finding->culprits.count)
    rh_append(&finding->message, "\n  too full: %s", rh_format_devices(&finding->devices).text);
}

static rh_status report(const rh_finished_run *run, rh_arena *arena) {
  shortage s = {{RH_FINDING_OUT_OF_MEMORY, .message.arena = arena}};
  RH_TRY(find_devices(&s, arena, run->result->answers));
  RH_TRY(find_largest_buffers(&s, run->job));
  word(&s, run->result->answers);
  return rh_finding_builder_submit(&s.finding, run->job->context, run->result);
}

rh_status rh_expect_memory(const rh_finished_run *run) {
  const rh_answers *answers = run->result->answers;
  if (!answers || answers->most_memory <= answers->gpu_memory)
    return RH_OK;
  rh_arena arena = {0};
  const rh_status status = report(run, &arena);
  rh_arena_free(&arena);
  return status;
}
