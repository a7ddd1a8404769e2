#include "shapes/play.h"

#include <sys/prctl.h>

#include "base/units.h"
#include "workers/program.h"
#include "workers/subprocess.h"

#define COLLECTING_PERIOD (RH_SECOND / 50)

static rh_status set_environment(rh_arena *arena, const rh_target_program *program,
                                 const rh_path *folder) {
  rh_string_builder text = {.arena = arena};
  const char *setting;
  rh_append(&text, "%u:%s", program->follows_world_size ? 0 : program->device_count, folder->text);
  RH_TRY(rh_string_finish(&text, &setting));
  setenv("REHEARSE_SHAPES_ONLY", setting, 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  // The header of an allocation that is otherwise never touched would take a huge page.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  return rh_prepend_folder(arena, "PYTHONPATH", rh_adapter_folder().text);
}

// Journals are taken as they come, since all of a large job's could fill a disk.
rh_status rh_play_ranks(const rh_target_program *program, const rh_path *folder,
                        const rh_signal_block *signals, rh_played_job *job) {
  rh_arena *arena = job->journals.names.arena;
  rh_kept_program kept;
  RH_TRY(set_environment(arena, program, folder));
  RH_TRY(rh_program_start(program->words, program->diverts_output, &kept));
  const rh_nanoseconds deadline =
      program->deadline ? rh_time_after(rh_monotonic_time(), program->deadline) : RH_END_OF_TIME;
  rh_status status = RH_OK;
  while (!kept.has_ended && !rh_failed(status) && !rh_signals_pending(signals) &&
         rh_monotonic_time() < deadline) {
    rh_program_wait(&kept, COLLECTING_PERIOD);
    status = rh_journal_job_collect(&job->journals, folder->text);
  }
  rh_program_end(&kept);
  job->outcome = !kept.has_ended ? RH_OUTCOME_TIMEOUT
                 : kept.ending   ? RH_OUTCOME_ERROR
                                 : RH_OUTCOME_COMPLETED;
  if (rh_failed(status) || job->outcome == RH_OUTCOME_COMPLETED)
    return status;
  const rh_short_string cause =
      kept.has_ended
          ? rh_process_ending(kept.ending)
          : rh_format("did not end within %s", rh_format_time((double)program->deadline).text);
  return rh_arena_copy_string(arena, rh_format("the program %s", cause.text).text, &job->message);
}
