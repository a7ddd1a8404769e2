#include "sweep/side_by_side.h"

#include <unistd.h>

#include "scenario/scenario.h"
#include "sweep/children.h"
#include "sweep/claims.h"
#include "sweep/resources.h"
#include "sweep/series.h"
#include "workers/signals.h"

enum {
  PAUSE_MILLISECONDS = 20,
  MOST_AHEAD = 128 // finished members that wait for their turn, each with an open file
};

typedef enum stage {
  WAITING, // for a child
  IN_CHILD,
  IN_OTHER_TASK,
  HERE, // it runs in this process when its turn comes
} stage;

typedef struct entry {
  struct entry *next;
  rh_event_listener listener;
  rh_member member;
  stage stage;
  rh_child child;
  bool runs_alone;
  FILE *claim; // or NULL
  rh_log_reader reader;
} entry;

typedef struct queue {
  rh_member_walk walk;
  rh_store *store;
  rh_event_listener listener;
  rh_claims *claims; // or NULL
  rh_children children;
  rh_signal_block signals;
  uint32_t most_jobs;
  uint32_t jobs; // fewer while memory is short
  entry *first, **end;
  size_t own_count; // of the entries, those that no other task has
  size_t waiting_count;
  uint64_t held_bytes; // in the logs of children that have ended
} queue;

// A run is in the database by now, so the other tasks can read it.
static rh_status tell_all_tasks(void *state, const rh_member *member, const rh_sweep_event *event) {
  const entry *e = state;
  const rh_status written = e->claim ? rh_event_log_write(e->claim, event) : RH_OK;
  const rh_status status = rh_tell(e->listener, member, *event);
  rh_status_free(rh_failed(status) ? written : RH_OK);
  return rh_failed(status) ? status : written;
}

static rh_status take_member(queue *q) {
  entry *e = calloc(1, sizeof *e);
  if (!e)
    return RH_OUT_OF_MEMORY;
  *e = (entry){NULL, q->listener, .stage = IN_OTHER_TASK, .child.log = -1,
               .reader = {&e->member, q->store, {tell_all_tasks, e}}};
  *q->end = e;
  q->end = &e->next;
  RH_TRY(rh_member_walk_take(&q->walk, &e->member));
  if (q->claims && e->member.scenario)
    RH_TRY(rh_claims_try(q->claims, &e->member, &e->claim));
  e->reader.is_other_tasks = q->claims && e->member.scenario && !e->claim;
  if (e->reader.is_other_tasks)
    return RH_OK;
  e->stage = e->member.scenario ? WAITING : HERE;
  q->own_count++;
  q->waiting_count += e->stage == WAITING;
  return RH_OK;
}

static uint64_t size_of_log(const entry *e) {
  return (uint64_t)RH_MAX_OF(lseek(e->child.log, 0, SEEK_END), 0);
}

static void drop_log(queue *q, entry *e) {
  if (e->child.log < 0)
    return;
  q->held_bytes -= RH_MIN_OF(size_of_log(e), q->held_bytes);
  close(e->child.log);
  e->child.log = -1;
  e->reader.offset = 0;
}

static void drop_first(queue *q) {
  entry *e = q->first;
  q->first = e->next;
  q->end = q->first ? q->end : &q->first;
  q->own_count -= e->stage != IN_OTHER_TASK;
  drop_log(q, e);
  if (e->claim)
    fclose(e->claim);
  rh_member_release(&e->member);
  free(e);
}

static void start_waiting(queue *q) {
  for (entry *e = q->first; e && q->waiting_count && q->children.count < q->jobs; e = e->next) {
    if (e->stage != WAITING)
      continue;
    if (e->runs_alone && q->children.count)
      return;
    q->jobs = e->runs_alone ? 1 : q->jobs;
    q->waiting_count--;
    e->stage = rh_children_start(&q->children, &e->member, &e->child) ? IN_CHILD : HERE;
  }
}

static bool has_room(const queue *q) {
  return rh_member_walk_has_more(&q->walk) && !q->waiting_count && q->children.count < q->jobs &&
         (!q->own_count ||
          (q->own_count < q->jobs + MOST_AHEAD && q->held_bytes < q->children.allowance / 2));
}

// A member that failed for the sake of running beside others starts anew, unless it has told a
// result. The next members likely need as much memory as one that finished.
static void note_ending(queue *q, entry *e) {
  const rh_child_ending ending = e->child.ending;
  const uint64_t fitting = q->children.allowance / RH_MAX_OF(e->child.peak_memory, 1);
  q->held_bytes += size_of_log(e);
  if (ending == RH_CHILD_GAVE_WAY)
    q->jobs = RH_MAX_OF(RH_MIN_OF(q->children.count, q->jobs), 1);
  else if (q->jobs < RH_MIN_OF(q->most_jobs, fitting))
    q->jobs++;
  const bool needs_all_memory = ending == RH_CHILD_KILLED && !e->runs_alone;
  if (e->reader.has_told_result ||
      !(needs_all_memory || ending == RH_CHILD_GAVE_WAY || ending == RH_CHILD_CANNOT_WRITE))
    return;
  drop_log(q, e);
  e->runs_alone |= needs_all_memory;
  e->stage = ending == RH_CHILD_CANNOT_WRITE ? HERE : WAITING;
  q->waiting_count += e->stage == WAITING;
}

static rh_status follow_child(entry *e) {
  RH_TRY(rh_event_log_read_file(&e->reader, e->child.log));
  if (e->reader.has_ended || e->child.ending == RH_CHILD_RUNS)
    return RH_OK;
  e->reader.has_ended = true;
  return rh_tell_lost(e->reader.listener, &e->member,
                      RH_FAIL(RH_UNAVAILABLE, "%s: its process ended without a result%s%s",
                              e->member.scenario->name, e->child.signal ? ": " : "",
                              e->child.signal ? strsignal(e->child.signal) : ""));
}

static rh_status run_here(queue *q, entry *e) {
  rh_signals_unblock(&q->signals);
  const rh_status status = rh_series_run(q->walk.sweep, &e->member, q->store, e->reader.listener);
  q->signals = rh_signals_block();
  e->reader.has_ended = true;
  return status;
}

// Tells what the first member has to tell by now, and says whether that was all.
static rh_status follow_first(queue *q, bool *is_done) {
  entry *e = q->first;
  if (e->stage == IN_CHILD)
    RH_TRY(follow_child(e));
  else if (e->stage == IN_OTHER_TASK)
    RH_TRY(rh_claims_follow(q->claims, &e->reader));
  else if (e->stage == HERE)
    RH_TRY(run_here(q, e));
  *is_done = e->reader.has_ended && (e->stage != IN_CHILD || e->child.ending != RH_CHILD_RUNS);
  return RH_OK;
}

// After Ctrl-C, the runs that have finished are recorded without waiting for earlier ones.
static rh_status save_finished_runs(queue *q) {
  rh_children_kill(&q->children);
  for (entry *e = q->first; e; e = e->next)
    if (e->stage == IN_CHILD)
      RH_TRY(rh_event_log_read_file(&e->reader, e->child.log));
  return RH_OK;
}

static rh_status work_through(queue *q) {
  while (q->first || rh_member_walk_has_more(&q->walk)) {
    bool is_done = false;
    if (rh_signals_pending(&q->signals))
      return save_finished_runs(q);
    if (has_room(q))
      RH_TRY(take_member(q));
    start_waiting(q);
    if (q->first && (!has_room(q) || q->first->stage == IN_OTHER_TASK))
      RH_TRY(follow_first(q, &is_done));
    if (is_done)
      drop_first(q);
    rh_child *ended =
        rh_children_wait(&q->children, is_done || has_room(q) ? 0 : PAUSE_MILLISECONDS);
    if (ended)
      note_ending(q, RH_CONTAINER(ended, entry, child));
  }
  return RH_OK;
}

// The other tasks learn that this one has left before a signal ends it.
static rh_status run_queue(queue *q) {
  q->end = &q->first;
  q->signals = rh_signals_block();
  rh_status status = rh_children_open(&q->children, q->walk.sweep, q->store, q->jobs);
  if (!rh_failed(status))
    status = work_through(q);
  rh_children_close(&q->children);
  while (q->first)
    drop_first(q);
  rh_member_walk_end(&q->walk);
  if (q->claims)
    rh_claims_leave(q->claims);
  fflush(NULL);
  rh_signals_unblock(&q->signals);
  return status;
}

static rh_status run_in_step(queue q, rh_job_step step, uint64_t command) {
  rh_claims claims;
  rh_key inputs;
  rh_sweep_digest_inputs(q.walk.sweep, &inputs);
  RH_TRY(rh_store_ensure_open(q.store, RH_STORE_WRITE));
  const rh_status joined = rh_claims_join(&claims, q.store->path, step,
                                          rh_key_of_bytes(&inputs, sizeof inputs, command));
  q.claims = &claims;
  if (!rh_failed(joined))
    return run_queue(&q);
  rh_claims_leave(&claims);
  return joined;
}

rh_status rh_sweep_run(const rh_sweep *sweep, rh_store *store, rh_event_listener listener,
                       uint32_t jobs, rh_job_step step, uint64_t command) {
  const double members = rh_sweep_most_members(sweep);
  if (rh_run_setup_has_backend(&sweep->setup, RH_IS_REAL) || (members <= 1 && !step.is_shared))
    return rh_series_run_all(sweep, store, listener);
  // Tasks that are not bound to cores each see all of their node's.
  if (!jobs)
    jobs = step.is_shared ? step.cores : rh_usable_cores();
  jobs = RH_MIN_OF(jobs, RH_MOST_JOBS);
  jobs = members < jobs ? (uint32_t)RH_MAX_OF(members, 1) : jobs;
  queue q = {{sweep}, store, listener, .most_jobs = jobs, .jobs = jobs};
  if (step.is_shared)
    return run_in_step(q, step, command);
  return jobs > 1 ? run_queue(&q) : rh_series_run_all(sweep, store, listener);
}
