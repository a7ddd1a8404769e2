#include "record/machine_json.h"

#include <assert.h>
#include <math.h>

#include "sim/machine/machine_writer.h"

typedef struct builder {
  const rh_machine *machine;
  json_t *open[3]; // the root, a section or `links`, and a list or a link
  size_t depth;
  bool failed;
} builder;

static void add(builder *b, const char *key, json_t *value) {
  json_t *parent = b->open[b->depth];
  b->failed |=
      (key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)) != 0;
}

static void add_open(void *state, const char *key, rh_node_form form) {
  builder *b = state;
  json_t *collection = form == RH_MAP ? json_object() : json_array();
  add(b, key, collection);
  assert(b->depth + 1 < RH_LENGTH(b->open));
  b->open[++b->depth] = b->failed ? NULL : collection;
}

static void add_close(void *state, rh_node_form form) {
  (void)form;
  ((builder *)state)->depth--;
}

// Jansson holds 8 and 8.0 to be unequal, and stored machines have whole numbers as integers.
static json_t *number_of(double value) {
  const bool is_whole = value == floor(value) && fabs(value) < 1e17;
  return is_whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *rh_figure_json(const rh_machine *machine, const rh_parameter *parameter) {
  const double value = rh_parameter_of(machine, parameter);
  return parameter->choices == rh_boolean_names   ? json_boolean(value != 0)
         : parameter->form == RH_PARAMETER_CHOICE ? json_string(parameter->choices[(size_t)value])
                                                  : number_of(value);
}

static void add_number(void *state, const char *key, double value) {
  add(state, key, number_of(value));
}

static void add_text(void *state, const char *key, const char *value) {
  add(state, key, json_string(value));
}

static void add_parameter(void *state, const rh_parameter *parameter) {
  builder *b = state;
  add(b, parameter->key,
      parameter->form == RH_PARAMETER_TIME
          ? json_sprintf("%.0fns", rh_parameter_of(b->machine, parameter))
          : rh_figure_json(b->machine, parameter));
}

rh_status rh_machine_json(const rh_machine *machine, json_t **json) {
  static const rh_machine_visitor visitor = {add_open, add_close, add_parameter, add_number,
                                             add_text};
  builder b = {machine, {json_object()}};
  add_number(&b, "machine", 1);
  rh_machine_visit(machine, &visitor, &b);
  if (b.failed)
    json_decref(*b.open);
  return rh_allocated(*json = b.failed ? NULL : *b.open);
}
