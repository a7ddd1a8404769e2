#include "import/journal/reader.h"

#include <errno.h>

#include "runtime/thunks/classes.h"

enum {
  LARGEST_NUMBER_BITS = 62,
  LARGEST_SIZE_BITS = 48
};

// An op's numbers are its group or its event, if it has one, then for a call whether it joins the
// call before in a group, and then its sizes.
typedef struct op_word {
  const char *word;
  rh_thunk_kind kind;
  rh_shape_kind shape;
  uint32_t size_count;
  bool is_on_host;
} op_word;

static const op_word op_words[] = {
    {"compute", RH_THUNK_COMPUTE, RH_SHAPE_NONE, 2},        // flops, bytes
    {"matmul", RH_THUNK_COMPUTE, RH_SHAPE_MATMUL, 4},       // in the order of to_scenario.c's keys
    {"attention", RH_THUNK_COMPUTE, RH_SHAPE_ATTENTION, 9}, // likewise
    {"host", RH_THUNK_COMPUTE, RH_SHAPE_NONE, 2, true},
    {"record", RH_THUNK_RECORD},
    {"wait", RH_THUNK_WAIT},
    {"sync", RH_THUNK_SYNC},
    {"acquire", RH_THUNK_ACQUIRE},
    {"abort", RH_THUNK_ABORT},
    {"barrier", RH_THUNK_BARRIER},
    {"all_reduce", RH_THUNK_ALL_REDUCE, RH_SHAPE_NONE, 3}, // peer, elements in, elements out
    {"reduce", RH_THUNK_REDUCE, RH_SHAPE_NONE, 3},
    {"broadcast", RH_THUNK_BROADCAST, RH_SHAPE_NONE, 3},
    {"all_gather", RH_THUNK_ALL_GATHER, RH_SHAPE_NONE, 3},
    {"reduce_scatter", RH_THUNK_REDUCE_SCATTER, RH_SHAPE_NONE, 3},
    {"all_to_all", RH_THUNK_ALL_TO_ALL, RH_SHAPE_NONE, 3},
    {"send", RH_THUNK_SEND, RH_SHAPE_NONE, 3},
    {"recv", RH_THUNK_RECV, RH_SHAPE_NONE, 3},
};

static const char *const remark_words[RH_REMARK_KIND_COUNT] = {"doubt", "caveat", "stuck",
                                                               "failure"};

typedef struct reader {
  rh_journal_names *names;
  rh_arena *scratch;
  rh_journal *journal;
  RH_VECTOR(const char *) texts;
  const char *at;  // in the line
  bool is_garbled; // from then on, numbers are 0
} reader;

rh_status rh_journal_intern(rh_journal_names *names, const char *text, const char **interned) {
  const char **kept;
  RH_TRY(RH_ENSURE(&names->texts, names->arena, rh_key_of_text(text), kept));
  if (!*kept)
    RH_TRY(rh_arena_copy_string(names->arena, text, kept));
  *interned = *kept;
  return RH_OK;
}

static uint64_t take_below(reader *r, uint64_t limit) {
  uint64_t value = 0;
  r->is_garbled |= r->at[0] != ' ' || r->at[1] < '0' || r->at[1] > '9';
  if (r->is_garbled)
    return 0;
  for (r->at++; *r->at >= '0' && *r->at <= '9' && value <= limit / 10; r->at++)
    value = 10 * value + (uint64_t)(*r->at - '0');
  r->is_garbled = value >= limit;
  return r->is_garbled ? 0 : value;
}

static uint64_t take_size(reader *r) {
  return take_below(r, (uint64_t)1 << LARGEST_SIZE_BITS);
}

static const char *take_text(reader *r) {
  return r->texts.items[take_below(r, r->texts.count)];
}

static bool has_more(const reader *r) {
  return *r->at && !r->is_garbled;
}

static rh_status read_members(reader *r, rh_device_set *members) {
  while (has_more(r)) {
    const uint64_t first = take_below(r, RH_MAX_DEVICES);
    const uint64_t stride = take_below(r, RH_MAX_DEVICES);
    const uint64_t count = take_below(r, RH_MAX_DEVICES + 1 - members->count);
    r->is_garbled |= !count || first + stride * (count - 1) >= RH_MAX_DEVICES;
    for (uint64_t i = 0; i < count && !r->is_garbled; i++)
      RH_TRY(RH_PUSH(r->names->arena, *members, (rh_device_id){(int32_t)(first + i * stride)}));
  }
  return RH_OK;
}

static rh_status read_group(reader *r) {
  const char *name = take_text(r);
  const char *description = take_text(r);
  const bool is_gloo = take_below(r, 2);
  const uint64_t position = take_below(r, RH_MAX_DEVICES);
  rh_journal_group *group;
  RH_TRY(RH_ENSURE(&r->names->groups, r->names->arena,
                   rh_key_of_bytes(r->at, strlen(r->at), (uintptr_t)name), group));
  if (!group->members.count) {
    *group = (rh_journal_group){description, is_gloo};
    RH_TRY(read_members(r, &group->members));
  }
  r->at += strlen(r->at);
  r->is_garbled |= position >= group->members.count;
  return RH_PUSH(r->scratch, r->journal->groups, (rh_membership){group, (uint32_t)position});
}

static void read_call(reader *r, rh_journal_entry *entry) {
  const rh_journal *journal = r->journal;
  const size_t count = journal->entries.count;
  entry->joins_group = take_below(r, 2);
  r->is_garbled |= !entry->op.type ||
                   !rh_succeeds(rh_type_parse(entry->op.type, &entry->op.elements)) ||
                   (entry->joins_group &&
                    !(count && rh_communicates(journal->entries.items[count - 1].op.kind)));
}

static rh_status read_op(reader *r, const op_word *word) {
  rh_journal *journal = r->journal;
  const rh_thunk_kind kind = word->kind;
  rh_journal_entry entry = {{kind, word->shape},
                            .first_access = (uint32_t)journal->accesses.count,
                            .is_on_host = word->is_on_host};
  entry.op.source = take_text(r);
  entry.op.stream = take_text(r);
  entry.op.name = take_text(r);
  entry.op.type = take_text(r);
  const bool has_no_stream =
      kind == RH_THUNK_ACQUIRE || kind == RH_THUNK_ABORT || kind == RH_THUNK_BARRIER;
  r->is_garbled |= kind != RH_THUNK_SYNC && has_no_stream != !entry.op.stream;
  if (kind == RH_THUNK_RECORD || kind == RH_THUNK_WAIT)
    entry.event = take_size(r);
  if (has_no_stream || rh_communicates(kind))
    entry.op.group = (uint32_t)take_below(r, journal->groups.count) + 1;
  if (rh_communicates(kind))
    read_call(r, &entry);
  for (uint32_t i = 0; i < word->size_count; i++)
    entry.op.sizes[i] =
        kind == RH_THUNK_COMPUTE ? take_below(r, (uint64_t)1 << LARGEST_NUMBER_BITS) : take_size(r);
  for (; word->size_count && has_more(r); entry.access_count++) {
    rh_journal_access access = {take_size(r)};
    access.low = take_size(r);
    access.high = take_size(r);
    access.writes = take_below(r, 2);
    r->is_garbled |= access.low >= access.high;
    RH_TRY(RH_PUSH(r->scratch, journal->accesses, access));
  }
  return RH_PUSH(r->scratch, journal->entries, entry);
}

static bool take_word(reader *r, const char *word) {
  const size_t length = strlen(word);
  const bool is_there = strncmp(r->at, word, length) == 0 && r->at[length] == ' ';
  r->at += is_there ? length : 0;
  return is_there;
}

static rh_status read_line(reader *r) {
  for (size_t i = 0; i < RH_LENGTH(op_words); i++)
    if (take_word(r, op_words[i].word))
      return read_op(r, &op_words[i]);
  for (rh_remark_kind kind = 0; kind < RH_REMARK_KIND_COUNT; kind++) {
    if (!take_word(r, remark_words[kind]))
      continue;
    rh_remark remark = {kind, take_text(r)};
    remark.text = take_text(r);
    r->is_garbled |= !remark.text;
    return RH_PUSH(r->scratch, r->journal->remarks, remark);
  }
  if (take_word(r, "group"))
    return read_group(r);
  if (take_word(r, "memory")) {
    r->journal->memory = take_size(r);
  } else if (take_word(r, "end")) {
    r->journal->world_size = (uint32_t)take_below(r, RH_MAX_DEVICES + 1);
  } else if (take_word(r, "text")) {
    const char *text;
    RH_TRY(rh_journal_intern(r->names, r->at + 1, &text));
    r->at += strlen(r->at);
    return RH_PUSH(r->scratch, r->texts, text);
  }
  return RH_OK;
}

static rh_status read_lines(reader *r, FILE *file, char **line) {
  size_t capacity = 0;
  RH_TRY(RH_PUSH(r->scratch, r->texts, NULL));
  for (size_t number = 1;; number++) {
    const ssize_t length = getline(line, &capacity, file);
    if (length < 0 && !feof(file))
      return RH_FAIL(RH_UNAVAILABLE, "cannot read the journal: %s", strerror(errno));
    if (length <= 0 || (*line)[length - 1] != '\n')
      return RH_OK;
    (*line)[length - 1] = '\0';
    r->at = *line;
    RH_TRY(read_line(r));
    if (r->is_garbled || *r->at)
      return RH_FAIL(RH_INVALID_ARGUMENT, "line %zu of the journal is garbled", number);
  }
}

rh_status rh_journal_read(rh_journal_names *names, rh_arena *scratch, FILE *file,
                          rh_journal *journal) {
  char *line = NULL;
  *journal = (rh_journal){0};
  const rh_status status = read_lines(&(reader){names, scratch, journal}, file, &line);
  free(line);
  return status;
}
