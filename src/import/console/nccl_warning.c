// Reads NCCL's warnings: "host:pid:tid [device] file:line (function) NCCL WARN text". Healthy jobs
// have some, so one is a failure only if its words or the lines after it say so.
#include "import/console/error_kind.h"
#include "import/console/internal.h"
#include "import/nccl_log/line.h"

enum {
  LONGEST_PLACE = 256, // from the device to the mark
  LONGEST_TEXT = 400
};

typedef struct warnings {
  rh_map latest; // the number of each process's
} warnings;

static rh_status find_latest(rh_console *c, warnings *w, const rh_log_prefix *prefix,
                             size_t **number) {
  return RH_ENSURE(&w->latest, &c->scratch,
                   rh_key_of_bytes(prefix->host, prefix->host_length, prefix->process), *number);
}

static rh_status read_warning(rh_console *c, warnings *w, const char *start, rh_text_span message) {
  rh_fact fact = rh_console_fact(c, RH_FACT_WARNED);
  const char *mark = message.start - strlen("NCCL WARN ");
  const char *place =
      rh_span_after_last((rh_text_span){mark - RH_MIN_OF(mark - start, LONGEST_PLACE), mark}, "] ");
  rh_log_prefix prefix;
  rh_short_string host;
  const bool has_prefix = place && rh_log_prefix_read(start, place, &prefix);
  if (has_prefix) {
    host = rh_format_span((rh_text_span){prefix.host, prefix.host + prefix.host_length});
    fact.host = host.text;
    fact.process = (uint32_t)prefix.process;
    fact.device = prefix.device + 1;
  }
  if ((fact.error = rh_error_kind_of(message)) != RH_ERROR_OTHER &&
      !rh_span_after(message, "retrying"))
    fact.kind = RH_FACT_FAILED;
  const char *at = message.start;
  uint64_t position;
  if (rh_scan(&at, "Duplicate GPU detected : rank %u and", &position))
    fact.position = rh_rank_or_none(position);
  // The adapter's name is the last word of a long message.
  char text[LONGEST_TEXT] = "";
  memcpy(text, mark, RH_MIN_OF((size_t)(message.end - mark), sizeof text - 1));
  fact.text = text;
  RH_TRY(rh_trace_add_fact(c->trace, &fact));
  if (!has_prefix)
    return RH_OK;
  size_t *latest;
  RH_TRY(find_latest(c, w, &prefix, &latest));
  *latest = rh_console_last_fact(c);
  return RH_OK;
}

// "NCCL INFO group.cc:64 -> 2 [Async thread]" says that an error went all the way up to the caller.
static rh_status read_error_return(rh_console *c, warnings *w) {
  const rh_text_span body = c->record.body;
  const char *text = rh_span_after(body, RH_LOG_MARK);
  rh_log_prefix prefix;
  size_t *latest;
  if (!text || !rh_log_prefix_read(body.start, text - strlen(RH_LOG_MARK), &prefix))
    return RH_OK;
  RH_TRY(find_latest(c, w, &prefix, &latest));
  if (*latest &&
      (rh_span_after(body, "[Async thread]") || rh_span_after(body, "[Progress Thread]")))
    rh_console_fact_at(c, *latest)->kind = RH_FACT_FAILED;
  // After any line but the error's way up, the process has gone on.
  if (!rh_span_after(body, " -> "))
    *latest = 0;
  return RH_OK;
}

static rh_status read_record(rh_console *c, void *state) {
  rh_text_span rest = c->record.body;
  const char *text = rh_span_after(rest, "NCCL WARN ");
  if (!text)
    return read_error_return(c, state);
  for (const char *next; text; rest.start = text, text = next) {
    next = rh_span_after((rh_text_span){text, rest.end}, "NCCL WARN ");
    RH_TRY(read_warning(c, state, rest.start,
                        (rh_text_span){text, next ? next - strlen("NCCL WARN ") : rest.end}));
  }
  return RH_OK;
}

const rh_console_reader rh_nccl_warning_reader = {
    "NCCL's warnings", {"NCCL WARN "}, sizeof(warnings), read_record};
