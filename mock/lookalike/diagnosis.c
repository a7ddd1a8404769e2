#include "mock/lookalike/diagnosis.h"

#include "import/recording/to_scenario.h"
#include "mock/lookalike/recorder.h"

// The scenario that `exec` will write, and the engine's locations for its thunks.
typedef struct scenario_sites {
  rh_recorded_scenario scenario;
  rh_map sites;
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

// Devices that share a thunk, or a call at one source line, get one location, so that a report
// groups them.
static rh_key location_key(const rh_lookalike *state, const scenario_sites *s, uint32_t event,
                           rh_thunk_info *thunk) {
  const size_t index = rh_thunk_of_event(&state->recording, &s->scenario, event);
  *thunk = s->scenario.thunks.items[index];
  const uint64_t fields[] = {thunk->kind, (uintptr_t)thunk->name, (uintptr_t)thunk->clique,
                             (uintptr_t)thunk->source, thunk->source ? 0 : index};
  return rh_key_of_bytes(fields, sizeof fields, 0);
}

static rh_status relocate(rh_lookalike *state, scenario_sites *s, rh_site *site) {
  const uint32_t event = rh_recorder_event_of(state, *site);
  if (event == RH_NONE)
    return RH_OK;
  rh_thunk_info thunk;
  const rh_key key = location_key(state, s, event, &thunk);
  rh_site *shared;
  RH_TRY(RH_ENSURE(&s->sites, &state->arena, key, shared));
  if (!shared->thunk)
    RH_TRY(rh_client_add_location(&state->client, &thunk, shared));
  *site = *shared;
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

// Whether a location's calls have finished before helps to choose the culprit.
static void count_finished_calls(rh_lookalike *state, const scenario_sites *s) {
  rh_thunk_total *totals = state->client.result->thunks.items;
  for (uint32_t event = 0; event < state->recording.events.count; event++) {
    rh_thunk_info thunk;
    const uint64_t calls = totals[RH_THUNK_KIND_COUNT + event].calls;
    const rh_site *shared =
        calls ? rh_map_get(&s->sites, location_key(state, s, event, &thunk)) : NULL;
    if (shared)
      totals[rh_thunk_get_info(shared->thunk)->index].calls += calls;
  }
}

static rh_status explain(rh_lookalike *state, scenario_sites *s) {
  rh_client *client = &state->client;
  RH_TRY(rh_recording_to_scenario(&state->recording, &s->scenario));
  for (size_t i = 0; i < client->engine.state.hosts.count; i++) {
    rh_virtual_host *host = client->engine.state.hosts.items[i];
    RH_TRY(relocate_host(state, s, host));
    if (!rh_client_is_blocked(host))
      rh_host_finish(host);
  }
  count_finished_calls(state, s);
  // The engine worded a mismatch when the calls met, before they had lines.
  return client->result->outcome == RH_OUTCOME_MISMATCH
             ? rh_report_mismatch(&client->mismatches, client->mismatches.mismatch.match)
             : rh_client_conclude(client);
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
    state->recording.diagnosis = result;
  return result->outcome;
}
