// Reads how torchrun, srun and mpirun say that a process ended.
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
  rh_map failures; // by writer
} launchers;

// Launchers end the other ranks with SIGTERM, and PyTorch aborts after a timeout or an error.
static rh_status add_signal(rh_console *c, rh_fact fact, uint64_t signal) {
  const bool is_own = signal == SIGKILL || signal == SIGSEGV || signal == SIGBUS ||
                      signal == SIGILL || signal == SIGFPE;
  const rh_short_string text = rh_format("the process ended on signal %u (%s)", (unsigned)signal,
                                         signal < NSIG ? strsignal((int)signal) : "unknown");
  fact.error = is_own ? RH_ERROR_SIGNAL : RH_ERROR_SECONDARY;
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
    c->has_bad_exit |= !is_signal;
    RH_TRY(rh_trace_add_fact(c->trace, &fact));
    fact.kind = RH_FACT_FAILED;
    if (is_signal)
      return add_signal(c, fact, number);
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
  c->has_bad_exit |= rh_span_after(rest, "Exited with exit code") != NULL;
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
  return add_signal(c, fact, signal);
}

static rh_status read_record(rh_console *c, void *state) {
  const rh_text_span body = c->record.body;
  const char *at;
  c->has_bad_exit |= rh_span_after(body, "failed (exitcode: 1)") ||
                     rh_span_after(body, "exited with non-zero status");
  if ((at = rh_span_after(body, "srun: error: ")))
    return read_srun(c, at);
  if ((at = rh_span_after(body, "noticed that process rank ")))
    return read_mpirun(c, at);
  return read_torchrun(c, state, body.start + strspn(body.start, " \t"));
}

const rh_console_reader rh_launcher_reader = {
    "the launcher",
    {"exitcode", "srun: error: ", "noticed that process rank ", "exited with non-zero status"},
    sizeof(launchers),
    read_record};
