// Turns the look-alike's journal of a program into a scenario. mock/lookalike/journal.h has its
// format.
#ifndef RH_IMPORT_RECORDING_READER_H
#define RH_IMPORT_RECORDING_READER_H

#include <stdio.h>

#include "base/text.h"
#include "rehearse/outcome.h"

typedef struct rh_journal {
  bool has_started;  // the program called the look-alike
  bool has_clique;   // one of its processes made a communicator
  rh_outcome ending; // RH_OUTCOME_COMPLETED unless the look-alike ended the program, or saw misuse
  const char *message;  // why it did, and where threads were stuck
  const char *scenario; // of the last process, or the first that the look-alike ended
} rh_journal;

// The texts live in `arena`.
rh_status rh_journal_read(rh_arena *arena, FILE *file, uint32_t device_count, rh_journal *journal);

#endif
