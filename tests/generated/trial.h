// One generated scenario: its random state, its text, and the ways to run it.
#ifndef TESTS_GENERATED_TRIAL_H
#define TESTS_GENERATED_TRIAL_H

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "rehearse/search.h"
#include "support/virtual.h"

typedef struct trial {
  uint64_t seed;
  uint64_t random_state;
  rh_arena arena;
  rh_string_builder text;
  rh_context *context; // these three are set by trial_load
  rh_job *job;
  const rh_machine *machine;
} trial;

void run_trial(uint64_t seed, void (*test)(trial *t, void *state), void *state);

// Calls `test` for the seeds from 1 to `count`. The sanitizers take fewer, and REHEARSE_FIRST_SEED
// and REHEARSE_PROGRAMS others. Then it returns false, as not every kind of case need have come up.
bool for_each_trial(uint64_t count, void (*test)(trial *t, void *state), void *state);

uint32_t below(trial *t, size_t bound);

static inline bool one_in(trial *t, size_t odds) {
  return below(t, odds) == 0;
}

#define PICK(t, choices) (choices)[below(t, RH_LENGTH(choices))]

#define ADD(t, ...) rh_append(&(t)->text, __VA_ARGS__)

// cmocka would cut long texts short.
#define trial_require(t, condition, format, ...)                                       \
  do {                                                                                 \
    if (!(condition)) {                                                                \
      fprintf(stderr, "%s\nseed %" PRIu64 ": " format "\n", (t)->text.data, (t)->seed, \
              __VA_ARGS__);                                                            \
      fail();                                                                          \
      abort();                                                                         \
    }                                                                                  \
  } while (0)

// Makes a job of the text.
void trial_load(trial *t);

// On "mock" or "sim", by the schedule if there is one. The caller destroys the result.
rh_result *trial_run(trial *t, const char *backend, uint64_t seed, const rh_schedule *schedule);

rh_search *trial_search(trial *t, rh_search_options options);

// As a set of `1U << kind`.
uint32_t findings_of(const rh_result *result);

// The outcome and all findings, for a message.
const char *trial_describe(trial *t, const rh_result *result);

// The witness gives the same outcome and findings on the mock and on the simulator.
void assert_replays(trial *t, const rh_witness *witness);

#endif
