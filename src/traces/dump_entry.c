#include "traces/dump_entry.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

typedef enum field {
  FRAMES,
  RECORD,
  LOCAL_GROUP,
  GROUP,
  NUMBER,
  OLD_NUMBER,
  TRANSFER,
  NAME,
  IN_SIZES,
  IN_TYPES,
  OUT_SIZES,
  OUT_TYPES,
  STATE,
  RETIRED,
  OTHER,
} field;

static const char *const field_names[OTHER] = {
    "frames",       "record_id",     "pg_id",          "process_group", "collective_seq_id",
    "seq_id",       "p2p_seq_id",    "profiling_name", "input_sizes",   "input_dtypes",
    "output_sizes", "output_dtypes", "state",          "retired"};

// What a name, a type or a frame stands for.
typedef struct meaning {
  bool is_known;
  rh_trace_shape shape;
  bool is_gloo;
  bool is_coalesced;
  const char *site;
  int worth; // of a frame: 0 for PyTorch's own, 1 for a library's, 2 for the user's
} meaning;

rh_phrase rh_datum_phrase(rh_datum datum) {
  if (datum.kind == RH_DATUM_WHOLE)
    return rh_phrase_of("%" PRId64, datum.whole);
  return datum.kind == RH_DATUM_TEXT
             ? rh_phrase_of("%.*s", (int)RH_LESSER(datum.length, sizeof(rh_phrase)), datum.text)
             : (rh_phrase){""};
}

rh_status rh_entry_reader_spend(rh_entry_reader *reader, size_t values) {
  if (values > reader->allowance)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the file is past the limit of 64 references to values for each of its bytes");
  reader->allowance -= values;
  return RH_OK;
}

static rh_status sort_fields(rh_entry_reader *r, rh_container members, rh_datum *fields) {
  RH_TRY(rh_entry_reader_spend(r, members.count));
  for (uint32_t i = 0; i < members.count; i += 2) {
    const rh_datum key = members.items[i];
    const uint32_t slot = i / 2 % RH_ENTRY_KEYS_REMEMBERED;
    if (key.kind != RH_DATUM_TEXT)
      continue;
    if (r->keys[slot] != key.text) {
      r->keys[slot] = key.text;
      r->fields[slot] = 0;
      while (r->fields[slot] < OTHER && !rh_datum_is(key, field_names[r->fields[slot]]))
        r->fields[slot]++;
    }
    fields[r->fields[slot]] = members.items[i + 1];
  }
  return RH_OK;
}

// Texts are known by what they say, since a pickler may write one out anew each time.
static rh_status recall(rh_entry_reader *r, rh_datum text, field use, meaning **m) {
  const rh_key key = rh_key_of_bytes(text.text, RH_LESSER(text.length, sizeof(rh_phrase)), use);
  return RH_ENSURE(&r->meanings, r->scratch, key, *m);
}

// The spellings differ by backend and release: _all_gather_base, allgather_coalesced...
static meaning understand_name(rh_phrase name) {
  static const struct {
    const char *part;
    rh_trace_kind kind;
  } parts[] = {{"send", RH_TRACE_SEND},
               {"recv", RH_TRACE_RECV},
               {"allreduce", RH_TRACE_ALL_REDUCE},
               {"barrier", RH_TRACE_BARRIER},
               {"allgather", RH_TRACE_ALL_GATHER},
               {"reducescatter", RH_TRACE_REDUCE_SCATTER},
               {"alltoall", RH_TRACE_ALL_TO_ALL},
               {"broadcast", RH_TRACE_BROADCAST},
               {"reduce", RH_TRACE_REDUCE},
               {"gather", RH_TRACE_GATHER},
               {"scatter", RH_TRACE_SCATTER}};
  char letters[sizeof name.text] = "";
  for (size_t from = 0, to = 0; name.text[from]; from++)
    if (isalpha((unsigned char)name.text[from]))
      letters[to++] = (char)tolower((unsigned char)name.text[from]);
  meaning m = {true, .shape.kind = RH_TRACE_UNKNOWN, .is_gloo = strncmp(letters, "gloo", 4) == 0,
               .is_coalesced = strstr(letters, "coalesced") != NULL};
  for (size_t i = 0; m.shape.kind == RH_TRACE_UNKNOWN && i < RH_LENGTH(parts); i++)
    if (strstr(letters, parts[i].part))
      m.shape.kind = parts[i].kind;
  m.shape.is_uneven = m.shape.kind == RH_TRACE_ALL_TO_ALL || m.shape.kind == RH_TRACE_GATHER ||
                      m.shape.kind == RH_TRACE_SCATTER || strstr(letters, "sparse");
  if (m.shape.kind < RH_TRACE_SEND)
    return m;
  // "send 0->1" or "recv 1<-0". Without the two, the peer is one that no group has.
  char *arrow;
  m.shape.caller = (uint32_t)strtoul(name.text + strcspn(name.text, " "), &arrow, 10);
  const bool has_peer = strncmp(arrow, "->", 2) == 0 || strncmp(arrow, "<-", 2) == 0;
  m.shape.root = has_peer ? (uint32_t)strtoul(arrow + 2, NULL, 10) : UINT32_MAX;
  return m;
}

static rh_type understand_type(rh_phrase name) {
  static const struct {
    const char *start;
    rh_type type;
  } types[] = {{"Float8_e5", RH_F8E5M2},   {"Float8", RH_F8E4M3}, {"Float4", RH_U8},
               {"Float", RH_F32},          {"Double", RH_F64},    {"Half", RH_F16},
               {"BFloat16", RH_BF16},      {"Long", RH_I64},      {"Int", RH_I32},
               {"Short", RH_I16},          {"Char", RH_I8},       {"ComplexFloat", RH_C64},
               {"ComplexDouble", RH_C128}, {"UInt16", RH_U16},    {"UInt32", RH_U32},
               {"UInt64", RH_U64}};
  for (size_t i = 0; i < RH_LENGTH(types); i++)
    if (strncmp(name.text, types[i].start, strlen(types[i].start)) == 0)
      return types[i].type;
  return RH_U8; // Byte, and Bool, which NCCL takes as that
}

static rh_status read_type(rh_entry_reader *r, rh_datum types, rh_type *type) {
  const rh_container all = rh_datum_items(types, RH_DATUM_LIST);
  if (all.count == 0 || all.items[0].kind != RH_DATUM_TEXT)
    return RH_OK;
  meaning *m;
  RH_TRY(recall(r, all.items[0], IN_TYPES, &m));
  if (!m->is_known)
    *m = (meaning){true, .shape.type = understand_type(rh_datum_phrase(all.items[0]))};
  *type = m->shape.type;
  return RH_OK;
}

static rh_status count_elements(rh_entry_reader *r, rh_datum sizes, uint64_t *total) {
  const rh_container tensors = rh_datum_items(sizes, RH_DATUM_LIST);
  *total = 0;
  for (uint32_t t = 0; t < tensors.count; t++) {
    const rh_container shape = rh_datum_items(tensors.items[t], RH_DATUM_LIST);
    uint64_t count = 1;
    bool is_wrong = false;
    RH_TRY(rh_entry_reader_spend(r, shape.count + 1));
    for (uint32_t i = 0; i < shape.count; i++)
      is_wrong |= shape.items[i].kind != RH_DATUM_WHOLE ||
                  __builtin_mul_overflow(count, shape.items[i].whole, &count);
    *total += count;
    if (is_wrong || (count | *total) >> RH_TRACE_LARGEST_COUNT_BITS)
      return RH_FAIL(RH_INVALID_ARGUMENT, "its sizes are not those of a tensor");
  }
  return RH_OK;
}

static int worth_of(const char *file) {
  static const char *const internal[] = {"-packages/torch/",
                                         "torch/distributed/",
                                         "torch/nn/",
                                         "torch/autograd/",
                                         "torch/_",
                                         "torch/utils/",
                                         "torch/optim/",
                                         "<frozen",
                                         "??",
                                         ".cpp",
                                         "/contextlib.py"};
  for (size_t i = 0; i < RH_LENGTH(internal); i++)
    if (strstr(file, internal[i]))
      return 0;
  return !*file ? 0 : strstr(file, "-packages/") || strstr(file, "/lib/python") ? 1 : 2;
}

static rh_status understand_frame(rh_entry_reader *r, rh_datum frame, meaning *m) {
  RH_TRY(rh_entry_reader_spend(r, frame.container->count));
  rh_datum file = rh_datum_get(frame, "filename");
  // The end of a long path says the most.
  const uint32_t excess = file.kind == RH_DATUM_TEXT && file.length > 140 ? file.length - 140 : 0;
  if (excess)
    file = (rh_datum){RH_DATUM_TEXT, file.length - excess, .text = file.text + excess};
  const rh_phrase path = rh_datum_phrase(file);
  *m = (meaning){true, .worth = worth_of(path.text)};
  if (!m->worth)
    return RH_OK;
  const rh_phrase site = rh_phrase_of("%s%s:%s", excess ? "..." : "", path.text,
                                      rh_datum_phrase(rh_datum_get(frame, "line")).text);
  const char **kept;
  RH_TRY(RH_ENSURE(r->sites, r->trace->arena, rh_key_of_text(site.text), kept));
  if (!*kept)
    RH_TRY(rh_arena_keep(r->trace->arena, site.text, kept));
  m->site = *kept;
  return RH_OK;
}

// Frames are known by their file and line, since only PyTorch's own pickler shares them.
static rh_key key_of_frame(rh_container members) {
  rh_key key = {FRAMES};
  for (uint32_t i = 1; i < RH_LESSER(members.count, 8); i += 2) {
    const rh_datum value = members.items[i];
    key.low = rh_mix(key.low + (value.kind == RH_DATUM_TEXT    ? (uintptr_t)value.text
                                : value.kind == RH_DATUM_WHOLE ? (uint64_t)value.whole
                                                               : 0));
  }
  return key;
}

// The innermost frame of the user's own, or else of a library other than PyTorch.
static rh_status read_site(rh_entry_reader *r, rh_datum stack, const char **site) {
  const rh_container frames = rh_datum_items(stack, RH_DATUM_LIST);
  int best = 0;
  for (uint32_t i = 0; best < 2 && i < frames.count; i++) {
    RH_TRY(rh_entry_reader_spend(r, 1));
    if (frames.items[i].kind != RH_DATUM_DICT)
      continue;
    meaning *m;
    RH_TRY(RH_ENSURE(&r->meanings, r->scratch, key_of_frame(*frames.items[i].container), m));
    if (!m->is_known)
      RH_TRY(understand_frame(r, frames.items[i], m));
    if (m->worth > best)
      *site = m->site;
    best = RH_GREATER(best, m->worth);
  }
  return RH_OK;
}

static rh_status read_shape(rh_entry_reader *r, const rh_datum *fields, rh_dump_entry *entry) {
  meaning *m;
  uint64_t in, out;
  RH_TRY(recall(r, fields[NAME], NAME, &m));
  if (!m->is_known)
    *m = understand_name(rh_datum_phrase(fields[NAME]));
  RH_TRY(count_elements(r, fields[IN_SIZES], &in));
  RH_TRY(count_elements(r, fields[OUT_SIZES], &out));
  entry->shape = m->shape;
  entry->is_gloo = m->is_gloo;
  entry->is_closer = m->is_coalesced && (m->shape.kind == RH_TRACE_UNKNOWN || in + out == 0);
  if (entry->is_closer)
    entry->shape.kind = RH_TRACE_UNKNOWN;
  // Ranks may give or get unequal parts of an all-gather or a reduce-scatter, but the whole agrees.
  entry->shape.count = RH_GREATER(in, out);
  RH_TRY(read_type(r, fields[OUT_TYPES], &entry->shape.type));
  return in ? read_type(r, fields[IN_TYPES], &entry->shape.type) : RH_OK;
}

static int64_t whole_of(rh_datum datum) {
  return datum.kind == RH_DATUM_WHOLE ? datum.whole : 0;
}

rh_status rh_dump_entry_read(rh_entry_reader *reader, rh_datum datum, rh_dump_entry *entry) {
  rh_datum fields[OTHER + 1] = {0};
  RH_TRY(sort_fields(reader, rh_datum_items(datum, RH_DATUM_DICT), fields));
  const rh_container group = rh_datum_items(fields[GROUP], RH_DATUM_LIST);
  const rh_datum number = fields[fields[NUMBER].kind ? NUMBER : OLD_NUMBER];
  *entry = (rh_dump_entry){.group = group.count ? group.items[0] : fields[LOCAL_GROUP],
                           .description = group.count > 1 ? group.items[1] : (rh_datum){0},
                           .record = whole_of(fields[RECORD]),
                           .local_group = whole_of(fields[LOCAL_GROUP]),
                           .number = (uint64_t)whole_of(number),
                           .transfer = (uint64_t)whole_of(fields[TRANSFER])};
  const field lacking = fields[NAME].kind != RH_DATUM_TEXT                        ? NAME
                        : number.kind != RH_DATUM_WHOLE || number.whole < 0       ? NUMBER
                        : !entry->group.kind || entry->group.kind > RH_DATUM_TEXT ? GROUP
                                                                                  : OTHER;
  if (lacking != OTHER)
    return RH_FAIL(RH_INVALID_ARGUMENT, "it has no %s", field_names[lacking]);
  RH_TRY(read_shape(reader, fields, entry));
  // Gloo never changes the state. NCCL's watchdog retires a call that completes or times out.
  const bool is_retired = whole_of(fields[RETIRED]);
  entry->is_finished = rh_datum_is(fields[STATE], "completed") || (is_retired && entry->is_gloo);
  entry->is_started = entry->is_finished || rh_datum_is(fields[STATE], "started");
  entry->has_timed_out = is_retired && !entry->is_finished;
  return read_site(reader, fields[FRAMES], &entry->site);
}
