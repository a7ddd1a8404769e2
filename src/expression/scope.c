#include "expression/scope.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/suggest.h"

static const struct {
  const char *name;
  const char *where;
} variables[RH_VARIABLE_LOOPS] = {
    [RH_VARIABLE_DEVICE] = {"device", "in buffers, programs and expected buffers"},
    [RH_VARIABLE_REPLICA] = {"replica", "in buffers, programs and expected buffers"},
    [RH_VARIABLE_PARTITION] = {"partition", "in buffers, programs and expected buffers"},
    [RH_VARIABLE_RANK] = {"rank", "in a thunk that has a clique; here, use 'device'"},
    [RH_VARIABLE_RANKS] = {"ranks", "in a thunk that has a clique; here, use 'devices'"},
    [RH_VARIABLE_INDEX] = {"i", "in the values of a buffer; name a loop's variable with 'as'"},
};

static const rh_constant literals[] = {
    {"true", {.kind = RH_NUMBER_INTEGER, .integer = 1}},
    {"false", {.kind = RH_NUMBER_INTEGER, .integer = 0}},
    {"inf", {.kind = RH_NUMBER_REAL, .real = INFINITY}},
    {"nan", {.kind = RH_NUMBER_REAL, .real = NAN}},
};

// Bytes past ASCII count as letters, so that names may have accents.
static bool is_letter(char c) {
  return isalpha((unsigned char)c) || c == '_' || (c & 0x80);
}

size_t rh_name_length(const char *text) {
  size_t length = 0;
  while (is_letter(text[length]) || (length && isdigit((unsigned char)text[length])))
    length++;
  return length;
}

rh_status rh_name_check(const char *name) {
  const size_t length = rh_name_length(name);
  if (length == 0 || name[length])
    return RH_FAIL_AT(name,
                      "'%s' cannot be used in an expression; name it with letters, digits and _, "
                      "starting with a letter",
                      name);
  return RH_OK;
}

static bool is_name(const char *text, size_t length, const char *name) {
  return name && strncmp(text, name, length) == 0 && !name[length];
}

const rh_constant *rh_next_constant(const rh_constants *constants, const char **text) {
  const rh_constant *found = NULL;
  for (size_t length; !found && **text; *text += RH_MAX_OF(length, 1)) {
    for (length = 0; is_letter((*text)[length]) || isdigit((unsigned char)(*text)[length]);)
      length++;
    found = rh_map_get(&constants->by_name, rh_key_of_bytes(*text, length, 0));
  }
  return found;
}

static rh_status fail_unknown_name(const rh_scope *names, const char *text, size_t length) {
  const rh_short_string word = rh_format("%.*s", (int)length, text);
  rh_suggester suggester = {.word = word.text};
  for (const rh_loop *loop = names->loop; loop; loop = loop->outer)
    if (loop->name)
      rh_suggester_offer(&suggester, loop->name);
  for (size_t i = 0; names->constants && i < names->constants->all.count; i++)
    rh_suggester_offer(&suggester, names->constants->all.items[i]->name);
  for (uint32_t variable = 0; variable < RH_VARIABLE_LOOPS; variable++)
    if (names->variables & 1U << variable)
      rh_suggester_offer(&suggester, variables[variable].name);
  if (!suggester.nearest)
    return RH_FAIL_AT(text, "unknown name '%s'; define it in params, above its use", word.text);
  return RH_FAIL_AT(text, "unknown name '%s'; %s", word.text, rh_suggester_hint(&suggester).text);
}

rh_status rh_scope_find(const rh_scope *names, const char *text, size_t length,
                        rh_resolved_name *meaning) {
  for (const rh_loop *loop = names->loop; loop; loop = loop->outer) {
    if (is_name(text, length, loop->name)) {
      *meaning = (rh_resolved_name){.variable = loop->variable};
      if (names->loops_read)
        names->loops_read[loop->variable] = true;
      return RH_OK;
    }
  }
  const rh_key key = rh_key_of_bytes(text, length, 0);
  *meaning =
      (rh_resolved_name){names->constants ? rh_map_get(&names->constants->definitions, key) : NULL};
  if (meaning->definition)
    return RH_OK;
  const rh_constant *constant =
      names->constants ? rh_map_get(&names->constants->by_name, key) : NULL;
  for (size_t i = 0; !constant && i < RH_LENGTH(literals); i++)
    if (strncasecmp(text, literals[i].name, length) == 0 && !literals[i].name[length])
      constant = &literals[i];
  if (constant) {
    *meaning = (rh_resolved_name){.is_constant = true, .value = constant->value};
    return RH_OK;
  }
  for (uint32_t variable = 0; variable < RH_VARIABLE_LOOPS; variable++) {
    if (!is_name(text, length, variables[variable].name))
      continue;
    if (!(names->variables & 1U << variable))
      return RH_FAIL_AT(text, "'%s' has a value only %s", variables[variable].name,
                        variables[variable].where);
    *meaning = (rh_resolved_name){.variable = variable};
    return RH_OK;
  }
  return fail_unknown_name(names, text, length);
}

rh_constant *rh_constants_find(const rh_constants *constants, const char *name) {
  return rh_map_get(&constants->by_name, rh_key_of_text(name));
}

bool rh_constants_have(const rh_constants *constants, const char *name) {
  return rh_constants_find(constants, name) != NULL;
}

rh_status rh_constants_add(rh_constants *constants, rh_arena *arena, const char *name,
                           rh_number value) {
  rh_constant *constant;
  RH_TRY(RH_ENSURE(&constants->by_name, arena, rh_key_of_text(name), constant));
  RH_TRY(rh_arena_copy_string(arena, name, &constant->name));
  constant->value = value;
  return RH_PUSH(arena, constants->all, constant);
}

rh_status rh_constants_define(rh_constants *constants, rh_arena *arena, const char *name,
                              const char *text) {
  RH_TRY(rh_name_check(name));
  if (rh_constants_have(constants, name))
    return RH_FAIL_AT(name, "'%s' is defined already", name);
  char *copy = rh_arena_copy_text(arena, text, strlen(text));
  RH_TRY(rh_allocated(copy));
  return rh_map_put(&constants->definitions, arena, rh_key_of_text(name), copy);
}
