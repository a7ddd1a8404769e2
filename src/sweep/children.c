#include "sweep/children.h"

#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/git/git_state.h"
#include "sweep/event_log.h"
#include "sweep/resources.h"

enum {
  WATCH_MILLISECONDS = 5,
  EXIT_GAVE_WAY = 101,
  EXIT_CANNOT_WRITE = 102
};

typedef struct rh_memory_use {
  _Atomic uint64_t member; // its number
  _Atomic uint64_t bytes;  // 0 where no child runs
} rh_memory_use;

#define USES_SIZE (RH_MOST_JOBS * sizeof(rh_memory_use))

rh_status rh_children_open(rh_children *children, const rh_sweep *sweep, rh_store *store,
                           uint32_t jobs) {
  // The other half is for what grows between two looks, and for the results that wait their turn.
  const uint64_t half = rh_available_memory() / 2;
  const uint64_t limit = sweep->setup.options.limits.memory;
  const uint32_t cores = rh_usable_cores();
  *children = (rh_children){sweep, .allowance = limit ? RH_MIN_OF(limit, half) : half,
                            .threads = RH_MAX_OF(RH_MIN_OF(cores, RH_MOST_JOBS) / jobs, 1)};
  void *shared = mmap(NULL, USES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  RH_TRY(rh_allocated(children->uses = shared == MAP_FAILED ? NULL : shared));
  // A program that ignores this signal hands that on, and the kernel then keeps no exit status.
  signal(SIGCHLD, SIG_DFL);
  return rh_scratch_store_open(&children->scratch, store);
}

void rh_children_close(rh_children *children) {
  rh_children_kill(children);
  rh_store_close(&children->scratch);
  if (children->uses)
    munmap(children->uses, USES_SIZE);
}

typedef struct watch {
  const rh_children *children;
  rh_memory_use *own;
} watch;

// Each child watches for itself, since the parent may be busy with the database. The earliest
// member never gives way, so whatever fits alone gets to its end.
static void *watch_memory(void *state) {
  const watch *w = state;
  for (;; poll(NULL, 0, WATCH_MILLISECONDS)) {
    const rh_memory_use *uses = w->children->uses;
    uint64_t earlier = 0;
    w->own->bytes = 1 + rh_own_memory();
    for (size_t i = 0; i < RH_MOST_JOBS; i++)
      earlier += uses[i].member < w->own->member ? uses[i].bytes : 0;
    if (earlier && earlier + w->own->bytes > w->children->allowance)
      _exit(EXIT_GAVE_WAY);
  }
  return NULL;
}

// If memory runs out all the same, the kernel is to end a child, and not the parent or others'
// work.
static void volunteer_for_oom_killer(void) {
  FILE *score = fopen("/proc/self/oom_score_adj", "we");
  if (!score)
    return;
  fputs("1000", score);
  fclose(score);
}

static _Noreturn void run_child(rh_children *children, rh_member *member, watch w, int file,
                                pid_t parent) {
  pthread_t watcher;
  FILE *log = fdopen(file, "w");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent || !log || pthread_create(&watcher, NULL, watch_memory, &w) != 0)
    _exit(EXIT_CANNOT_WRITE);
  // Without a new seed, every child would give its runs the same ids.
  sqlite3_randomness(0, NULL);
  const rh_status status = rh_event_log_series(children->sweep, member, &children->scratch, log);
  _exit(rh_failed(status) ? EXIT_CANNOT_WRITE : 0);
}

bool rh_children_start(rh_children *children, rh_member *member, rh_child *child) {
  const pid_t parent = getpid();
  size_t place = 0;
  int ends[2];
  assert(children->count < RH_MOST_JOBS);
  while (children->running[place])
    place++;
  *child = (rh_child){.log = memfd_create("events", MFD_CLOEXEC)};
  if (child->log < 0 || pipe2(ends, O_CLOEXEC) != 0)
    return false;
  rh_memory_use *use = &children->uses[place];
  use->member = member->number;
  // The child inherits the answer, and so does not start git itself.
  rh_git_state_of(children->sweep->paths.items[member->file]);
  // What is buffered now would be written again by a child that flushes.
  fflush(NULL);
  child->process = fork();
  if (child->process == 0) {
    volunteer_for_oom_killer();
    setenv("REHEARSE_THREADS", rh_format("%u", children->threads).text, 0);
    run_child(children, member, (watch){children, use}, child->log, parent);
  }
  close(ends[1]);
  if (child->process < 0) {
    close(ends[0]);
    return false;
  }
  child->lifeline = ends[0];
  children->running[place] = child;
  children->count++;
  return true;
}

static rh_child_ending ending_of(int status) {
  if (WIFSIGNALED(status))
    return WTERMSIG(status) == SIGKILL ? RH_CHILD_KILLED : RH_CHILD_CRASHED;
  return WEXITSTATUS(status) == 0                   ? RH_CHILD_FINISHED
         : WEXITSTATUS(status) == EXIT_GAVE_WAY     ? RH_CHILD_GAVE_WAY
         : WEXITSTATUS(status) == EXIT_CANNOT_WRITE ? RH_CHILD_CANNOT_WRITE
                                                    : RH_CHILD_CRASHED;
}

static rh_child *reap(rh_children *children, size_t place) {
  rh_child *child = children->running[place];
  struct rusage usage = {0};
  int status = 0;
  wait4(child->process, &status, 0, &usage);
  close(child->lifeline);
  child->ending = ending_of(status);
  child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  child->peak_memory = 1024 * (uint64_t)usage.ru_maxrss;
  children->uses[place].bytes = 0;
  children->running[place] = NULL;
  children->count--;
  return child;
}

rh_child *rh_children_wait(rh_children *children, int milliseconds) {
  struct pollfd lifelines[RH_MOST_JOBS];
  size_t places[RH_MOST_JOBS];
  nfds_t count = 0;
  for (size_t i = 0; i < RH_MOST_JOBS; i++) {
    if (!children->running[i])
      continue;
    places[count] = i;
    lifelines[count++] = (struct pollfd){children->running[i]->lifeline};
  }
  poll(lifelines, count, milliseconds);
  for (nfds_t i = 0; i < count; i++)
    if (lifelines[i].revents)
      return reap(children, places[i]);
  return NULL;
}

void rh_children_kill(rh_children *children) {
  for (size_t i = 0; i < RH_MOST_JOBS; i++)
    if (children->running[i])
      kill(children->running[i]->process, SIGKILL);
  for (size_t i = 0; i < RH_MOST_JOBS; i++)
    if (children->running[i])
      reap(children, i);
}
