#include "workloads/llm/framework.h"

#include <strings.h>
#include <unistd.h>

#include "base/suggest.h"
#include "base/units.h"
#include "expression/expression.h"
#include "yaml/fields.h"

#define MOST_BYTES_PER_ELEMENT 256

typedef enum form {
  FLAG,
  AMOUNT,
  BYTES,
  BYTES_BY_USE,
  TIME,
} form;

typedef struct key {
  const char *section;
  const char *name;
  form form;
  size_t offset;
  double least; // these two bound an amount or a time
  double most;
} key;

#define AT(field) offsetof(rh_llm_framework, field)

// The keys of a section are adjacent.
static const key keys[] = {
    {"defaults", "tp_overlap", FLAG, AT(overlap.tp)},
    {"defaults", "dp_overlap", FLAG, AT(overlap.dp)},
    {"defaults", "sequence_parallel", FLAG, AT(sequence_parallel)},
    {"attention", "fused", FLAG, AT(fuses_attention)},
    {"attention", "portable", FLAG, AT(has_portable_attention)},
    {"attention", "efficiency", AMOUNT, AT(attention_efficiency), 0.01, 1},
    {"attention", "dropout_efficiency", AMOUNT, AT(dropout_efficiency), 0.01, 1},
    {"bytes", "norm", BYTES_BY_USE, AT(bytes[RH_LLM_NORM])},
    {"bytes", "residual", BYTES_BY_USE, AT(bytes[RH_LLM_RESIDUAL])},
    {"bytes", "dropout", BYTES_BY_USE, AT(bytes[RH_LLM_DROPOUT])},
    {"bytes", "rotary", BYTES_BY_USE, AT(bytes[RH_LLM_ROTARY])},
    {"bytes", "qkv_copies", BYTES_BY_USE, AT(bytes[RH_LLM_QKV_COPIES])},
    {"bytes", "scores", BYTES_BY_USE, AT(bytes[RH_LLM_SCORES])},
    {"bytes", "activation", BYTES_BY_USE, AT(bytes[RH_LLM_ACTIVATION])},
    {"bytes", "gated_activation", BYTES_BY_USE, AT(bytes[RH_LLM_GATED_ACTIVATION])},
    {"bytes", "bias", BYTES_BY_USE, AT(bytes[RH_LLM_BIAS])},
    {"bytes", "routing", BYTES_BY_USE, AT(bytes[RH_LLM_ROUTING])},
    {"bytes", "fp8_cast", BYTES_BY_USE, AT(bytes[RH_LLM_FP8_CAST])},
    {"bytes", "loss", BYTES_BY_USE, AT(bytes[RH_LLM_LOSS])},
    {"bytes", "weight", BYTES_BY_USE, AT(bytes[RH_LLM_WEIGHT])},
    {"backward", "f32_gradients", FLAG, AT(has_f32_gradients)},
    {"backward", "fused_accumulation", FLAG, AT(fuses_accumulation)},
    {"backward", "bias_gradient_cost", AMOUNT, AT(bias_gradient_cost), 0, 10},
    {"backward", "overlaps_weight_gradients", FLAG, AT(overlaps_weight_gradients)},
    {"backward", "selects_matmuls", FLAG, AT(selects_matmuls)},
    {"optimizer", "state_bytes", BYTES, AT(state_bytes)},
    {"optimizer", "update_bytes", BYTES, AT(update_bytes)},
    {"optimizer", "gradient_bytes", BYTES, AT(gradient_bytes)},
    {"optimizer", "zero1_all_reduces", FLAG, AT(zero1_all_reduces)},
    {"pipeline", "keeps_weights", FLAG, AT(pipeline_keeps_weights)},
    {"pipeline", "balances_output_layer", FLAG, AT(balances_output_layer)},
    {"host", "layer_time", TIME, AT(layer_time), 0, 10e9},
    {"host", "routing_time", TIME, AT(routing_time), 0, 10e9},
    {"host", "expert_time", TIME, AT(expert_time), 0, 10e9},
    {"host", "step_time", TIME, AT(step_time), 0, 1000e9},
    {"memory", "runtime", AMOUNT, AT(runtime_bytes), 0, 1e12},
    {"memory", "fragmentation", AMOUNT, AT(fragmentation), 0, 1},
};

static const key *const keys_end = keys + RH_LENGTH(keys);

static rh_status parse_value(const key *k, const char *text, void *field) {
  const rh_short_string what = rh_format("'%s'", k->name);
  if (k->form == FLAG) {
    *(bool *)field = strcasecmp(text, "true") == 0;
    return *(bool *)field || strcasecmp(text, "false") == 0
               ? RH_OK
               : RH_FAIL_AT(text, "%s is true or false", what.text);
  }
  if (k->form == TIME) {
    RH_TRY(rh_read_time(NULL, text, field));
    return (double)*(rh_nanoseconds *)field <= k->most
               ? RH_OK
               : RH_FAIL_AT(text, "%s must be at most %s", what.text, rh_format_time(k->most).text);
  }
  if (k->form != AMOUNT)
    return rh_read_whole(NULL, text, (rh_integer_range){what.text, 0, MOST_BYTES_PER_ELEMENT},
                         field);
  RH_TRY(rh_read_amount(NULL, text, what.text, field));
  return *(double *)field >= k->least && *(double *)field <= k->most
             ? RH_OK
             : RH_FAIL_AT(text, "%s must be from %g to %g", what.text, k->least, k->most);
}

static rh_status read_key(const rh_document *document, const rh_node *node, const key *k,
                          rh_llm_framework *framework) {
  const bool is_list = k->form == BYTES_BY_USE;
  if (is_list && (node->form != RH_LIST || node->count != RH_LLM_USE_COUNT))
    return RH_FAIL_NODE(document, node, "'%s' is a list of three: [forward, backward, kept]",
                        k->name);
  for (size_t i = 0; i < (is_list ? RH_LLM_USE_COUNT : 1); i++) {
    const rh_node *value = is_list ? node->items[i] : node;
    RH_TRY(rh_node_expect(document, value, RH_SCALAR, rh_format("'%s'", k->name).text));
    void *field = (char *)framework + k->offset + i * sizeof(int64_t);
    RH_TRY(rh_document_locate(document, value, parse_value(k, value->text, field)));
  }
  return RH_OK;
}

static rh_status check_keys(const rh_document *document) {
  const char *sections[RH_LENGTH(keys)] = {"framework", "name", "preset"};
  size_t section_count = 3;
  for (const key *k = keys; k < keys_end;) {
    const char *section = sections[section_count++] = k->section;
    const char *names[RH_LENGTH(keys)] = {0};
    for (size_t i = 0; k < keys_end && strcmp(k->section, section) == 0; k++)
      names[i++] = k->name;
    const rh_node *map = rh_node_get(document->root, section);
    if (map)
      RH_TRY(rh_node_check_keys(document, map, rh_format("'%s'", section).text, names));
  }
  RH_TRY(rh_node_check_keys(document, document->root, "the framework", sections));
  const rh_node *version;
  RH_TRY(rh_node_require(document, document->root, "the framework", "framework", &version));
  return version->form == RH_SCALAR && rh_is_version_1(version->text)
             ? RH_OK
             : RH_FAIL_NODE(document, version, "'framework' is the format's version, which is 1");
}

static const rh_embedded_file *find_built_in(rh_suggester *name) {
  for (const rh_embedded_file *file = rh_llm_frameworks; file->name; file++) {
    if (strcasecmp(file->name, name->word) == 0)
      return file;
    rh_suggester_offer(name, file->name);
  }
  return NULL;
}

static rh_status read_file(const rh_embedded_file *built_in, const char *path,
                           rh_llm_framework *framework);

// The default framework gives every key, and any other only what differs from its preset.
// NOLINTNEXTLINE(misc-no-recursion): a preset is built in, and those end at the default.
static rh_status read_document(const rh_document *document, bool is_default,
                               rh_llm_framework *framework) {
  const char *name = document->path;
  rh_suggester preset = {.word = RH_LLM_DEFAULT_FRAMEWORK};
  RH_TRY(check_keys(document));
  RH_TRY(rh_node_get_text(document, document->root, "name", &name));
  RH_TRY(rh_node_get_text(document, document->root, "preset", &preset.word));
  const rh_embedded_file *base = find_built_in(&preset);
  if (!base)
    return rh_document_locate(document, document->root, RH_FAIL_UNKNOWN(&preset, "preset"));
  if (!is_default)
    RH_TRY(read_file(base, NULL, framework));
  framework->name = rh_one_line(name);
  for (const key *k = keys; k < keys_end; k++) {
    const rh_node *node = rh_node_get(rh_node_get(document->root, k->section), k->name);
    if (node)
      RH_TRY(read_key(document, node, k, framework));
  }
  return RH_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static rh_status read_file(const rh_embedded_file *built_in, const char *path,
                           rh_llm_framework *framework) {
  rh_document document = {0};
  rh_status status = built_in ? rh_document_parse(&document, built_in->name, built_in->text,
                                                  strlen(built_in->text))
                              : rh_document_read(&document, path);
  if (!rh_failed(status))
    status = read_document(
        &document, built_in && strcmp(built_in->name, RH_LLM_DEFAULT_FRAMEWORK) == 0, framework);
  rh_arena_free(&document.arena);
  return status;
}

rh_status rh_llm_framework_read(const rh_document *document, rh_llm_framework *framework) {
  return read_document(document, false, framework);
}

rh_status rh_llm_framework_load(const char *name, rh_llm_framework *framework) {
  rh_suggester wanted = {.word = name ? name : RH_LLM_DEFAULT_FRAMEWORK};
  const rh_embedded_file *built_in = find_built_in(&wanted);
  if (!built_in && access(wanted.word, F_OK) != 0)
    return RH_FAIL(RH_NOT_FOUND, "the framework '%s' is neither a file nor built in; those are: %s",
                   rh_one_line(wanted.word).text, wanted.known.text);
  return read_file(built_in, wanted.word, framework);
}
