#include "workers/exec.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/units.h"
#include "import/input_file.h"
#include "workers/install_paths.h"
#include "workers/subprocess.h"

static rh_status set_environment(rh_arena *arena, const rh_target_program *guest, FILE *journal) {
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
  setenv("REHEARSE_DEVICES", rh_format("%u", guest->device_count).text, 1);
  const rh_nanoseconds deadline =
      guest->deadline ? rh_time_after(rh_host_time(), guest->deadline) : 0;
  setenv("REHEARSE_DEADLINE", rh_format("%lld", (long long)deadline).text, 1);
  if (guest->skips_races)
    setenv("REHEARSE_NO_RACES", "1", 1);
  else
    unsetenv("REHEARSE_NO_RACES");
  // By this path it reaches a program whose wrapper script closes descriptors, and leaves no file
  // behind.
  setenv("REHEARSE_JOURNAL", rh_format("/proc/%d/fd/%d", getpid(), fileno(journal)).text, 1);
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

static rh_status run(rh_arena *arena, const rh_target_program *guest, FILE *file,
                     rh_journal *journal) {
  int child;
  int ending = 0;
  RH_TRY(set_environment(arena, guest, file));
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int error = rh_process_start(
      guest->words,
      (rh_process_options){.diverts_output = guest->diverts_output, .signal_if_orphaned = SIGKILL},
      &child);
  if (error)
    return rh_input_failure(guest->words[0], error);
  // The look-alike is given a moment more, since it can say where the threads wait.
  const bool is_late = !rh_process_reap(
      child, guest->deadline ? rh_time_after(guest->deadline, RH_SECOND) : RH_END_OF_TIME, &ending);
  if (is_late)
    rh_process_kill(child);
  RH_TRY(rh_journal_read(arena, file, guest->device_count, journal));
  if (is_late || journal->ending != RH_OUTCOME_COMPLETED)
    kill_descendants();
  if (journal->ending != RH_OUTCOME_COMPLETED || (!is_late && ending == 0))
    return RH_OK;
  journal->ending = is_late ? RH_OUTCOME_TIMEOUT : RH_OUTCOME_ERROR;
  const rh_short_string how =
      is_late ? rh_format("did not end within %s", rh_format_time((double)guest->deadline).text)
              : rh_process_ending(ending);
  return rh_arena_keep(arena, rh_format("the program %s", how.text).text, &journal->message);
}

rh_status rh_target_program_run(rh_arena *arena, const rh_target_program *guest,
                                rh_journal *journal) {
  FILE *file = tmpfile();
  if (!file)
    return RH_FAIL(RH_UNAVAILABLE, "cannot make a temporary file: %s", strerror(errno));
  const rh_status status = run(arena, guest, file, journal);
  fclose(file);
  return status;
}
