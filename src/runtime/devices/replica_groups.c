#include "runtime/devices/replica_groups.h"

#include <assert.h>

#include "expression/cursor.h"
#include "expression/expression.h"
#include "runtime/context/context.h"

enum {
  MOST_AXES = 32
};

const char *const rh_group_mode_names[RH_GROUP_MODE_COUNT] = {
    [RH_FLATTENED_ID] = "flattened_id",
    [RH_CROSS_REPLICA] = "cross_replica",
    [RH_CROSS_PARTITION] = "cross_partition",
    [RH_CROSS_REPLICA_AND_PARTITION] = "cross_replica_and_partition",
};

typedef RH_VECTOR(uint32_t) number_list;

typedef struct parser {
  rh_arena *arena;
  rh_scope names;
  const char *at;
} parser;

// One axis of a row-major walk over an array of ids.
typedef struct axis {
  uint32_t size;
  uint32_t stride;
} axis;

typedef struct shape {
  axis axes[MOST_AXES];
  uint32_t count;
  uint32_t total;
} shape;

typedef struct mesh {
  shape shape;
  rh_key names[MOST_AXES];
  const uint32_t *ids; // NULL counts up from 0
} mesh;

static rh_status read_number(parser *p, const char *what, uint32_t least, uint32_t *number) {
  const int64_t no_variables[1] = {0};
  const char *start = p->at;
  const rh_expression *expression;
  int64_t value = 0;
  RH_TRY(rh_expression_parse_part(p->arena, &p->names, &p->at, &expression));
  RH_TRY(rh_blame(rh_evaluate_whole(expression, no_variables,
                                    (rh_integer_range){what, least, RH_MAX_DEVICES}, &value),
                  start));
  *number = (uint32_t)value;
  assert(*number >= least);
  return RH_OK;
}

// Appends the numbers up to `closer`, and moves past it.
static rh_status read_numbers(parser *p, const char *what, uint32_t least, const char *closer,
                              number_list *list) {
  do {
    uint32_t number;
    RH_TRY(read_number(p, what, least, &number));
    RH_TRY(RH_PUSH(p->arena, *list, number));
  } while (rh_accept(&p->at, ","));
  return rh_expect(&p->at, closer);
}

static rh_status add_axis(const parser *p, shape *s, axis added) {
  if (s->count == MOST_AXES)
    return RH_FAIL_AT(p->at, "these groups are past the limit of %d axes", MOST_AXES);
  if ((uint64_t)s->total * added.size > RH_MAX_DEVICES)
    return RH_FAIL_AT(p->at, "these groups are past the device limit of %d", RH_MAX_DEVICES);
  s->axes[s->count++] = added;
  s->total *= added.size;
  return RH_OK;
}

static void set_row_major_strides(shape *s) {
  for (uint32_t a = s->count, stride = 1; a-- > 0; stride *= s->axes[a].size)
    s->axes[a].stride = stride;
}

static rh_status read_shape(parser *p, shape *s) {
  number_list sizes = {0};
  *s = (shape){.total = 1};
  RH_TRY(rh_expect(&p->at, "["));
  RH_TRY(read_numbers(p, "a size", 1, "]", &sizes));
  for (size_t a = 0; a < sizes.count; a++)
    RH_TRY(add_axis(p, s, (axis){.size = sizes.items[a]}));
  set_row_major_strides(s);
  return RH_OK;
}

// Reads `source` out in the order of the walk.
static rh_status walk(parser *p, const shape *s, const uint32_t *source, const uint32_t **ids) {
  uint32_t *walked;
  RH_TRY(RH_NEW(p->arena, walked, s->total));
  for (uint32_t i = 0; i < s->total; i++) {
    uint32_t position = 0;
    for (uint32_t a = s->count, rest = i; a-- > 0; rest /= s->axes[a].size)
      position += rest % s->axes[a].size * s->axes[a].stride;
    walked[i] = source ? source[position] : position;
  }
  *ids = walked;
  return RH_OK;
}

static rh_status transpose(parser *p, shape *s) {
  const char *start = p->at;
  const shape old = *s;
  number_list order = {0};
  RH_TRY(read_numbers(p, "an axis", 0, ")", &order));
  uint64_t seen = 0;
  for (size_t a = 0; a < order.count && a < s->count && order.items[a] < s->count; a++) {
    seen |= UINT64_C(1) << order.items[a];
    s->axes[a] = old.axes[order.items[a]];
  }
  if (order.count != s->count || seen != (UINT64_C(1) << s->count) - 1)
    return RH_FAIL_AT(start, "T(...) must name each of the axes 0 to %u once", s->count - 1);
  return RH_OK;
}

// `[d0,d1]T(1,0)`, which must hold `total` ids.
static rh_status read_iota_tail(parser *p, uint32_t total, const uint32_t **ids) {
  const char *start = p->at;
  shape s;
  RH_TRY(read_shape(p, &s));
  if (s.total != total)
    return RH_FAIL_AT(start, "this shape holds %u ids, but %u are needed", s.total, total);
  if (rh_accept(&p->at, "T("))
    RH_TRY(transpose(p, &s));
  return walk(p, &s, NULL, ids);
}

static rh_status cut(parser *p, uint32_t total, uint32_t size, rh_replica_groups *groups) {
  uint32_t *starts;
  groups->count = total / size;
  RH_TRY(RH_NEW(p->arena, starts, groups->count + 1));
  for (uint32_t g = 0; g <= groups->count; g++)
    starts[g] = g * size;
  groups->starts = starts;
  return RH_OK;
}

static rh_status read_iota(parser *p, rh_replica_groups *groups) {
  const char *start = p->at;
  shape s;
  RH_TRY(read_shape(p, &s));
  if (s.count != 2)
    return RH_FAIL_AT(start, "an iota starts with [groups,size], as in [2,4]<=[8]");
  RH_TRY(rh_expect(&p->at, "<="));
  RH_TRY(read_iota_tail(p, s.total, &groups->ids));
  return cut(p, s.total, s.axes[1].size, groups);
}

static rh_status read_list(parser *p, rh_replica_groups *groups) {
  number_list ids = {0};
  number_list starts = {0};
  RH_TRY(RH_PUSH(p->arena, starts, 0));
  while (!rh_accept(&p->at, "}")) {
    if (starts.count > 1)
      RH_TRY(rh_expect(&p->at, ","));
    RH_TRY(rh_expect(&p->at, "{"));
    RH_TRY(read_numbers(p, "an id", 0, "}", &ids));
    RH_TRY(RH_PUSH(p->arena, starts, (uint32_t)ids.count));
  }
  *groups = (rh_replica_groups){ids.items, starts.items, (uint32_t)starts.count - 1};
  return RH_OK;
}

// Finds an axis by its name, which may be in quotes. An unknown name gives the mesh's axis count.
static rh_status read_axis_name(parser *p, const mesh *m, rh_key *name, uint32_t *index) {
  const bool is_quoted = *p->at == '\'' || *p->at == '"';
  char quote[2] = {0};
  if (is_quoted)
    quote[0] = *p->at++;
  const size_t length = is_quoted ? strcspn(p->at, quote) : rh_name_length(p->at);
  if (length == 0)
    return rh_expected(p->at, "the name of an axis");
  *name = rh_key_of_bytes(p->at, length, 0);
  p->at += length;
  for (*index = 0; *index < m->shape.count && m->names[*index].low != name->low;)
    ++*index;
  return rh_expect(&p->at, quote);
}

static rh_status read_mesh_axis(parser *p, mesh *m) {
  const char *start = p->at;
  rh_key name;
  uint32_t index;
  axis added = {0};
  RH_TRY(read_axis_name(p, m, &name, &index));
  if (index < m->shape.count)
    return RH_FAIL_AT(start, "the mesh has this axis already");
  RH_TRY(rh_expect(&p->at, "="));
  RH_TRY(read_number(p, "a size", 1, &added.size));
  RH_TRY(add_axis(p, &m->shape, added));
  m->names[index] = name;
  return RH_OK;
}

static rh_status read_device_ids(parser *p, mesh *m) {
  RH_TRY(rh_expect(&p->at, "device_ids"));
  RH_TRY(rh_expect(&p->at, "="));
  RH_TRY(rh_expect(&p->at, "("));
  if (*p->at == '[') {
    RH_TRY(read_iota_tail(p, m->shape.total, &m->ids));
    return rh_expect(&p->at, ")");
  }
  const char *start = p->at;
  number_list ids = {0};
  RH_TRY(read_numbers(p, "an id", 0, ")", &ids));
  if (ids.count != m->shape.total)
    return RH_FAIL_AT(start, "%zu device ids for a mesh of %u", ids.count, m->shape.total);
  m->ids = ids.items;
  return RH_OK;
}

// `'a'`, or `'a':(m)k`, the middle factor of the axis seen as [m, k, rest].
static rh_status read_group_axis(parser *p, const mesh *m, shape *named) {
  const char *start = p->at;
  rh_key name;
  uint32_t index;
  RH_TRY(read_axis_name(p, m, &name, &index));
  if (index == m->shape.count)
    return RH_FAIL_AT(start, "the mesh has no axis of this name");
  const axis whole = m->shape.axes[index];
  if (!rh_accept(&p->at, ":("))
    return add_axis(p, named, whole);
  uint32_t before;
  uint32_t size;
  RH_TRY(read_number(p, "a size", 1, &before));
  RH_TRY(rh_expect(&p->at, ")"));
  RH_TRY(read_number(p, "a size", 1, &size));
  if (whole.size % before != 0 || whole.size / before % size != 0)
    return RH_FAIL_AT(start, "%u times %u does not divide the axis's size, %u", before, size,
                      whole.size);
  return add_axis(p, named, (axis){size, whole.stride * (whole.size / before / size)});
}

// The walk that runs over what `named` leaves of `total` ids, and within that over `named`.
static rh_status complete_walk(const parser *p, const char *start, const shape *named,
                               uint32_t total, shape *whole) {
  *whole = (shape){.total = 1};
  bool placed[MOST_AXES] = {false};
  uint32_t extent = total;
  for (uint32_t round = 0; round < named->count; round++) {
    uint32_t major = MOST_AXES;
    for (uint32_t a = 0; a < named->count; a++)
      if (!placed[a] && (major == MOST_AXES || named->axes[a].stride > named->axes[major].stride))
        major = a;
    placed[major] = true;
    const axis next = named->axes[major];
    if (next.size == 1)
      continue;
    if (extent % (next.size * next.stride) != 0)
      return RH_FAIL_AT(start, "these axes overlap");
    RH_TRY(add_axis(p, whole, (axis){extent / (next.size * next.stride), next.size * next.stride}));
    extent = next.stride;
  }
  RH_TRY(add_axis(p, whole, (axis){extent, 1}));
  for (uint32_t a = 0; a < named->count; a++)
    RH_TRY(add_axis(p, whole, named->axes[a]));
  return RH_OK;
}

static rh_status read_mesh(parser *p, rh_replica_groups *groups) {
  mesh m = {.shape.total = 1};
  RH_TRY(rh_expect(&p->at, "["));
  do
    RH_TRY(read_mesh_axis(p, &m));
  while (rh_accept(&p->at, ","));
  RH_TRY(rh_expect(&p->at, "]"));
  set_row_major_strides(&m.shape);
  if (rh_accept(&p->at, ","))
    RH_TRY(read_device_ids(p, &m));

  const char *start = p->at;
  shape named = {.total = 1};
  RH_TRY(rh_expect(&p->at, "{"));
  while (!rh_accept(&p->at, "}")) {
    if (named.count)
      RH_TRY(rh_expect(&p->at, ","));
    RH_TRY(read_group_axis(p, &m, &named));
  }
  shape whole;
  RH_TRY(complete_walk(p, start, &named, m.shape.total, &whole));
  RH_TRY(walk(p, &whole, m.ids, &groups->ids));
  return cut(p, whole.total, named.total, groups);
}

rh_status rh_replica_groups_read(rh_arena *arena, const rh_constants *constants, const char *text,
                                 rh_replica_groups *groups) {
  parser p = {.arena = arena, .names.constants = constants, .at = text};
  if (rh_accept(&p.at, "{"))
    RH_TRY(read_list(&p, groups));
  else if (rh_accept(&p.at, "mesh"))
    RH_TRY(read_mesh(&p, groups));
  else if (*p.at == '[' && p.at[1] != '[')
    RH_TRY(read_iota(&p, groups));
  else
    return rh_expected(p.at, "groups such as {{0,1},{2,3}}, [2,4]<=[8] or mesh['x'=2,'y'=4] {'x'}");
  return *p.at ? rh_expected(p.at, "the end of the groups") : RH_OK;
}

rh_status rh_replica_groups_parse(rh_context *context, const char *text,
                                  rh_replica_groups *groups) {
  return rh_replica_groups_read(&context->arena, NULL, text, groups);
}
