// Reads what `ncclras -f json` prints, in NCCL 2.28 and later. Of several reports in a file, the
// last counts.
#include <jansson.h>

#include "import/console/internal.h"
#include "import/console/ras.h"

enum {
  IN_PROGRESS = 7 // the one result of NCCL's but success that is no error
};

static const char *const lists[] = {"ranks", "missing_ranks"};

// Tools that rewrite JSON may give a number a point or quotes. Any other value is UINT64_MAX.
static uint64_t number_of(const json_t *value) {
  const char *text = json_string_value(value);
  const double real = json_number_value(value);
  uint64_t number = UINT64_MAX;
  if (text)
    (void)rh_scan(&text, "%u", &number);
  return json_is_number(value) && real >= 0 && real < 0x1p63 ? (uint64_t)real : number;
}

static uint64_t number_at(const json_t *object, const char *key) {
  return number_of(json_object_get(object, key));
}

static uint64_t error_at(const json_t *status, const char *key) {
  const uint64_t result = number_at(status, key);
  return result == IN_PROGRESS || result == UINT64_MAX ? 0 : result;
}

static const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static bool is_set(const json_t *status, const char *key) {
  return json_is_true(json_object_get(status, key));
}

static uint64_t count_calls(const json_t *rank) {
  json_t *counts = json_object_get(rank, "collective_counts");
  uint64_t total = 0;
  for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
    total += number_of(json_object_iter_value(at));
  return total;
}

static rh_status count_gpus(rh_console *c, const json_t *communicators, size_t *count) {
  rh_map seen = {0};
  for (size_t i = 0; i < json_array_size(communicators) * RH_LENGTH(lists); i++) {
    const json_t *ranks = json_object_get(json_array_get(communicators, i / 2), lists[i % 2]);
    for (size_t k = 0; k < json_array_size(ranks); k++) {
      const json_t *rank = json_array_get(ranks, k);
      const char *host = text_at(rank, "host");
      const uint64_t gpu = number_at(rank, "pid") << 16 ^ number_at(rank, "cuda_dev");
      RH_TRY(rh_map_put(&seen, &c->scratch, rh_key_of_bytes(host, strlen(host), gpu), c));
    }
  }
  *count = seen.count;
  return RH_OK;
}

static rh_status add_status(rh_console *c, rh_fact fact, const json_t *status, bool is_missing) {
  static const char *const errors[] = {
      "unknown error",    "unhandled CUDA error", "system error",        "internal error",
      "invalid argument", "invalid usage",        "remote process error"};
  const uint64_t init = number_at(status, "init_state");
  const uint64_t error = error_at(status, "init_state") ? init : error_at(status, "async_error");
  const char *state = is_missing                     ? "NOCOMM"
                      : is_set(status, "abort_flag") ? "ABORT"
                      : init == IN_PROGRESS          ? "INIT"
                                                     : NULL;
  rh_short_string text;
  if (is_set(status, "unresponsive") || is_set(status, "considered_dead")) {
    fact.kind = RH_FACT_UNRESPONSIVE;
    fact.text = is_set(status, "considered_dead") ? RH_RAS_DEAD : RH_RAS_SILENT;
  } else if (error) {
    rh_ras_set_error(&fact, errors[error < RH_LENGTH(errors) ? error : 0], &text);
  } else if (state) {
    rh_ras_set_status(&fact, state, &text);
  } else {
    return RH_OK;
  }
  return rh_trace_add_fact(c->trace, &fact);
}

static rh_status read_communicator(rh_console *c, rh_map *ranks, const json_t *json, size_t gpus) {
  const rh_short_string group = rh_ras_group(text_at(json, "hash"));
  const json_t *answering = json_object_get(json, lists[0]);
  const uint64_t size = number_at(json, "size"), first = count_calls(json_array_get(answering, 0));
  bool do_counts_differ = false;
  for (size_t k = 1; k < json_array_size(answering); k++)
    do_counts_differ |= count_calls(json_array_get(answering, k)) != first;
  for (size_t i = 0; i < RH_LENGTH(lists); i++) {
    const json_t *list = json_object_get(json, lists[i]);
    for (size_t k = 0; k < json_array_size(list); k++) {
      const json_t *rank = json_array_get(list, k);
      rh_fact fact = rh_console_fact(c, RH_FACT_PRESENT);
      fact.group = group.text;
      fact.group_size = size <= RH_MAX_DEVICES ? (uint32_t)size : 0;
      fact.is_world = fact.group_size && size >= gpus;
      fact.position = rh_rank_or_none(number_at(rank, "rank"));
      fact.host = text_at(rank, "host");
      fact.process = (uint32_t)number_at(rank, "pid");
      RH_TRY(rh_ras_place(&c->scratch, ranks,
                          rh_format("%u", (unsigned)number_at(rank, "cuda_dev")).text, &fact));
      fact.host = *fact.host && strcmp(fact.host, "unknown") != 0 ? fact.host : NULL;
      RH_TRY(rh_trace_add_fact(c->trace, &fact));
      RH_TRY(add_status(c, fact, json_object_get(rank, "status"), list != answering));
      fact.kind = RH_FACT_LAST_ISSUED;
      fact.sequence = count_calls(rank);
      if (do_counts_differ && list == answering)
        RH_TRY(rh_trace_add_fact(c->trace, &fact));
    }
  }
  return RH_OK;
}

static rh_status read_report(rh_console *c, const json_t *communicators) {
  rh_map ranks = {0};
  size_t gpus;
  RH_TRY(count_gpus(c, communicators, &gpus));
  // The communicators of all GPUs go first, since they give the global ranks.
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < json_array_size(communicators); i++) {
      const json_t *communicator = json_array_get(communicators, i);
      if ((number_at(communicator, "size") >= gpus) == (pass == 0))
        RH_TRY(read_communicator(c, &ranks, communicator, gpus));
    }
  return RH_OK;
}

static rh_status finish(rh_console *c, void *state) {
  (void)state;
  const rh_text_span all = {c->source->text, c->source->text + c->source->size};
  const char *at = rh_span_after_last(all, "\"communicators\"");
  json_error_t error;
  if (!at || !rh_scan(&at, " :"))
    return RH_OK;
  json_t *communicators = json_loads(at, JSON_DISABLE_EOF_CHECK, &error);
  if (!communicators)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the report of ncclras is cut or damaged: %s",
                   c->source->path, error.text);
  const rh_status status = read_report(c, communicators);
  json_decref(communicators);
  return status;
}

const rh_console_reader rh_ras_json_reader = {
    "ncclras", {"\"communicators_count\""}, .finish = finish};
