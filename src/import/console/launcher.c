// Reads how launchers, schedulers and runtimes say that a process ended.
#include <signal.h>

#include "import/console/internal.h"

// torchrun gives each field of a failure on a line of its own.
typedef struct failure {
  int64_t time;
  rh_short_string host;
  uint32_t rank;
  bool has_rank;
} failure;

typedef struct launchers {
  rh_map failures;            // by writer
  rh_map forced;              // the ids of processes that torchrun killed itself
  RH_VECTOR(size_t) unranked; // facts of ends that give no rank
  bool lists_silent_tasks;
} launchers;

// Launchers end the other ranks with SIGTERM, and PyTorch aborts after a timeout or an error.
static rh_status add_signal(rh_console *c, rh_fact fact, uint64_t signal, bool is_forced) {
  const bool is_own = signal == SIGKILL || signal == SIGSEGV || signal == SIGBUS ||
                      signal == SIGILL || signal == SIGFPE;
  const rh_short_string text = rh_format("the process ended on signal %u (%s)", (unsigned)signal,
                                         signal < NSIG ? strsignal((int)signal) : "unknown");
  fact.error = is_own && !is_forced ? RH_ERROR_SIGNAL : RH_ERROR_SECONDARY;
  fact.text = text.text;
  return rh_trace_add_fact(c->trace, &fact);
}

static rh_status read_torchrun(rh_console *c, launchers *all, const char *at) {
  uint64_t number, process;
  failure *f;
  if (!*at || !strchr("thre", *at))
    return RH_OK;
  RH_TRY(RH_ENSURE(&all->failures, &c->scratch, c->record.writer, f));
  if (rh_scan(&at, "time : ")) {
    *f = (failure){0};
    (void)rh_scan_time(&at, &f->time);
  } else if (rh_scan(&at, "rank : %u (local_rank", &number)) {
    f->rank = rh_rank_or_none(number);
    f->has_rank = true;
  } else if (!rh_scan(&at, "host : %w", &f->host) && f->has_rank && rh_scan(&at, "exitcode : ")) {
    const bool is_signal = rh_scan(&at, "-");
    if (!rh_scan(&at, "%u (pid: %u)", &number, &process))
      return RH_OK;
    rh_fact fact = rh_console_fact(c, RH_FACT_PRESENT);
    fact.rank = f->rank;
    fact.host = *f->host.text ? f->host.text : NULL;
    fact.process = (uint32_t)process;
    // It gives whole seconds, and the process's own last words must come before.
    if (!fact.time && f->time)
      fact.time = f->time + 999999;
    f->has_rank = false;
    if (!is_signal)
      rh_console_see_bad_exit(c);
    RH_TRY(rh_trace_add_fact(c->trace, &fact));
    fact.kind = RH_FACT_FAILED;
    if (is_signal)
      return add_signal(c, fact, number, rh_map_get(&all->forced, (rh_key){process}) != NULL);
    const rh_short_string text = rh_format("the process exited with status %u", (unsigned)number);
    c->exit_count++;
    c->last_exit = rh_console_last_fact(c);
    fact.error = RH_ERROR_SECONDARY;
    fact.text = text.text;
    return rh_trace_add_fact(c->trace, &fact);
  }
  return RH_OK;
}

// Reads "node02: task 3: Segmentation fault". srun also says "Killed" of the tasks that it ends.
static rh_status read_srun(rh_console *c, const char *at) {
  const rh_text_span rest = {at, c->record.body.end};
  const rh_short_string text = rh_format_span(rest);
  rh_fact fact = rh_console_fact(c, RH_FACT_FAILED);
  rh_short_string host;
  if (!rh_scan(&at, "%w task", &host))
    return RH_OK;
  host.text[strcspn(host.text, ":")] = '\0';
  fact.host = host.text;
  fact.text = text.text;
  if (rh_span_after(rest, "Out Of Memory"))
    fact.error = RH_ERROR_OUT_OF_MEMORY;
  else if (rh_span_after(rest, "Segmentation fault") || rh_span_after(rest, "Bus error"))
    fact.error = RH_ERROR_SIGNAL;
  return fact.error == RH_ERROR_OTHER ? RH_OK : rh_trace_add_fact(c->trace, &fact);
}

static rh_status read_mpirun(rh_console *c, const char *at) {
  rh_fact fact = rh_console_fact(c, RH_FACT_FAILED);
  rh_short_string host;
  uint64_t rank, process, signal;
  if (!rh_scan(&at, "%u with PID %u on node %w exited on signal %u (", &rank, &process, &host,
               &signal))
    return RH_OK;
  fact.rank = rh_rank_or_none(rank);
  fact.host = host.text;
  fact.process = (uint32_t)process;
  return add_signal(c, fact, signal, false);
}

// These lines name no global rank.
static const struct {
  rh_error_kind error;
  bool is_stop;
  const char *phrases[12];
} endings[] = {
    {RH_ERROR_OUT_OF_MEMORY, false, {"oom_kill event", "oom-kill event", "OOMKilled"}},
    {RH_ERROR_SIGNAL,
     false,
     {"failed (exitcode: -9)", "failed (exitcode: -11)", "failed (exitcode: -7)",
      "exits with return code = -9", "exits with return code = -11", "exits with return code = -7",
      "terminated with signal SIGKILL", "terminated with signal SIGSEGV",
      "Fatal Python error: Segmentation fault", "Fatal Python error: Bus error",
      "srun: error: Node failure on"}},
    {RH_ERROR_SECONDARY,
     true,
     {"DUE TO TIME LIMIT", "DUE TO PREEMPTION", "DUE TO JOB REQUEUE", "death signal, shutting"}},
    {RH_ERROR_SECONDARY,
     false,
     {" CANCELLED AT ",
      "exits with return code = ", "JAX distributed service detected fatal errors"}},
    // A healthy job gives the first if rank 0 exits early, and a kernel's log spans many jobs.
    {RH_ERROR_OTHER, false, {"TCPStore server has shut down too early", "NVRM: Xid"}},
};

static rh_status read_ending(rh_console *c, launchers *all) {
  for (size_t i = 0; i < RH_LENGTH(endings); i++) {
    if (!rh_span_has_any(c->record.body, endings[i].phrases))
      continue;
    const bool is_cause =
        endings[i].error != RH_ERROR_SECONDARY && endings[i].error != RH_ERROR_OTHER;
    const rh_short_string text = rh_format_span(c->record.body);
    rh_fact fact = rh_console_fact(c, endings[i].error == RH_ERROR_SECONDARY ? RH_FACT_FAILED
                                                                             : RH_FACT_WARNED);
    fact.error = endings[i].error;
    const char *time = rh_span_after(c->record.body, " CANCELLED AT ");
    if (time && !fact.time)
      (void)rh_scan_time(&time, &fact.time);
    fact.is_stop = endings[i].is_stop;
    fact.text = text.text;
    RH_TRY(rh_trace_add_fact(c->trace, &fact));
    return is_cause ? RH_PUSH(&c->scratch, all->unranked, rh_console_last_fact(c)) : RH_OK;
  }
  return RH_OK;
}

// JAX lists the tasks on the lines after its message. A task may have several devices.
static rh_status read_silent_task(rh_console *c, launchers *all) {
  const char *at = all->lists_silent_tasks ? rh_span_after(c->record.body, "/task:") : NULL;
  uint64_t task;
  all->lists_silent_tasks = at || rh_span_after(c->record.body, "stopped sending heartbeats");
  if (!at || !rh_scan(&at, "%u", &task))
    return RH_OK;
  const rh_short_string text =
      rh_format("stopped sending heartbeats (JAX's task %u)", (unsigned)task);
  rh_fact fact = rh_console_fact(c, RH_FACT_UNRESPONSIVE);
  fact.host = NULL;
  fact.process = 0;
  fact.text = text.text;
  return rh_trace_add_fact(c->trace, &fact);
}

static rh_status read_record(rh_console *c, void *state) {
  static const char *const of_bad_exits[] = {
      "MPI_ABORT was invoked",           "accelerate/commands/launch.py",
      "exited with non-zero status",     "Exited with exit code",
      "exits with return code = 1",      "terminated with the following error",
      "ray.exceptions.OutOfMemoryError", NULL};
  const rh_text_span body = c->record.body;
  launchers *all = state;
  const char *at;
  uint64_t process;
  at = rh_span_after(body, "failed (exitcode: ");
  if ((at && *at != '-') || rh_span_has_any(body, of_bad_exits))
    rh_console_see_bad_exit(c);
  RH_TRY(read_ending(c, all));
  RH_TRY(read_silent_task(c, all));
  if ((at = rh_span_after(body, "Unable to shutdown process ")) && rh_scan(&at, "%u", &process))
    return rh_map_put(&all->forced, &c->scratch, (rh_key){process}, all);
  if ((at = rh_span_after(body, "srun: error: ")))
    return read_srun(c, at);
  if ((at = rh_span_after(body, "noticed that process rank ")))
    return read_mpirun(c, at);
  return read_torchrun(c, all, body.start + strspn(body.start, " \t"));
}

// An end with no rank is the failure only if no timeout came before it, and no other message tells
// more.
static rh_status finish(rh_console *c, void *state) {
  const launchers *all = state;
  for (size_t i = c->first_fact + 1; all->unranked.count && i <= rh_console_last_fact(c); i++) {
    const rh_fact *fact = rh_console_fact_at(c, i);
    if (fact->kind == RH_FACT_TIMED_OUT && i < all->unranked.items[0])
      return RH_OK;
    if (fact->rank != RH_NONE && fact->kind == RH_FACT_FAILED && fact->error != RH_ERROR_SECONDARY)
      return RH_OK;
  }
  for (size_t i = 0; i < all->unranked.count; i++)
    rh_console_fact_at(c, all->unranked.items[i])->kind = RH_FACT_FAILED;
  return RH_OK;
}

const rh_console_reader rh_launcher_reader = {
    "the launcher",
    {"exitcode", "srun: error: ", "noticed that process rank ", "exited with non-zero status",
     "slurmstepd", " CANCELLED AT ", "OOMKilled", "exits with return code", " terminated with ",
     "Fatal Python error", "death signal", "TCPStore server", "JAX distributed service",
     "sending heartbeats", "ray.exceptions.", "MPI_ABORT", "commands/launch.py", "NVRM: Xid"},
    sizeof(launchers),
    read_record,
    finish};
