// What Linux shows of the program's processes and threads.
#ifndef RH_MOCK_LOOKALIKE_SERVER_PROCESS_FILES_H
#define RH_MOCK_LOOKALIKE_SERVER_PROCESS_FILES_H

#include "base/text.h"

typedef RH_VECTOR(int) rh_process_ids;

// These add to a list, and return false if it cannot be known.
bool rh_list_threads(rh_arena *arena, int pid, rh_process_ids *threads);
bool rh_list_children(rh_arena *arena, int pid, rh_process_ids *children);

typedef enum rh_thread_activity {
  RH_THREAD_RUNS,              // or will by itself, or that is unknown
  RH_THREAD_IS_STOPPED,        // by a signal or a debugger
  RH_THREAD_POLLS,             // it watches descriptors for a limited time
  RH_THREAD_AWAITS_DESCRIPTOR, // with no limit
  RH_THREAD_AWAITS_RELATIVE,   // a child, a pipe, or a lock in memory that it shares by a fork
  RH_THREAD_AWAITS_THREAD,     // of its own process, as in pthread_join, a mutex or a barrier
} rh_thread_activity;

typedef struct rh_thread_sample {
  rh_thread_activity activity;
  bool awaits_signals;  // its process handles one by which timers or other processes report
  bool awaits_children; // its process handles SIGCHLD
  uint64_t history;     // this changes whenever it has run
} rh_thread_sample;

rh_thread_sample rh_sample_thread(int pid, int thread);

// Returns a descriptor that keeps the process's ending known, or -1.
int rh_open_process_handle(int pid);

// Reads how a process that has closed its files has ended, as waitpid would give it. Before Linux
// 6.15, that is unknown once its parent has waited for it.
bool rh_read_ending(int pid, int handle, int *ending);

// "exited with status 3", or "died of signal 9 (Killed)".
rh_short_string rh_process_ending(int ending);

// Returns the file's name of the process's program, or of its script if that is Python.
rh_short_string rh_read_program_name(int pid);

#endif
