#include "import/flight_recorder/entry.h"

#include "import/flight_recorder/torch_names.h"

typedef enum field {
  FRAMES,
  RECORD,
  LOCAL_GROUP,
  GROUP,
  NUMBER,
  OLD_NUMBER,
  MESSAGE_NUMBER,
  NAME,
  IN_SIZES,
  IN_TYPES,
  OUT_SIZES,
  OUT_TYPES,
  STATE,
  RETIRED,
  CREATED,
  COMPLETED,
  TIMEOUT,
  OTHER,
} field;

static const char *const field_names[OTHER] = {"frames",
                                               "record_id",
                                               "pg_id",
                                               "process_group",
                                               "collective_seq_id",
                                               "seq_id",
                                               "p2p_seq_id",
                                               "profiling_name",
                                               "input_sizes",
                                               "input_dtypes",
                                               "output_sizes",
                                               "output_dtypes",
                                               "state",
                                               "retired",
                                               "time_created_ns",
                                               "time_discovered_completed_ns",
                                               "timeout_ms"};

// A name or a type, which is parsed once for each file.
typedef struct parsed {
  bool is_known;
  rh_torch_call call;
} parsed;

rh_status rh_entry_reader_spend(rh_entry_reader *reader, size_t values) {
  if (values > reader->allowance)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the file is past the limit of 64 references to values for each of its bytes");
  reader->allowance -= values;
  return RH_OK;
}

static rh_status sort_fields(rh_entry_reader *r, rh_container members, rh_dump_value *fields) {
  RH_TRY(rh_entry_reader_spend(r, members.count));
  for (uint32_t i = 0; i < members.count; i += 2) {
    const rh_dump_value key = members.items[i];
    const uint32_t slot = i / 2 % RH_ENTRY_KEYS_REMEMBERED;
    if (key.kind != RH_DUMP_VALUE_TEXT)
      continue;
    if (r->keys[slot] != key.text) {
      r->keys[slot] = key.text;
      r->fields[slot] = 0;
      while (r->fields[slot] < OTHER && !rh_dump_value_is(key, field_names[r->fields[slot]]))
        r->fields[slot]++;
    }
    fields[r->fields[slot]] = members.items[i + 1];
  }
  return RH_OK;
}

// Texts are keyed by their contents, since a pickler may write one out anew each time.
static rh_status find_parsed(rh_entry_reader *r, rh_dump_value text, field use, parsed **m) {
  const rh_key key =
      rh_key_of_bytes(text.text, RH_MIN_OF(text.length, sizeof(rh_short_string)), use);
  return RH_ENSURE(&r->parsed_by_key, r->scratch, key, *m);
}

// Only the first of each category is named, so that the notes fit a screen.
static rh_status note_unknown(rh_entry_reader *r, const char *category, rh_dump_value name,
                              const char *guess) {
  const rh_key key = rh_key_of(category, 0);
  if (rh_map_get(r->locations, key))
    return RH_OK;
  RH_TRY(rh_map_put(r->locations, r->trace->arena, key, r->trace));
  return rh_trace_note(r->trace, "unknown %s, such as '%s', are taken %s", category,
                       rh_format_dump_value(name).text, guess);
}

static rh_status read_type(rh_entry_reader *r, rh_dump_value types, rh_type *type) {
  const rh_container all = rh_dump_value_items(types, RH_DUMP_VALUE_LIST);
  if (all.count == 0 || all.items[0].kind != RH_DUMP_VALUE_TEXT)
    return RH_OK;
  parsed *m;
  RH_TRY(find_parsed(r, all.items[0], IN_TYPES, &m));
  if (!m->is_known &&
      !rh_torch_type_of(rh_format_dump_value(all.items[0]), &m->call.signature.type))
    RH_TRY(note_unknown(r, "types", all.items[0], "as bytes"));
  m->is_known = true;
  *type = m->call.signature.type;
  return RH_OK;
}

static rh_status count_elements(rh_entry_reader *r, rh_dump_value sizes, uint64_t *total) {
  const rh_container tensors = rh_dump_value_items(sizes, RH_DUMP_VALUE_LIST);
  *total = 0;
  for (uint32_t t = 0; t < tensors.count; t++) {
    const rh_container dims = rh_dump_value_items(tensors.items[t], RH_DUMP_VALUE_LIST);
    uint64_t count = 1;
    bool is_wrong = false;
    RH_TRY(rh_entry_reader_spend(r, dims.count + 1));
    for (uint32_t i = 0; i < dims.count; i++)
      is_wrong |= dims.items[i].kind != RH_DUMP_VALUE_WHOLE ||
                  __builtin_mul_overflow(count, dims.items[i].whole, &count);
    *total += count;
    if (is_wrong || (count | *total) >> RH_TRACE_LARGEST_COUNT_BITS)
      return RH_FAIL(RH_INVALID_ARGUMENT, "its sizes are not those of a tensor");
  }
  return RH_OK;
}

static rh_status read_signature(rh_entry_reader *r, const rh_dump_value *fields,
                                rh_dump_entry *entry) {
  parsed *m;
  uint64_t in, out;
  RH_TRY(find_parsed(r, fields[NAME], NAME, &m));
  if (!m->is_known)
    *m = (parsed){true, rh_torch_call_of(rh_format_dump_value(fields[NAME]))};
  if (m->call.signature.variant == RH_CALL_UNKNOWN && !m->call.is_coalesced)
    RH_TRY(note_unknown(r, "calls", fields[NAME], "to match any other"));
  RH_TRY(count_elements(r, fields[IN_SIZES], &in));
  RH_TRY(count_elements(r, fields[OUT_SIZES], &out));
  entry->signature = m->call.signature;
  entry->caller = m->call.caller;
  entry->is_gloo = m->call.is_gloo;
  entry->is_closer =
      m->call.is_coalesced && (m->call.signature.variant == RH_CALL_UNKNOWN || in + out == 0);
  if (entry->is_closer) {
    entry->signature.kind = RH_THUNK_ALL_REDUCE;
    entry->signature.variant = RH_CALL_UNKNOWN;
  }
  // Ranks may give or get unequal parts of an all-gather or a reduce-scatter, but the whole agrees.
  entry->signature.count = RH_MAX_OF(in, out);
  if (entry->signature.is_uneven) {
    entry->signature.in = in;
    entry->signature.out = out;
  }
  RH_TRY(read_type(r, fields[OUT_TYPES], &entry->signature.type));
  return in ? read_type(r, fields[IN_TYPES], &entry->signature.type) : RH_OK;
}

static int64_t whole_of(rh_dump_value value) {
  return value.kind == RH_DUMP_VALUE_WHOLE ? value.whole : 0;
}

// Returns nanoseconds, or 0 for a value so large that a sum of two could overflow.
static int64_t time_of(rh_dump_value value, int64_t unit) {
  const int64_t time = whole_of(value);
  return time > 0 && time < INT64_MAX / 2 / unit ? time * unit : 0;
}

rh_status rh_dump_entry_read(rh_entry_reader *reader, rh_dump_value value, rh_dump_entry *entry) {
  rh_dump_value fields[OTHER + 1] = {0};
  RH_TRY(sort_fields(reader, rh_dump_value_items(value, RH_DUMP_VALUE_DICT), fields));
  const rh_container group = rh_dump_value_items(fields[GROUP], RH_DUMP_VALUE_LIST);
  const rh_dump_value number = fields[fields[NUMBER].kind ? NUMBER : OLD_NUMBER];
  *entry = (rh_dump_entry){.group = group.count ? group.items[0] : fields[LOCAL_GROUP],
                           .description = group.count > 1 ? group.items[1] : (rh_dump_value){0},
                           .record = whole_of(fields[RECORD]),
                           .local_group = whole_of(fields[LOCAL_GROUP]),
                           .number = (uint64_t)whole_of(number),
                           .message_number = (uint64_t)whole_of(fields[MESSAGE_NUMBER]),
                           .created = time_of(fields[CREATED], 1),
                           .completed = time_of(fields[COMPLETED], 1),
                           .timeout = time_of(fields[TIMEOUT], 1000000),
                           .is_retired = whole_of(fields[RETIRED])};
  const field bad_field = fields[NAME].kind != RH_DUMP_VALUE_TEXT                        ? NAME
                          : number.kind != RH_DUMP_VALUE_WHOLE || number.whole < 0       ? NUMBER
                          : !entry->group.kind || entry->group.kind > RH_DUMP_VALUE_TEXT ? GROUP
                                                                                         : OTHER;
  if (bad_field != OTHER)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   fields[bad_field].kind ? "its %s has a value that PyTorch never writes"
                                          : "it has no %s",
                   field_names[bad_field]);
  RH_TRY(read_signature(reader, fields, entry));
  // Gloo never changes the state. NCCL's watchdog retires a call that completes or times out.
  if (rh_dump_value_is(fields[STATE], "completed") || (entry->is_retired && entry->is_gloo))
    entry->state = RH_EVENT_FINISHED;
  else if (rh_dump_value_is(fields[STATE], "started"))
    entry->state = RH_EVENT_STARTED;
  entry->has_timed_out = entry->is_retired && entry->state != RH_EVENT_FINISHED;
  return rh_dump_location_read(reader, fields[FRAMES], &entry->location);
}
