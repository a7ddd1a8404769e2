#include "support/virtual.h"

enum {
  SEEDS = 4
};

static const char *const backends[] = {"mock", "sim"};

const rh_limits small_limits = {.steps = 1000000, .memory = 64 << 20};

static void assert_passed(const rh_result *result, const char *backend, uint64_t seed) {
  for (size_t i = 0; !result->passed && i < result->findings.count; i++)
    print_error("%s\n", result->findings.items[i].message);
  require(result->passed, "on %s with seed %d the run failed as %s: %s", backend, (int)seed,
          rh_outcome_name(result->outcome), result->message ? result->message : "");
}

void assert_always_passes(const char *scenario) {
  for (size_t b = 0; b < RH_LENGTH(backends); b++) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
      rehearsal run = rehearse(backends[b], scenario, &(rh_cluster_options){small_limits, seed});
      assert_passed(run.result, backends[b], seed);
      rehearsal_free(&run);
    }
  }
}

void assert_report(const char *scenario, rh_finding_kind kind, const char *report) {
  for (size_t b = 0; b < RH_LENGTH(backends); b++) {
    rehearsal run = rehearse(backends[b], scenario, &(rh_cluster_options){small_limits});
    const char *message = finding_of(&run, kind)->message;
    const char *verdict = strstr(report, "\n  verdict") ? NULL : strstr(message, "\n  verdict");
    const size_t length = verdict ? (size_t)(verdict - message) : strlen(message);
    require(length == strlen(report) && memcmp(message, report, length) == 0,
            "%s reports:\n%s\ninstead of:\n%s", backends[b], message, report);
    rehearsal_free(&run);
  }
}

void assert_stops(const char *scenario, rh_limits limits, rh_outcome outcome, const char *part) {
  for (size_t b = 0; b < RH_LENGTH(backends); b++) {
    rehearsal run = rehearse(backends[b], scenario, &(rh_cluster_options){limits});
    assert_string_equal(rh_outcome_name(run.result->outcome), rh_outcome_name(outcome));
    assert_contains(run.result->message, part);
    rehearsal_free(&run);
  }
}
