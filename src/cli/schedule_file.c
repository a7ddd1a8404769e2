#include "cli/schedule_file.h"

#include "cli/replace_file.h"
#include "import/scenario_text.h"
#include "runtime/program.h"
#include "scenario/reader.h"

rh_status rh_schedule_write(rh_arena *arena, const char *path, const rh_job *job,
                            const rh_schedule *schedule) {
  rh_text text = {.arena = arena};
  rh_text_add(
      &text, "# Replay this with 'rehearse run SCENARIO --schedule FILE'.\nschedule: 1\nassume:\n");
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    rh_text_add(&text, "  %s: %s\n", rh_assumption_name(a),
                rh_assumption_phrase(&schedule->assumptions, a).text);
  rh_text_add(&text, "steps:%s\n", schedule->turn_count ? "" : " []");
  for (size_t i = 0; i < schedule->turn_count; i++) {
    const rh_turn *turn = &schedule->turns[i];
    rh_text_add(&text, "  - {device: %d, program: ", turn->device.value);
    rh_text_add_yaml(&text, job->programs.items[turn->program]->name);
    rh_text_add(&text, "} # ");
    rh_text_add_escaped(&text, turn->action);
    rh_text_add(&text, "\n");
  }
  const char *finished;
  RH_TRY(rh_text_finish(&text, &finished));
  return rh_replace_file(path, finished);
}

static rh_status read_turn(const rh_reader *reader, const rh_node *step, rh_turn *turn) {
  static const char *const keys[] = {"device", "program", NULL};
  const rh_node *device;
  const rh_node *program;
  uint32_t id = 0;
  RH_TRY(rh_node_check_keys(reader->document, step, "a step", keys));
  RH_TRY(rh_node_require(reader->document, step, "a step", "device", &device));
  RH_TRY(rh_node_require(reader->document, step, "a step", "program", &program));
  RH_TRY(rh_read_node_whole(reader, device, (rh_span){"'device'", 0, INT32_MAX}, &id));
  RH_TRY(rh_node_expect(reader->document, program, RH_SCALAR, "'program'"));
  const rh_program *found =
      rh_map_get(&reader->job->by_name,
                 rh_key_of_name(RH_NAMES_OF_PROGRAMS, program->text, strlen(program->text)));
  if (!found)
    return RH_FAIL_NODE(reader->document, program, "the scenario has no program '%s'",
                        program->text);
  *turn = (rh_turn){{(int32_t)id}, found->index};
  return RH_OK;
}

static rh_status read_schedule(const rh_reader *reader, rh_schedule *schedule) {
  static const char *const keys[] = {"schedule", "assume", "steps", NULL};
  const rh_node *version = rh_node_get(reader->root, "schedule");
  const rh_node *steps;
  if (!version || version->form != RH_SCALAR || !rh_is_version_1(version->text))
    return RH_FAIL_NODE(
        reader->document, version ? version : reader->root,
        "this release reads a schedule with 'schedule: 1', as 'rehearse check' writes it");
  RH_TRY(rh_node_check_keys(reader->document, reader->root, "the schedule", keys));
  // A schedule lists every assumption of its release. One that lacks this was found without it.
  const rh_node *assume = rh_node_get(reader->root, "assume");
  if (assume && !rh_node_get(assume, rh_assumption_name(RH_RUNTIME_CONNECT)))
    reader->job->assumptions.values[RH_RUNTIME_CONNECT] = false;
  RH_TRY(rh_read_conditions(reader));
  RH_TRY(rh_node_require(reader->document, reader->root, "the schedule", "steps", &steps));
  RH_TRY(rh_node_expect(reader->document, steps, RH_LIST, "'steps'"));
  rh_turn *turns;
  RH_TRY(RH_NEW(reader->job->arena, turns, rh_node_item_count(steps)));
  *schedule = (rh_schedule){reader->job->assumptions, turns, rh_node_item_count(steps)};
  for (size_t i = 0; i < schedule->turn_count; i++)
    RH_TRY(read_turn(reader, steps->items[i], &turns[i]));
  return RH_OK;
}

rh_status rh_schedule_read(const char *path, rh_job *job, rh_schedule *schedule) {
  rh_document document = {0};
  rh_status status = rh_document_read(&document, path);
  if (!rh_failed(status))
    status = read_schedule(&(rh_reader){&document, document.root, job}, schedule);
  rh_arena_free(&document.arena);
  return status;
}
