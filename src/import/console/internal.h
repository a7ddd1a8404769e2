// What the readers of console output share. Each sees every record of a file, in order.
#ifndef RH_IMPORT_CONSOLE_INTERNAL_H
#define RH_IMPORT_CONSOLE_INTERNAL_H

#include "import/console/console.h"
#include "import/console/record.h"

typedef struct rh_console {
  rh_trace *trace;
  const rh_source *source;
  rh_arena scratch; // for this file
  size_t first_fact;
  const struct rh_console_reader *reader; // the one that is running
  rh_console_record record;
  bool has_ranks;     // a record so far has PyTorch's tag
  uint32_t bad_exit;  // the first line in which a launcher says that a process ended with an error
  size_t exit_count;  // of the ranks that torchrun names for that
  size_t last_exit;   // the number of the fact of the last
  uint32_t last_line; // that shows a process going on
} rh_console;

typedef struct rh_console_reader {
  const char *source;    // as its facts name it
  const char *marks[20]; // a file that has none of these is not for it
  size_t state_size;     // the state starts as zeros
  rh_status (*read)(rh_console *console, void *state);   // the current record; or NULL
  rh_status (*finish)(rh_console *console, void *state); // or NULL
} rh_console_reader;

extern const rh_console_reader rh_watchdog_reader, rh_fingerprint_reader, rh_exception_reader,
    rh_launcher_reader, rh_nccl_warning_reader, rh_ras_text_reader, rh_ras_json_reader,
    rh_rendezvous_reader;

// Starts a fact with what the current record's prefixes say.
rh_fact rh_console_fact(const rh_console *console, rh_fact_kind kind);

static inline void rh_console_see_bad_exit(rh_console *console) {
  console->bad_exit = console->bad_exit ? console->bad_exit : console->record.line;
}

// A reader keeps a fact's number, which is never 0, to amend it by a later line.
static inline size_t rh_console_last_fact(const rh_console *console) {
  return console->trace->facts.count;
}

static inline rh_fact *rh_console_fact_at(const rh_console *console, size_t number) {
  assert(number > console->first_fact && number <= console->trace->facts.count);
  return &console->trace->facts.items[number - 1];
}

#endif
