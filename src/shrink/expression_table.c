#include "shrink/expression_table.h"

#include <ctype.h>
#include <inttypes.h>

enum {
  MOST_RUNS = 4
};

const rh_clique_def *rh_clique_def_around(const rh_job *job, const rh_part *part) {
  const char *name = rh_part_get_text(rh_part_within(part, RH_ROLE_ARGUMENTS), "clique");
  const rh_clique_def *clique_def = NULL;
  rh_status_free(rh_job_find_clique_def(job, name ? name : "world", &clique_def));
  return clique_def;
}

const rh_device_list *rh_group_of(const rh_job *job, const rh_clique_def *clique_def,
                                  uint32_t device) {
  return clique_def
             ? rh_device_groups_find(clique_def->groups, job->assignment.devices->ids[device])
             : NULL;
}

// A time is a number of nanoseconds, but would be refused if it were written as one.
static bool has_time_unit(const char *text) {
  for (const char *at = text; *at; at += RH_MAX_OF(rh_name_length(at), 1)) {
    const char *unit = isdigit((unsigned char)*at) ? at + 1 + strspn(at + 1, " ") : "";
    if (*unit == 's' || !strncmp(unit, "µs", 3) ||
        (*unit && strchr("num", *unit) && unit[1] == 's'))
      return true;
  }
  return false;
}

static bool evaluate_all(const rh_job *job, const rh_clique_def *clique_def,
                         const rh_expression *expression, int64_t *values) {
  const rh_device_list *devices = job->assignment.devices;
  if (!rh_yields_integers(expression))
    return false;
  for (uint32_t d = 0; d < devices->count; d++) {
    const rh_device_list *group =
        expression->reads & RH_BY_RANK ? rh_group_of(job, clique_def, d) : devices;
    int64_t variables[RH_VARIABLE_LOOPS];
    rh_number value;
    rh_job_bind_device(job, d, variables);
    if (group && expression->reads & RH_BY_RANK) {
      variables[RH_VARIABLE_RANK] = rh_device_list_find(group, devices->ids[d]);
      variables[RH_VARIABLE_RANKS] = group->count;
    }
    const bool is_known = group && !rh_expression_try(expression, variables, &value);
    // Outside every group a condition on the rank is false.
    values[d] = is_known ? value.integer : group ? RH_ANY_VALUE : 0;
  }
  return true;
}

bool rh_tabulate(const rh_job *job, const rh_clique_def *clique_def, rh_token term,
                 int64_t *values) {
  const rh_scope names = {&job->constants, .variables = RH_BY_DEVICE | RH_BY_RANK};
  const rh_expression *expression = NULL;
  rh_arena arena = {0};
  const char *text = rh_arena_copy_text(&arena, term.start, term.length);
  const bool is_known = text &&
                        rh_succeeds(rh_expression_parse(&arena, &names, text, &expression)) &&
                        !has_time_unit(text) && evaluate_all(job, clique_def, expression, values);
  rh_arena_free(&arena);
  return is_known;
}

bool rh_table_fits(const int64_t *wanted, const int64_t *values, uint32_t count) {
  for (uint32_t d = 0; d < count; d++)
    if (wanted[d] != RH_ANY_VALUE && wanted[d] != values[d])
      return false;
  return true;
}

// Devices from `start` on that have one value.
typedef struct run {
  uint32_t start;
  int64_t value;
} run;

static const char *line_text(rh_tree *tree, const int64_t *values, uint32_t count, run first) {
  if (first.value < INT32_MIN || first.value > INT32_MAX)
    return NULL;
  bool rises = true;
  bool falls = true;
  for (uint32_t d = first.start; d < count; d++) {
    rises &= values[d] == RH_ANY_VALUE || values[d] == first.value + (d - first.start);
    falls &= values[d] == RH_ANY_VALUE || values[d] == first.value - (d - first.start);
  }
  const int64_t offset = first.value - first.start;
  if (rises)
    return offset
               ? rh_tree_text(tree, "device %c %" PRId64, offset < 0 ? '-' : '+', imaxabs(offset))
               : "device";
  return falls ? rh_tree_text(tree, "%" PRId64 " - device", first.value + first.start) : NULL;
}

static const char *choice_text(rh_tree *tree, const run *runs, size_t run_count, uint32_t count) {
  if (run_count == 1)
    return rh_tree_text(tree, "%" PRId64, runs[0].value);
  const bool is_single_inside =
      run_count == 3 && runs[0].value == runs[2].value && runs[2].start == runs[1].start + 1;
  const bool is_last = run_count == 2 && runs[1].start == count - 1 && (count > 2 || runs[1].value);
  const bool is_single = is_single_inside || is_last || runs[1].start == runs[0].start + 1;
  const run *exception = is_single_inside || is_last ? &runs[1] : &runs[0];
  const run *rest = exception == runs ? &runs[1] : &runs[0];
  const size_t rest_count = exception == runs ? run_count - 1 : 1;
  const uint32_t bound = is_single ? exception->start : runs[1].start;
  const char *comparison = is_single ? "==" : "<";
  if (rest_count == 1 && exception->value == 0 && rest->value == 1)
    return rh_tree_text(tree, "device %s %u", is_single ? "!=" : ">=", bound);
  if (rest_count == 1 && exception->value == 1 && rest->value == 0)
    return rh_tree_text(tree, "device %s %u", comparison, bound);
  return rh_tree_text(tree, "device %s %u ? %" PRId64 " : %s", comparison, bound, exception->value,
                      choice_text(tree, rest, rest_count, count));
}

const char *rh_table_text(rh_tree *tree, const rh_part *part, const int64_t *values,
                          uint32_t count) {
  run runs[MOST_RUNS + 1];
  size_t run_count = 0;
  bool is_condition = rh_part_is_condition(part) || strpbrk(part->text, "=<>");
  for (uint32_t d = 0; d < count && run_count <= MOST_RUNS; d++)
    if (values[d] != RH_ANY_VALUE && (!run_count || values[d] != runs[run_count - 1].value)) {
      runs[run_count++] = (run){d, values[d]};
      is_condition &= values[d] == 0 || values[d] == 1;
    }
  if (run_count == 0)
    return "0";
  const char *line =
      run_count > 1 && !is_condition ? line_text(tree, values, count, runs[0]) : NULL;
  return line || run_count > MOST_RUNS ? line : choice_text(tree, runs, run_count, count);
}
