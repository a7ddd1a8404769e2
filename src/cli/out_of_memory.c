#include "cli/out_of_memory.h"

#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/print/verdict.h"

// Jansson 2.14 does not survive a failed allocation: its parser loses characters or reads out of
// bounds, and its printer drops keys. Ending here is as safe for the database as any other death.
static void *allocate_or_end(size_t size) {
  void *memory = malloc(size);
  if (memory)
    return memory;
  fflush(stdout);
  fputs("rehearse: out of memory\n", stderr);
  _exit(RH_EXIT_FAILED);
}

// Unlike SIG_IGN, a handler is not inherited by the programs that this one starts.
static void pass_over(int signal) {
  (void)signal;
}

void rh_handle_exhausted_resources(void) {
  json_set_alloc_funcs(allocate_or_end, free);
  sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = pass_over, .sa_flags = SA_RESTART}, NULL);
}
