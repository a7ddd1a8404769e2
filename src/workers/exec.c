#include "workers/exec.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/units.h"
#include "import/input_file.h"
#include "workers/install_paths.h"
#include "workers/subprocess.h"

static rh_status set_environment(rh_arena *arena, const rh_target_program *program,
                                 FILE *recording) {
  const rh_path folder = rh_lookalike_folder();
  if (access(folder.text, F_OK) != 0)
    return RH_FAIL(RH_UNAVAILABLE, "%s: the look-alike is missing; build or install rehearse again",
                   folder.text);
  if (strpbrk(folder.text, ":;"))
    return RH_FAIL(RH_UNAVAILABLE,
                   "%s: LD_LIBRARY_PATH cannot hold a path with ':' or ';'; move rehearse",
                   folder.text);
  const char *others = getenv("LD_LIBRARY_PATH");
  rh_string_builder text = {.arena = arena};
  const char *path;
  rh_append(&text, "%s%s%s", folder.text, others && *others ? ":" : "", others ? others : "");
  RH_TRY(rh_string_finish(&text, &path));
  setenv("LD_LIBRARY_PATH", path, 1);
  others = getenv("PYTHONPATH");
  text = (rh_string_builder){.arena = arena};
  rh_append(&text, "%s%s%s", rh_adapter_folder().text, others && *others ? ":" : "",
            others ? others : "");
  RH_TRY(rh_string_finish(&text, &path));
  setenv("PYTHONPATH", path, 1);
  setenv("REHEARSE_DEVICES", rh_format("%u", program->device_count).text, 1);
  const rh_nanoseconds deadline =
      program->deadline ? rh_time_after(rh_monotonic_time(), program->deadline) : 0;
  setenv("REHEARSE_DEADLINE", rh_format("%lld", (long long)deadline).text, 1);
  if (program->skips_races)
    setenv("REHEARSE_NO_RACES", "1", 1);
  else
    unsetenv("REHEARSE_NO_RACES");
  // A path under /proc works even if a wrapper script closes descriptors, and leaves no file
  // behind.
  setenv(RH_RECORDING_VARIABLE, rh_format("/proc/%d/fd/%d", getpid(), fileno(recording)).text, 1);
  return RH_OK;
}

// This process adopts what the program's processes leave behind, so killing its children until it
// has none ends them all.
static void kill_descendants(void) {
  for (;;) {
    char text[32] = "";
    FILE *children = fopen(rh_format("/proc/self/task/%d/children", getpid()).text, "r");
    const int child =
        children && fgets(text, sizeof text, children) ? (int)strtol(text, NULL, 10) : 0;
    if (children)
      fclose(children);
    if (child <= 0 || kill(child, SIGKILL) != 0 || !rh_process_reap(child, RH_SECOND, NULL))
      return;
  }
}

// Words the failure of a process that the program's own exit status does not show. It is empty if
// there is none.
static rh_short_string format_hidden_failure(const rh_recording *recording) {
  if (recording->exit_status && recording->trace.groups.count)
    return rh_format("a process of the program exited with status %u", recording->exit_status);
  if (recording->unfinished_calls)
    return rh_format("a process of the program ended with %" PRIu64 " NCCL call%s unfinished",
                     recording->unfinished_calls, rh_plural(recording->unfinished_calls));
  return (rh_short_string){""};
}

static rh_status run(rh_arena *arena, const rh_target_program *program, FILE *file,
                     rh_recording *recording) {
  int child;
  int ending = 0;
  RH_TRY(set_environment(arena, program, file));
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int error = rh_process_start(program->words,
                                     (rh_process_options){.diverts_output = program->diverts_output,
                                                          .signal_if_orphaned = SIGKILL},
                                     &child);
  if (error)
    return rh_input_failure(program->words[0], error);
  // The look-alike is given a moment more, since it can say where the threads wait.
  const bool is_late = !rh_process_reap(
      child, program->deadline ? rh_time_after(program->deadline, RH_SECOND) : RH_END_OF_TIME,
      &ending);
  if (is_late)
    rh_process_kill(child);
  RH_TRY(rh_recording_read(arena, file, program->device_count, recording));
  if (is_late || recording->outcome != RH_OUTCOME_COMPLETED)
    kill_descendants();
  if (recording->outcome != RH_OUTCOME_COMPLETED)
    return RH_OK;
  const rh_short_string failure =
      is_late  ? rh_format("the program did not end within %s",
                           rh_format_time((double)program->deadline).text)
      : ending ? rh_format("the program %s", rh_process_ending(ending).text)
               : format_hidden_failure(recording);
  if (*failure.text)
    recording->outcome = is_late ? RH_OUTCOME_TIMEOUT : RH_OUTCOME_ERROR;
  return rh_arena_copy_string(arena, failure.text, &recording->message);
}

rh_status rh_target_program_run(rh_arena *arena, const rh_target_program *program,
                                rh_recording *recording) {
  FILE *file = tmpfile();
  if (!file)
    return RH_FAIL(RH_UNAVAILABLE, "cannot make a temporary file: %s", strerror(errno));
  const rh_status status = run(arena, program, file, recording);
  fclose(file);
  return status;
}
