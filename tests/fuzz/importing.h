// What the targets of `import` and `diagnose` share.
#ifndef TESTS_FUZZ_IMPORTING_H
#define TESTS_FUZZ_IMPORTING_H

#include "fuzz/target.h"
#include "import/input_file.h"
#include "rehearse/scenario.h"

enum {
  MOST_DEVICES_FOLLOWED = 256 // more take no other path, and much longer
};

// True for success. A failure must be a refusal whose message says something after `place`.
static inline bool is_accepted(rh_status status, const char *place) {
  const char *message = rh_status_message(status);
  if (!rh_failed(status))
    return true;
  insist(status.code == RH_INVALID_ARGUMENT || status.code == RH_NOT_FOUND, "%s", message);
  insist(status.detail && strncmp(message, place, strlen(place)) == 0 &&
             strlen(message) > strlen(place),
         "%s", message);
  rh_status_free(status);
  return false;
}

static inline bool decode(rh_arena *arena, const char *path, const uint8_t *data, size_t size,
                          rh_source *source) {
  char *bytes = rh_arena_copy_text(arena, (const char *)data, size);
  insist(bytes, "out of memory");
  return is_accepted(rh_source_decode(arena, path, bytes, size, source), path);
}

static inline void insist_loads(const char *text) {
  rh_context *context;
  rh_scenario *scenario = NULL;
  rh_job *job;
  insist_ok(rh_context_create(&context));
  rh_status status = rh_scenario_parse("imported", text, strlen(text), &scenario);
  if (!rh_failed(status))
    status = rh_scenario_build(scenario, context, NULL, 0, &job);
  insist(!rh_failed(status), "%s\n%s", rh_status_message(status), text);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

#endif
