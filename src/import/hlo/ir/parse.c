// Reads a module's text. As in XLA, a name is defined before it is used, so nothing is circular.
#include <ctype.h>
#include <string.h>

#include "base/map.h"
#include "import/hlo/ir/lexer.h"
#include "import/hlo/ir/opcodes.h"

typedef struct parser {
  rh_hlo_lexer s;
  rh_hlo_module *module;
  rh_map names; // of computations, and of each one's instructions
  rh_hlo_instructions operands;
  RH_VECTOR(rh_hlo_computation *) callees;
} parser;

enum {
  COMPUTATIONS // the scope of their names; a computation's own is its number, from 1
};

enum {
  BYTES_A_WEIGHT = 128
};

static rh_key key_of(rh_string_view name, size_t scope) {
  return rh_key_of_bytes(name.start, (size_t)(name.end - name.start), scope);
}

static rh_status keep(const parser *p, rh_string_view text, const char **copy) {
  *copy = rh_arena_copy_text(p->s.arena, text.start, (size_t)(text.end - text.start));
  return rh_allocated(*copy);
}

// A list at its exact size, since a module has very many short ones.
static void *copy_of(const parser *p, const void *items, size_t count, size_t size) {
  void *copy = rh_arena_allocate(p->s.arena, count, size);
  return copy && count ? memcpy(copy, items, count * size) : copy;
}

static rh_status look_up(const parser *p, rh_hlo_lexer *s, size_t scope, void **found) {
  const char *what = scope == COMPUTATIONS ? "a computation's name" : "an operand";
  rh_string_view name;
  RH_TRY(rh_lexer_name(s, what, &name));
  *found = rh_map_get(&p->names, key_of(name, scope));
  return *found ? RH_OK
                : RH_FAIL_AT(name.start, "no %s named '%.*s' comes before this",
                             scope == COMPUTATIONS ? "computation" : "instruction",
                             (int)RH_MIN_OF(name.end - name.start, 100), name.start);
}

static rh_status read_operands(parser *p, rh_hlo_instruction *made) {
  rh_hlo_lexer *s = &p->s;
  p->operands.count = 0;
  if (rh_lexer_peek(s) == '(' && rh_hlo_is(made, "constant parameter")) {
    made->literal.start = s->at + 1;
    RH_TRY(rh_lexer_brackets(s));
    made->literal.end = s->at - 1;
    return RH_OK;
  }
  RH_TRY(rh_lexer_expect(s, "("));
  while (!rh_lexer_accept(s, ")")) {
    rh_hlo_shape repeated;
    void *operand;
    if (p->operands.count)
      RH_TRY(rh_lexer_expect(s, ","));
    if (rh_lexer_is_at_shape(s))
      RH_TRY(rh_lexer_shape(s, &repeated));
    RH_TRY(look_up(p, s, p->module->computations.count, &operand));
    RH_TRY(RH_PUSH(s->arena, p->operands, operand));
  }
  made->operand_count = (uint32_t)p->operands.count;
  made->operands = copy_of(p, p->operands.items, p->operands.count, sizeof(rh_hlo_instruction *));
  return rh_allocated(made->operands);
}

static rh_status read_callees(parser *p, rh_hlo_computation *caller, rh_hlo_instruction *made) {
  static const char *const keys[] = {"calls",
                                     "to_apply",
                                     "body",
                                     "condition",
                                     "true_computation",
                                     "false_computation",
                                     "branch_computations"};
  p->callees.count = 0;
  for (size_t i = 0; made->phase <= RH_HLO_START && i < RH_LENGTH(keys); i++) {
    rh_hlo_lexer list = {.at = rh_hlo_attribute_of(made, keys[i]).start};
    const bool is_list = list.at && rh_lexer_accept(&list, "{");
    for (bool has_more = list.at; has_more; has_more = is_list && rh_lexer_accept(&list, ",")) {
      void *found;
      RH_TRY(look_up(p, &list, COMPUTATIONS, &found));
      const rh_hlo_computation *callee = found;
      RH_TRY(RH_PUSH(p->s.arena, p->callees, found));
      caller->collectives += callee->collectives;
      caller->inlined += callee->inlined;
      caller->depth = RH_MAX_OF(caller->depth, callee->depth + 1);
    }
  }
  if (caller->depth > RH_HLO_DEEPEST)
    return RH_FAIL_AT(made->place, "calls are past the nesting limit of %d", RH_HLO_DEEPEST);
  made->callee_count = (uint32_t)p->callees.count;
  made->callees = copy_of(p, p->callees.items, p->callees.count, sizeof(rh_hlo_computation *));
  return rh_allocated(made->callees);
}

static rh_status read_opcode(parser *p, rh_hlo_instruction *made) {
  rh_string_view word;
  RH_TRY(rh_lexer_name(&p->s, "an opcode", &word));
  made->phase = rh_hlo_cut_phase(&word);
  RH_TRY(keep(p, word, &made->opcode));
  return rh_hlo_find_result(made);
}

static rh_status read_instruction(parser *p, rh_hlo_computation *computation) {
  rh_hlo_lexer *s = &p->s;
  rh_hlo_instruction *made;
  rh_string_view name;
  RH_TRY(RH_NEW(s->arena, made, 1));
  if (rh_lexer_keyword(s, "ROOT"))
    computation->root = made;
  RH_TRY(rh_lexer_name(s, "an instruction or '}'", &name));
  made->place = name.start;
  made->index = (uint32_t)computation->instructions.count;
  RH_TRY(keep(p, name, &made->name));
  RH_TRY(rh_lexer_expect(s, "="));
  RH_TRY(rh_lexer_shape(s, &made->shape));
  RH_TRY(read_opcode(p, made));
  RH_TRY(read_operands(p, made));
  RH_TRY(rh_lexer_attributes(s));
  made->attribute_count = (uint32_t)s->attributes.count;
  made->attributes = copy_of(p, s->attributes.items, s->attributes.count, sizeof *made->attributes);
  RH_TRY(rh_allocated(made->attributes));
  RH_TRY(read_callees(p, computation, made));
  rh_hlo_find_kind(made);
  made->weight = 1 + (uint32_t)((s->at - made->place) / BYTES_A_WEIGHT);
  computation->inlined += made->weight;
  computation->collectives += made->is_collective;
  RH_TRY(rh_hlo_check_counts(made));
  if (rh_hlo_is(made, "parameter"))
    RH_TRY(RH_PUSH(s->arena, computation->parameters, NULL));
  RH_TRY(rh_map_put(&p->names, s->arena, key_of(name, p->module->computations.count), made));
  return RH_PUSH(s->arena, computation->instructions, made);
}

static rh_status number_parameters(rh_hlo_computation *computation) {
  const size_t count = computation->parameters.count;
  for (size_t i = 0; i < computation->instructions.count; i++) {
    rh_hlo_instruction *each = computation->instructions.items[i];
    if (!rh_hlo_is(each, "parameter"))
      continue;
    const uint64_t number = (uint64_t)rh_string_view_number(each->literal, -1);
    if (number >= count || computation->parameters.items[number])
      return RH_FAIL_AT(each->place, "the parameters here must be numbered 0 to %zu, once each",
                        count - 1);
    each->parameter = (uint32_t)number;
    computation->parameters.items[number] = each;
  }
  return RH_OK;
}

static rh_status read_computation(parser *p) {
  rh_hlo_lexer *s = &p->s;
  rh_hlo_computation *made;
  rh_string_view name;
  rh_hlo_shape result;
  RH_TRY(RH_NEW(s->arena, made, 1));
  RH_TRY(RH_PUSH(s->arena, p->module->computations, made));
  if (rh_lexer_keyword(s, "ENTRY"))
    p->module->entry = made;
  RH_TRY(rh_lexer_name(s, "a computation", &name));
  if (rh_lexer_peek(s) == '(')
    RH_TRY(rh_lexer_brackets(s));
  if (rh_lexer_accept(s, "->"))
    RH_TRY(rh_lexer_shape(s, &result));
  RH_TRY(rh_lexer_expect(s, "{"));
  do
    RH_TRY(read_instruction(p, made));
  while (!rh_lexer_accept(s, "}"));
  if (!made->root)
    made->root = made->instructions.items[made->instructions.count - 1];
  RH_TRY(number_parameters(made));
  RH_TRY(rh_lexer_attributes(s));
  return rh_map_put(&p->names, s->arena, key_of(name, COMPUTATIONS), made);
}

static rh_status read_header(parser *p) {
  rh_hlo_module *module = p->module;
  rh_string_view name;
  RH_TRY(rh_lexer_name(&p->s, "the module's name", &name));
  RH_TRY(keep(p, name, &module->name));
  // Old releases end the name with a colon.
  rh_lexer_accept(&p->s, ":");
  RH_TRY(rh_lexer_attributes(&p->s));
  for (size_t i = 0; i < p->s.attributes.count; i++) {
    const rh_hlo_attribute a = p->s.attributes.items[i];
    const bool is_replicas = rh_string_view_is(a.key, "replica_count");
    module->is_scheduled |=
        rh_string_view_is(a.key, "is_scheduled") && rh_string_view_is_true(a.value);
    if (!is_replicas && !rh_string_view_is(a.key, "num_partitions"))
      continue;
    const int64_t count = rh_string_view_number(a.value, 0);
    if (count < 1 || count > RH_MAX_DEVICES ||
        a.value.start + strspn(a.value.start, "0123456789") != a.value.end)
      return RH_FAIL_AT(a.value.start,
                        "this must be in plain digits, from 1 to the device limit of %d",
                        RH_MAX_DEVICES);
    *(is_replicas ? &module->replicas : &module->partitions) = (uint32_t)count;
  }
  return RH_OK;
}

// The tables of source locations have a title, and then numbered lines.
static bool skip_table(rh_hlo_lexer *s) {
  if (!rh_lexer_keyword(s, "FileNames") && !rh_lexer_keyword(s, "FunctionNames") &&
      !rh_lexer_keyword(s, "FileLocations") && !rh_lexer_keyword(s, "StackFrames"))
    return false;
  while (isdigit((unsigned char)rh_lexer_peek(s)))
    s->at += strcspn(s->at, "\r\n");
  return true;
}

rh_status rh_hlo_parse(rh_arena *arena, const char **text, rh_hlo_module *module) {
  parser p = {{arena, *text}, module};
  *module = (rh_hlo_module){.name = "module"};
  if (rh_lexer_keyword(&p.s, "HloModule"))
    RH_TRY(read_header(&p));
  while (rh_lexer_peek(&p.s) && strncmp(p.s.at, "HloModule ", 10) != 0) {
    // What follows the end of a Markdown fence is prose.
    if (rh_lexer_accept(&p.s, "```"))
      p.s.at += strlen(p.s.at);
    else if (!skip_table(&p.s))
      RH_TRY(read_computation(&p));
  }
  if (!module->computations.count)
    return rh_lexer_refuse(&p.s, "a computation");
  // A hand-written module may leave its entry unmarked, but one that XLA printed never does.
  if (!module->entry && module->is_scheduled)
    return rh_lexer_refuse(&p.s, "the ENTRY computation");
  if (!module->entry)
    module->entry = module->computations.items[module->computations.count - 1];
  *text = p.s.at;
  return RH_OK;
}
