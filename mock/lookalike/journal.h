// What `rehearse exec` learns of the program: a file of lines, with tabs between the fields.
//
//   start                              a process made its first call
//   assume  NAME  VALUE
//   buffer  NAME  TYPE  COUNT          a buffer has at least that many elements
//   clique  NUMBER  DEVICE...
//   thunk   DEVICE  KIND  (KEY  VALUE)...
//   open    DEVICE  KIND  (KEY  VALUE)...   the device's thunks up to `close` are its block
//   close   DEVICE
//   note    TEXT                       about a thread that was stuck at the end
//   misuse  TEXT                       the program went on, but is in error
//   end     OUTCOME  TEXT              the look-alike ended the program
//
// A call that blocks is written once it returns, or never will. So each device's thunks are in an
// order that one host could have issued them in, however many threads did.
#ifndef RH_MOCK_LOOKALIKE_JOURNAL_H
#define RH_MOCK_LOOKALIKE_JOURNAL_H

#include "mock/lookalike/state.h"

#define RH_SECOND_PROCESS \
  "a second process uses CUDA, but the look-alike's GPUs exist within one process"

// Processes may follow each other, but it fails if another has the journal open.
rh_status rh_journal_open(rh_lookalike *state);

// Writes a line, unless there is no journal.
void rh_journal_write(const rh_lookalike *state, const char *format, ...) RH_PRINTF(2, 3);

// Declares the buffer that the elements lie in, and gives their slice.
rh_short_string rh_journal_slice(rh_lookalike *state, const void *address, uint64_t count,
                                 rh_type type);

// Writes that `stream` waits for all that `other` has now.
void rh_journal_wait(const rh_lookalike *state, cudaStream_t stream, cudaStream_t other);

// Writes that an assumption by which first calls block their hosts is false.
void rh_journal_no_wait(const rh_lookalike *state, const char *assumption);

// Has the scenario start with all connections made. It needs that once the program connects where
// the scenario's one host for a device could not: in a capture, or beside other calls on the
// device.
void rh_journal_connected(rh_lookalike *state);

rh_short_string rh_stream_name(cudaStream_t stream);

#endif
