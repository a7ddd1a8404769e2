#include "mock/lookalike/diagnosis.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "import/recording/to_scenario.h"
#include "mock/lookalike/recorder.h"

// The scenario that `exec` will write, and the engine's locations for its thunks.
typedef struct scenario_sites {
  rh_arena arena;
  rh_recording recording;
  rh_recorded_scenario scenario;
  rh_site *sites; // by thunk
} scenario_sites;

static rh_virtual_host *take_host(rh_lookalike *state, const rh_gpu *gpu) {
  rh_virtual_host *host = (rh_virtual_host *)gpu->host;
  if (rh_client_is_blocked(host))
    RH_CHECK_OR_EXIT(state, rh_client_add_host(&state->client, (rh_device_id){gpu->ordinal},
                                               "another thread", &host));
  return host;
}

void rh_diagnosis_await_fences(rh_lookalike *state, const rh_gpu *gpu, rh_site site,
                               rh_fence *const *fences, size_t count) {
  rh_virtual_host *host = NULL;
  for (size_t i = 0; i < count; i++) {
    if (fences[i]->is_passed)
      continue;
    host = host ? host : take_host(state, gpu);
    host->blocked_on = (rh_blocked_on){RH_WAIT_STREAM, NULL, host, site};
    fences[i]->references++;
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->engine->state.arena, host->fences, fences[i]));
  }
}

void rh_diagnosis_await_devices(rh_lookalike *state, const rh_gpu *gpu, rh_blocked_on blocked_on,
                                const rh_device_set *devices) {
  rh_awaited *awaited;
  if (devices->count == 0)
    return;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, awaited, devices->count));
  for (size_t i = 0; i < devices->count; i++)
    awaited[i].device = devices->items[i];
  RH_CHECK_OR_EXIT(state,
                   rh_client_block(take_host(state, gpu), blocked_on, awaited, devices->count));
}

static rh_status read_scenario(const rh_lookalike *state, scenario_sites *s) {
  const int copy = dup(state->recording);
  FILE *file = copy < 0 ? NULL : fdopen(copy, "r");
  if (!file)
    return RH_FAIL(RH_UNAVAILABLE, "cannot read the program's calls: %s", strerror(errno));
  fseeko(file, state->recording_start, SEEK_SET);
  const rh_status status =
      rh_recording_read(&s->arena, file, (uint32_t)state->gpu_count, &s->recording);
  fclose(file);
  RH_TRY(status);
  RH_TRY(rh_recording_to_scenario(&s->recording, &s->scenario));
  return RH_NEW(&s->arena, s->sites, s->scenario.thunks.count);
}

// Devices that share a thunk get one location, so that a report groups them.
static rh_status relocate(rh_lookalike *state, scenario_sites *s, rh_site *site) {
  const uint32_t event = rh_recorder_event_of(state, *site);
  // The reader stops where a second process has ended the run.
  if (event >= s->recording.events.count)
    return RH_OK;
  const uint32_t thunk = rh_thunk_of_event(&s->recording, &s->scenario, event);
  if (!s->sites[thunk].thunk)
    RH_TRY(
        rh_client_add_location(&state->client, &s->scenario.thunks.items[thunk], &s->sites[thunk]));
  *site = s->sites[thunk];
  return RH_OK;
}

static rh_status relocate_host(rh_lookalike *state, scenario_sites *s, rh_virtual_host *host) {
  for (size_t i = 0; i < host->streams.count; i++)
    for (const rh_queue_entry *entry = host->streams.items[i]->queue.first; entry;
         entry = entry->next)
      for (rh_call *call = entry->launch; call; call = call->sibling)
        RH_TRY(relocate(state, s, &call->op.site));
  return relocate(state, s, &host->blocked_on.site);
}

static rh_status explain(rh_lookalike *state, scenario_sites *s) {
  rh_client *client = &state->client;
  RH_TRY(read_scenario(state, s));
  for (size_t i = 0; i < client->engine.state.hosts.count; i++) {
    rh_virtual_host *host = client->engine.state.hosts.items[i];
    RH_TRY(relocate_host(state, s, host));
    if (!rh_client_is_blocked(host))
      rh_host_finish(host);
  }
  // The engine worded a mismatch when the calls met, before they had lines.
  return client->result->outcome == RH_OUTCOME_MISMATCH
             ? rh_report_mismatch(&client->mismatches, client->mismatches.mismatch.match)
             : rh_client_conclude(client);
}

static rh_status add_devices(rh_arena *arena, rh_device_set *set, const rh_device_list *list) {
  for (uint32_t i = 0; i < list->count; i++)
    RH_TRY(RH_PUSH(arena, *set, list->ids[i]));
  return RH_OK;
}

static rh_status record_finding(const rh_lookalike *state, rh_arena *arena) {
  const rh_result *result = state->client.result;
  const rh_finding *finding = &result->findings.items[result->findings.count - 1];
  rh_device_set devices = {0};
  RH_TRY(add_devices(arena, &devices, finding->devices));
  RH_TRY(add_devices(arena, &devices, finding->culprits));
  rh_recorder_write(state,
                    (rh_entry){RH_ENTRY_FINDING,
                               .finding = {finding->kind, finding->line, finding->culprits->count}},
                    &devices, (const char *[]){finding->message, NULL});
  for (size_t i = 0; i < result->waits.count; i++) {
    const rh_wait_group *wait = &result->waits.items[i];
    devices.count = 0;
    RH_TRY(add_devices(arena, &devices, wait->devices));
    rh_recorder_write(
        state,
        (rh_entry){RH_ENTRY_WAIT_GROUP, .wait_group = {wait->line, wait->awaits, wait->is_cause}},
        &devices,
        (const char *[]){wait->actor ? wait->actor : "", wait->doing ? wait->doing : "",
                         wait->state, NULL});
  }
  return RH_OK;
}

rh_outcome rh_diagnosis_conclude(rh_lookalike *state) {
  const rh_result *result = state->client.result;
  if (!rh_recorder_is_on(state) || state->is_diagnosed)
    return result->outcome;
  RH_CHECK_OR_EXIT(state, rh_engine_record_unfinished(state->engine));
  rh_recorder_flush(state);
  state->is_diagnosed = true;
  scenario_sites s = {0};
  RH_CHECK_OR_EXIT(state, explain(state, &s));
  if (result->outcome != RH_OUTCOME_COMPLETED)
    RH_CHECK_OR_EXIT(state, record_finding(state, &s.arena));
  rh_arena_free(&s.arena);
  return result->outcome;
}
