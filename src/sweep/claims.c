#include "sweep/claims.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/units.h"
#include "scenario/scenario.h"

enum {
  TOUCH_MILLISECONDS = 1000,
  SILENT_SECONDS = 60,            // after which a task counts as gone
  KEPT_SECONDS = 7 * 24 * 60 * 60 // after a step's last sign of life
};

// What was last seen of another task's file. Hosts' clocks may differ, so only a change counts.
typedef struct sighting {
  time_t touched;
  rh_nanoseconds since;
} sighting;

static rh_path path_of(const rh_claims *claims, const char *ending) {
  rh_path made;
  snprintf(made.text, sizeof made.text, "%s%s", claims->prefix, ending);
  return made;
}

static rh_path path_of_task(const rh_claims *claims, uint32_t task) {
  return path_of(claims, rh_format("task%u", task).text);
}

// A scenario from a pipe is not among the inputs that the command's key covers.
static rh_path path_of_member(const rh_claims *claims, const rh_member *member) {
  const rh_document *document = &member->scenario->document;
  return path_of(claims, rh_format("%" PRIu64 "-%016" PRIx64, member->number,
                                   rh_key_of_bytes(document->source, document->size, 0).low)
                             .text);
}

static rh_status refuse(const char *file) {
  return RH_FAIL(RH_UNAVAILABLE, "%s: cannot divide the sweep among the step's tasks: %s", file,
                 strerror(errno));
}

// No task knows that it is its step's last, so a later step clears up.
static void remove_old_steps(const char *folder) {
  DIR *steps = opendir(folder);
  struct stat about;
  if (!steps)
    return;
  for (const struct dirent *step; (step = readdir(steps));)
    if (rh_starts_with(step->d_name, "step-") &&
        fstatat(dirfd(steps), step->d_name, &about, 0) == 0 &&
        time(NULL) - about.st_mtime > KEPT_SECONDS)
      rh_remove_folder(dirfd(steps), step->d_name);
  closedir(steps);
}

static rh_status make_folder(rh_claims *claims, const char *database, rh_job_step step) {
  rh_string_builder text = {.arena = &claims->arena};
  rh_append(&text, "%s.claims", database);
  RH_TRY(rh_string_finish(&text, &claims->folder));
  if (mkdir(claims->folder, 0777) != 0 && errno != EEXIST)
    return refuse(claims->folder);
  if (step.task == 0)
    remove_old_steps(claims->folder);
  rh_append(&text, "/step-%016" PRIx64, step.key);
  RH_TRY(rh_string_finish(&text, &claims->folder));
  return mkdir(claims->folder, 0777) != 0 && errno != EEXIST ? refuse(claims->folder) : RH_OK;
}

static void *keep_touching(void *state) {
  const rh_claims *claims = state;
  while (poll(&(struct pollfd){claims->stop[0]}, 1, TOUCH_MILLISECONDS) <= 0) {
    futimens(fileno(claims->presence), NULL);
    utimensat(AT_FDCWD, claims->folder, NULL, 0);
  }
  return NULL;
}

// The thread takes no signal, since the queue puts off Ctrl-C by blocking it.
static rh_status start_touching(rh_claims *claims) {
  sigset_t all, usual;
  if (pipe2(claims->stop, O_CLOEXEC) != 0)
    return refuse(claims->folder);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  errno = pthread_create(&claims->toucher, NULL, keep_touching, claims);
  const rh_status status = errno ? refuse(claims->folder) : RH_OK;
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
  claims->is_touching = !rh_failed(status);
  return status;
}

rh_status rh_claims_join(rh_claims *claims, const char *database, rh_job_step step,
                         rh_key command) {
  *claims = (rh_claims){.task = step.task};
  RH_TRY(make_folder(claims, database, step));
  for (unsigned turn = 0; !claims->presence; turn++) {
    rh_string_builder text = {.arena = &claims->arena};
    rh_append(&text, "%s/%016" PRIx64 ".%u.", claims->folder, command.low, turn);
    RH_TRY(rh_string_finish(&text, &claims->prefix));
    claims->presence = fopen(path_of_task(claims, step.task).text, "wxe");
    if (!claims->presence && errno != EEXIST)
      return refuse(claims->folder);
  }
  return start_touching(claims);
}

void rh_claims_leave(rh_claims *claims) {
  if (claims->is_touching) {
    close(claims->stop[1]);
    pthread_join(claims->toucher, NULL);
    close(claims->stop[0]);
  }
  if (claims->presence) {
    fputs("left\n", claims->presence);
    fclose(claims->presence);
  }
  rh_arena_free(&claims->arena);
}

rh_status rh_claims_try(const rh_claims *claims, const rh_member *member, FILE **claim) {
  const rh_path file = path_of_member(claims, member);
  *claim = fopen(file.text, "wxe");
  if (!*claim)
    return errno == EEXIST ? RH_OK : refuse(file.text);
  return fwrite(&claims->task, sizeof claims->task, 1, *claim) == 1 && fflush(*claim) == 0
             ? RH_OK
             : refuse(file.text);
}

// NFS looks at a file anew only when it is opened.
static rh_status check_presence(rh_claims *claims, uint32_t task, bool *is_gone) {
  struct stat about = {0};
  const int file = open(path_of_task(claims, task).text, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    fstat(file, &about);
    close(file);
  }
  sighting *last = rh_map_ensure(&claims->watched, &claims->arena, (rh_key){1, task}, sizeof *last);
  RH_TRY(rh_allocated(last));
  if (!last->since || last->touched != about.st_mtime)
    *last = (sighting){about.st_mtime, rh_monotonic_time()};
  *is_gone = about.st_size > 0 || rh_monotonic_time() - last->since > SILENT_SECONDS * RH_SECOND;
  return RH_OK;
}

static rh_status read_owner(const char *claim, uint32_t *task) {
  FILE *file = fopen(claim, "re");
  if (!file)
    return refuse(claim);
  if (fread(task, sizeof *task, 1, file) != 1)
    *task = UINT32_MAX;
  fclose(file);
  return RH_OK;
}

// The owner is looked at before the events, so that one who has just finished is not taken as gone.
rh_status rh_claims_follow(rh_claims *claims, rh_log_reader *reader) {
  const rh_path claim = path_of_member(claims, reader->member);
  uint32_t owner = 0;
  bool is_gone = false;
  RH_TRY(read_owner(claim.text, &owner));
  RH_TRY(check_presence(claims, owner, &is_gone));
  const int file = open(claim.text, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return refuse(claim.text);
  reader->offset = RH_MAX_OF(reader->offset, sizeof owner);
  const rh_status status = rh_event_log_read_file(reader, file);
  close(file);
  if (rh_failed(status) || reader->has_ended || !is_gone)
    return status;
  reader->has_ended = true;
  return rh_tell_lost(reader->listener, reader->member,
                      RH_FAIL(RH_UNAVAILABLE, "%s: the task that ran it ended without a result",
                              reader->member->scenario->name));
}
