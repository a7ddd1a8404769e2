#include "reproduce/schedule_file.h"

#include "base/atomic_write.h"
#include "runtime/job/program.h"
#include "scenario/reader.h"
#include "yaml/emitter.h"

// The key under which a step has its `number`.
static const char *const number_keys[] = {
    [RH_TURN_TRANSFER] = "transfer", [RH_TURN_LAUNCH] = "launch", [RH_TURN_FAULT] = "fault"};

static void write_turn(rh_emitter *e, const rh_job *job, const rh_turn *turn) {
  rh_emit_open(e, RH_MAP, true);
  rh_emit_entry(e, "device", rh_format("%d", turn->device.value).text);
  if (turn->kind == RH_TURN_HOST)
    rh_emit_entry(e, "program", job->programs.items[turn->program]->name);
  else
    rh_emit_entry(e, number_keys[turn->kind], rh_format("%u", turn->number).text);
  if (turn->peer)
    rh_emit_entry(e, "peer", rh_format("%u", turn->peer).text);
  rh_emit_close(e, RH_MAP);
  rh_emit_comment(e, turn->action);
}

rh_status rh_schedule_write(rh_arena *arena, const char *path, const rh_job *job,
                            const rh_schedule *schedule) {
  rh_emitter e;
  rh_emitter_start(&e, arena, "Replay this with 'rehearse run SCENARIO --schedule FILE'.");
  rh_emit_open(&e, RH_MAP, false);
  rh_emit_entry(&e, "schedule", schedule->orders_teardown ? "2" : "1");
  rh_emit_text(&e, "assume");
  rh_emit_open(&e, RH_MAP, false);
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++)
    rh_emit_entry(&e, rh_assumption_name(a), rh_format_assumption(&schedule->assumptions, a).text);
  rh_emit_close(&e, RH_MAP);
  rh_emit_text(&e, "steps");
  rh_emit_open(&e, RH_LIST, false);
  for (size_t i = 0; i < schedule->turn_count; i++)
    write_turn(&e, job, &schedule->turns[i]);
  rh_emit_close(&e, RH_LIST);
  rh_emit_close(&e, RH_MAP);
  const char *finished;
  RH_TRY(rh_emitter_finish(&e, &finished));
  return rh_replace_file(path, finished);
}

static rh_status read_program(const rh_reader *reader, const rh_node *step, rh_turn *turn) {
  const rh_node *program;
  RH_TRY(rh_node_require(reader->document, step, "a step", "program", &program));
  RH_TRY(rh_node_expect(reader->document, program, RH_SCALAR, "'program'"));
  const rh_program *found =
      rh_map_get(&reader->job->by_name,
                 rh_key_of_name(RH_NAMES_OF_PROGRAMS, program->text, strlen(program->text)));
  if (!found)
    return RH_FAIL_NODE(reader->document, program, "the scenario has no program '%s'",
                        program->text);
  turn->program = found->index;
  return RH_OK;
}

static rh_status read_number(const rh_reader *reader, const rh_node *step, const char *key,
                             uint32_t *number) {
  const rh_node *node;
  const rh_short_string what = rh_format("'%s'", key);
  RH_TRY(rh_node_require(reader->document, step, "a step", key, &node));
  return rh_read_node_whole(reader, node, (rh_integer_range){what.text, 0, INT32_MAX}, number);
}

static rh_status read_turn(const rh_reader *reader, const rh_node *step, rh_turn *turn) {
  uint32_t id = 0;
  for (rh_turn_kind kind = RH_TURN_TRANSFER; kind <= RH_TURN_FAULT; kind++)
    if (rh_node_get(step, number_keys[kind]))
      turn->kind = kind;
  const char *const keys[] = {"device", turn->kind ? number_keys[turn->kind] : "program",
                              turn->kind == RH_TURN_TRANSFER ? "peer" : NULL, NULL};
  RH_TRY(rh_node_check_keys(reader->document, step, "a step", keys));
  RH_TRY(read_number(reader, step, "device", &id));
  turn->device.value = (int32_t)id;
  if (rh_node_get(step, "peer"))
    RH_TRY(read_number(reader, step, "peer", &turn->peer));
  return turn->kind ? read_number(reader, step, keys[1], &turn->number)
                    : read_program(reader, step, turn);
}

static rh_status read_schedule(const rh_reader *reader, rh_schedule *schedule) {
  static const char *const keys[] = {"schedule", "assume", "steps", NULL};
  const rh_node *version = rh_node_get(reader->root, "schedule");
  const rh_node *steps;
  const char *number = version && version->form == RH_SCALAR ? version->text : "";
  const bool orders_teardown = strcmp(number, "2") == 0;
  if (!orders_teardown && !rh_is_version_1(number))
    return RH_FAIL_NODE(
        reader->document, version ? version : reader->root,
        "this release reads a schedule with 'schedule: 1' or 2, as 'rehearse check' writes it");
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
  *schedule =
      (rh_schedule){reader->job->assumptions, turns, rh_node_item_count(steps), orders_teardown};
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
