// Reads Python's tracebacks, and the exceptions that end PyTorch's watchdog thread.
#include <ctype.h>

#include "import/console/error_kind.h"
#include "import/console/internal.h"
#include "import/flight_recorder/torch_names.h"

enum {
  LONGEST_PATH = 100,    // of a frame; its end says the most
  MOST_LINES_APART = 64, // between an error of NCCL's and its "Last error:"
};

// What one process is in the middle of printing.
typedef struct writer {
  bool is_in_traceback;
  bool is_ignored; // Python says that the program goes on
  int priority;    // of `place`
  rh_short_string place;
  size_t nccl_error; // the number of a fact that "Last error:" would explain
  bool expects_last_error;
  size_t latest;   // the number of the fact of its last exception
  bool is_chained; // the next one was raised while that was handled
} writer;

typedef struct exceptions {
  rh_map writers;
  size_t untagged_nccl_error; // C++ tags only the first line of a message
  bool has_thread_exception;
  uint32_t traceback_line;    // of the last
  RH_VECTOR(size_t) unproven; // facts of exceptions that the program may have caught
} exceptions;

// Reads `train.py", line 88, in step`. The innermost frame comes last.
static void read_frame(writer *w, rh_text_span rest) {
  const char *at = rh_span_after(rest, "\"");
  rh_short_string function = {""};
  uint64_t line;
  if (!at)
    return;
  const char *end = at - 1, *start = end - RH_MIN_OF(end - rest.start, LONGEST_PATH);
  const rh_short_string path = rh_format_span((rh_text_span){start, end});
  const int priority = rh_torch_frame_priority(path.text);
  if (!rh_scan(&at, ", line %u, in %w", &line, &function) || !priority || priority < w->priority)
    return;
  w->priority = priority;
  w->place = rh_format("%s%s:%u in %s", start > rest.start ? "..." : "", path.text, (unsigned)line,
                       function.text);
}

// Whether the text is "ValueError: ..." or the like, and not a line of source or other output.
static bool is_exception(const rh_console_record *record, const writer *w, rh_text_span text) {
  static const char *const words[] = {"Error", "Exception", "Interrupt", "StopIteration", NULL};
  const char *end = text.start, *name = end;
  for (; end < text.end && (isalnum((unsigned char)*end) || *end == '_' || *end == '.'); end++)
    name = *end == '.' ? end + 1 : name;
  if (!isupper((unsigned char)*name) || (end < text.end && *end != ':'))
    return false;
  const bool has_word = rh_span_has_any((rh_text_span){name + 1, end}, words) ||
                        (w->is_in_traceback && rh_span_after((rh_text_span){name, end}, words[1]));
  // PyTorch's hook for uncaught exceptions puts one space after its tag.
  const bool is_from_hook = record->rank != RH_NONE && text.start == record->body.start + 1;
  // People paste the last line alone.
  const bool is_known = record->rank == RH_NONE && (rh_error_kind_of(text) != RH_ERROR_OTHER ||
                                                    strncmp(text.start, "torch.", 6) == 0);
  return has_word ? w->is_in_traceback || is_from_hook || is_known
                  : w->is_in_traceback && is_from_hook;
}

// The connections of these libraries are to other services, and not to ranks.
static bool is_of_client(rh_text_span text) {
  static const char *const modules[] = {"requests.", "urllib",       "botocore.",        "aiohttp.",
                                        "httpx.",    "http.client.", "huggingface_hub.", NULL};
  const char *end = rh_span_after(text, ":");
  return rh_span_has_any((rh_text_span){text.start, end ? end : text.end}, modules);
}

// Returns false if another reader takes the message.
static bool classify(rh_text_span text, rh_fact *fact) {
  static const char *const of_others[] = {"Watchdog caught", "Detected mismatch",
                                          "CollectiveFingerPrint(",
                                          "failed to pass monitoredBarrier", NULL};
  static const char *const of_rendezvous[] = {"waiting for clients", "store based barrier",
                                              "client socket has timed out",
                                              "RendezvousTimeoutError", NULL};
  static const char *const of_waits[] = {"Timed out waiting",
                                         "wait timeout after",
                                         "Socket Timeout",
                                         "Operation timed out",
                                         "NCCL timeout in",
                                         "DEADLINE_EXCEEDED",
                                         NULL};
  static const char *const of_endings[] = {
      "KeyboardInterrupt",
      "SignalException",
      "SIGTERMException",
      "SystemExit",
      "ChildFailedError",
      "ProcessExitedException",
      "ProcessRaisedException",
      "CalledProcessError",
      "RendezvousConnectionError",
      "RendezvousClosedError",
      "DistNetworkError",
      "DistBackendError",
      "DistStoreError",
      "gloo/transport",
      "ActorDiedError",
      "signal: Terminated",
      "reached monitoredBarrier",
      "has inconsistent 0 params", // what an aborted all-gather leaves
      NULL};
  if (rh_span_has_any(text, of_others))
    return false;
  fact->error = rh_error_kind_of(text);
  fact->is_stop = rh_span_after(text, "KeyboardInterrupt") != NULL;
  fact->has_lost_peer = fact->error == RH_ERROR_SECONDARY && !is_of_client(text);
  fact->is_rendezvous = rh_span_has_any(text, of_rendezvous);
  // A launcher that runs the ranks as commands has no rank itself.
  const bool is_own_command = fact->rank != RH_NONE && rh_span_after(text, "CalledProcessError");
  if (is_of_client(text) || is_own_command ||
      rh_span_after(text, "server socket has failed to listen"))
    fact->error = RH_ERROR_EXCEPTION;
  else if (fact->is_rendezvous || rh_span_has_any(text, of_waits))
    fact->kind = RH_FACT_TIMED_OUT;
  else if (fact->error == RH_ERROR_OTHER && !rh_span_after(text, "NCCL error"))
    fact->error = rh_span_has_any(text, of_endings) ? RH_ERROR_SECONDARY : RH_ERROR_EXCEPTION;
  return true;
}

// The last exception of a chain ends the process, unless it only comes of handling a known error.
static void join_chain(rh_fact *earlier, rh_fact *later, rh_text_span text) {
  if (earlier->kind == RH_FACT_TIMED_OUT || earlier->error == RH_ERROR_SECONDARY) {
    if (later->error == RH_ERROR_EXCEPTION && !is_of_client(text))
      later->error = RH_ERROR_SECONDARY;
  } else if (earlier->error == RH_ERROR_EXCEPTION &&
             (later->is_stop || later->error != RH_ERROR_SECONDARY)) {
    earlier->kind = RH_FACT_WARNED;
    earlier->error = RH_ERROR_SECONDARY;
  }
}

static rh_status add_exception(rh_console *c, exceptions *all, writer *w, rh_text_span text,
                               bool is_proven) {
  rh_fact fact = rh_console_fact(c, RH_FACT_FAILED);
  const rh_short_string message = rh_format_span(text);
  fact.text = message.text;
  if (!classify(text, &fact))
    return RH_OK;
  if (w->is_chained && w->latest)
    join_chain(rh_console_fact_at(c, w->latest), &fact, text);
  // A program can catch and print any exception, but it cannot go on after one of a GPU's or
  // NCCL's.
  is_proven |= fact.error == RH_ERROR_GPU || fact.error == RH_ERROR_KERNEL ||
               rh_span_after(text, "NCCL error");
  // PyTorch tags every uncaught exception of a process that has a rank.
  if (!is_proven && !w->is_ignored && !c->has_ranks && fact.kind == RH_FACT_FAILED)
    RH_TRY(RH_PUSH(&c->scratch, all->unproven, rh_console_last_fact(c) + 1));
  if (!is_proven)
    fact.kind = RH_FACT_WARNED;
  RH_TRY(rh_trace_add_fact(c->trace, &fact));
  w->latest = rh_console_last_fact(c);
  if (rh_span_after(text, "NCCL error"))
    w->nccl_error = rh_console_last_fact(c);
  return RH_OK;
}

static rh_status end_traceback(rh_console *c, exceptions *all, writer *w, rh_text_span text) {
  rh_fact doing = rh_console_fact(c, RH_FACT_DOING);
  doing.text = w->place.text;
  if (w->priority && doing.rank != RH_NONE)
    RH_TRY(rh_trace_add_fact(c->trace, &doing));
  RH_TRY(add_exception(c, all, w, text, doing.rank != RH_NONE && !w->is_ignored));
  *w = (writer){.nccl_error = w->nccl_error, .latest = w->latest};
  return RH_OK;
}

// PyTorch appends NCCL's last warning to its own general words. That warning may be an old and
// harmless one, so it counts only if it is of a known kind.
static rh_status explain(rh_console *c, size_t number, rh_text_span text) {
  const rh_error_kind kind = rh_error_kind_of(text);
  rh_fact *fact = rh_console_fact_at(c, number);
  if (kind == RH_ERROR_OTHER || c->record.line - fact->line > MOST_LINES_APART)
    return RH_OK;
  fact->error = kind;
  return rh_arena_copy_string(c->trace->arena, rh_format_span(text).text, &fact->text);
}

static rh_status read_thread_exception(rh_console *c, exceptions *all, writer *w,
                                       rh_text_span text) {
  all->has_thread_exception = true;
  // The C++ runtime repeats the message without the tag.
  if (c->record.rank == RH_NONE && c->has_ranks) {
    all->untagged_nccl_error = 0;
    return RH_OK;
  }
  RH_TRY(add_exception(c, all, w, text, true));
  all->untagged_nccl_error = w->nccl_error;
  return RH_OK;
}

static rh_status read_record(rh_console *c, void *state) {
  static const char *const of_going_on[] = {"Exception ignored", "--- Logging error ---",
                                            "Exception in thread", ", in _run_finalizers", NULL};
  static const char *const of_chains[] = {"During handling of the above exception",
                                          "was the direct cause of the following", NULL};
  exceptions *all = state;
  rh_text_span text = c->record.body;
  const char *at;
  writer *w;
  text.start += strspn(text.start, " \t");
  while (text.start < text.end && isspace((unsigned char)text.end[-1]))
    text.end--;
  if (text.start >= text.end || rh_span_after(text, " NCCL INFO "))
    return RH_OK;
  RH_TRY(RH_ENSURE(&all->writers, &c->scratch, c->record.writer, w));
  const size_t error =
      w->nccl_error || c->record.rank != RH_NONE ? w->nccl_error : all->untagged_nccl_error;
  if (w->expects_last_error && error)
    RH_TRY(explain(c, error, text));
  w->expects_last_error = rh_span_after(text, "Last error:") == text.end;
  w->is_ignored |= rh_span_has_any(text, of_going_on);
  if ((at = rh_span_after(text, "thread terminated with exception: ")) ||
      (at = rh_span_after(text, "raised the following async exception: ")))
    return read_thread_exception(c, all, w, (rh_text_span){at, text.end});
  if (!all->has_thread_exception && (at = rh_span_after(text, "what():")) &&
      rh_error_kind_of(text) != RH_ERROR_OTHER)
    return add_exception(c, all, w, (rh_text_span){at, text.end}, true);
  w->is_chained |= rh_span_has_any(text, of_chains);
  if (rh_span_after(text, "Traceback (most recent call last)")) {
    // A logger's prefix shows that the exception was caught, and its last line will have one too.
    w->is_in_traceback = *text.start == 'T';
    w->priority = 0;
    all->traceback_line = c->record.line;
  } else if ((at = rh_span_after(text, "File \""))) {
    read_frame(w, (rh_text_span){at, text.end});
  } else if (is_exception(&c->record, w, text)) {
    return end_traceback(c, all, w, text);
  }
  return RH_OK;
}

// Gives the last line that shows the job to have outlived the untagged exceptions before it: a
// rank's own exception, or a timeout before any process has ended.
static uint32_t find_outliving_line(const rh_console *c) {
  uint32_t line = 0;
  for (size_t i = c->first_fact + 1; i <= rh_console_last_fact(c); i++) {
    const rh_fact *fact = rh_console_fact_at(c, i);
    if (fact->kind == RH_FACT_TIMED_OUT
            ? fact->has_call && fact->line < c->bad_exit
            : fact->kind == RH_FACT_FAILED && fact->source == c->reader->source &&
                  fact->rank != RH_NONE && fact->error != RH_ERROR_SECONDARY)
      line = fact->line;
  }
  return line;
}

// An exception with no tag was not caught if its process then ended, or nothing follows it.
static rh_status finish(rh_console *c, void *state) {
  const exceptions *all = state;
  rh_fact *cause = NULL;
  size_t causes = 0;
  const uint32_t outlived = find_outliving_line(c);
  for (size_t i = 0; i < all->unproven.count; i++) {
    rh_fact *fact = rh_console_fact_at(c, all->unproven.items[i]);
    if (fact->line < outlived)
      continue;
    if (c->bad_exit || fact->is_stop || fact->line == c->last_line)
      fact->kind = RH_FACT_FAILED;
    causes += fact->error != RH_ERROR_SECONDARY;
    cause = fact->error != RH_ERROR_SECONDARY ? fact : cause;
  }
  // One exception and one rank that exited with an error belong together.
  if (cause && causes == 1 && c->exit_count == 1)
    cause->rank = rh_console_fact_at(c, c->last_exit)->rank;
  if (!all->traceback_line || rh_console_last_fact(c) > c->first_fact)
    return RH_OK;
  rh_fact seen = rh_console_fact(c, RH_FACT_WARNED);
  seen.line = all->traceback_line;
  seen.text = "a traceback was logged by a program that caught the exception, or is cut short";
  return rh_trace_add_fact(c->trace, &seen);
}

const rh_console_reader rh_exception_reader = {"exceptions",
                                               {"Traceback (", "Error", " exception: ", "what():"},
                                               sizeof(exceptions),
                                               read_record,
                                               finish};
