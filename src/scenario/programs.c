// Reads a scenario's `programs`, and `thunks`, which is short for one of them.
#include "scenario/reader.h"

static rh_status read_acquire(const rh_reader *reader, const rh_node *map, rh_acquire *acquire) {
  static const char *const ways[] = {[RH_ACQUIRE_PREPARE] = "prepare", [RH_ACQUIRE_LAZY] = "lazy"};
  size_t way = *acquire;
  RH_TRY(rh_read_choice(reader, rh_node_get(map, "acquire"), "way to acquire", ways,
                        RH_LENGTH(ways), &way));
  *acquire = (rh_acquire)way;
  return RH_OK;
}

static rh_status read_flag(const rh_reader *reader, const rh_node *map, const char *key,
                           bool *flag) {
  const char *text = NULL;
  rh_number value = {0};
  RH_TRY(rh_node_get_text(reader->document, map, key, &text));
  if (!text)
    return RH_OK;
  const rh_status status = rh_read_number(&reader->job->constants, text, &value);
  if (rh_failed(status))
    return rh_document_locate(reader->document, map,
                              RH_PREFIX(status, "'%s' is true, false or a condition: ", key));
  *flag = rh_number_is_true(value);
  return RH_OK;
}

static rh_status add_program(rh_reader *reader, const rh_node *map, const rh_program_spec *spec) {
  const rh_node *thunks;
  rh_program *program = NULL;
  RH_TRY(rh_node_require(reader->document, map, map == reader->root ? "the scenario" : "a program",
                         "thunks", &thunks));
  RH_TRY_AT(reader, map, rh_job_add_program(reader->job, spec, &program));
  return rh_read_thunks(reader, thunks, rh_program_block(program));
}

static rh_status read_program(rh_reader *reader, const rh_node *map, rh_acquire acquire) {
  static const char *const keys[] = {
      "name", "thunks", "where", "after", "acquire", "exclusive_lock", "skip_collectives", NULL};
  const rh_short_string unnamed = rh_format("program %zu", reader->job->programs.count);
  rh_program_spec spec = {.name = unnamed.text, .acquire = acquire};
  RH_TRY(rh_node_check_keys(reader->document, map, "a program", keys));
  RH_TRY(rh_node_get_text(reader->document, map, "name", &spec.name));
  RH_TRY(rh_node_get_text(reader->document, map, "where", &spec.where));
  RH_TRY(read_acquire(reader, map, &spec.acquire));
  RH_TRY(read_flag(reader, map, "exclusive_lock", &spec.exclusive_lock));
  RH_TRY(read_flag(reader, map, "skip_collectives", &spec.skip_collectives));
  return add_program(reader, map, &spec);
}

static rh_status read_order(rh_reader *reader, const rh_node *map, rh_program *program) {
  rh_texts earlier;
  RH_TRY(rh_read_texts(reader, rh_node_get(map, "after"), "a program's name", &earlier));
  for (size_t i = 0; i < earlier.count; i++)
    RH_TRY_AT(reader, map, rh_program_run_after(program, earlier.items[i]));
  return RH_OK;
}

rh_status rh_read_programs(rh_reader *reader) {
  const rh_node *programs = rh_node_get(reader->root, "programs");
  rh_acquire acquire = RH_ACQUIRE_PREPARE;
  RH_TRY(read_acquire(reader, reader->root, &acquire));
  if (!programs)
    return add_program(reader, reader->root,
                       &(rh_program_spec){.name = "main", .acquire = acquire});
  if (rh_node_get(reader->root, "thunks"))
    return RH_FAIL_NODE(
        reader->document, programs,
        "a scenario has 'thunks' or 'programs', not both; move the thunks into a program");
  RH_TRY(rh_node_expect(reader->document, programs, RH_LIST, "'programs'"));
  for (size_t i = 0; i < programs->count; i++)
    RH_TRY(read_program(reader, programs->items[i], acquire));
  for (size_t i = 0; i < programs->count; i++)
    RH_TRY(read_order(reader, programs->items[i], reader->job->programs.items[i]));
  return RH_OK;
}
