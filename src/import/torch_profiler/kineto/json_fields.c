#include "import/torch_profiler/kineto/json_fields.h"

#include <setjmp.h>
#include <yajl/yajl_parse.h>

enum {
  DEEPEST_NESTING = 64,
  LONGEST_VALUE = 16 << 20,
  RECOGNISED_WITHIN = 64 << 10,
  LONGEST_BARE_WORD = sizeof "\": -Infinity",
};

// What a list or map holds.
typedef enum scope {
  IGNORED,
  ROOT,
  TRACE,
  DISTRIBUTED_INFO,
  EVENTS,
  EVENT,
  ARGUMENTS,
  GROUPS,
  GROUP,
  DEVICES,
  DEVICE,
  FIELD_LIST,
} scope;

typedef struct key {
  scope within;
  const char *name;
  size_t length;
  rh_kineto_field field;
  scope opens;
} key;

// clang-format off
#define FIELD(within, name, field) {within, name, sizeof(name) - 1, RH_FIELD_##field, FIELD_LIST}
#define SCOPE(within, name, opens) {within, name, sizeof(name) - 1, RH_FIELD_COUNT, opens}
// clang-format on

static const key keys[] = {
    FIELD(EVENT, "ph", PHASE),
    FIELD(EVENT, "cat", CATEGORY),
    FIELD(EVENT, "name", NAME),
    FIELD(EVENT, "tid", THREAD),
    FIELD(EVENT, "ts", TIME),
    FIELD(EVENT, "dur", DURATION),
    SCOPE(EVENT, "args", ARGUMENTS),
    FIELD(ARGUMENTS, "device", DEVICE),
    FIELD(ARGUMENTS, "stream", STREAM),
    FIELD(ARGUMENTS, "correlation", CORRELATION),
    FIELD(ARGUMENTS, "wait_on_stream", AWAITED_STREAM),
    FIELD(ARGUMENTS, "wait_on_cuda_event_record_corr_id", AWAITED_RECORD),
    FIELD(ARGUMENTS, "Input Dims", INPUT_DIMS),
    FIELD(ARGUMENTS, "Input dims", INPUT_DIMS),
    FIELD(ARGUMENTS, "Input type", INPUT_TYPE),
    FIELD(ARGUMENTS, "Collective name", COLLECTIVE),
    FIELD(ARGUMENTS, "In msg nelems", IN_COUNT),
    FIELD(ARGUMENTS, "In msg size", IN_COUNT),
    FIELD(ARGUMENTS, "Out msg nelems", OUT_COUNT),
    FIELD(ARGUMENTS, "Out msg size", OUT_COUNT),
    FIELD(ARGUMENTS, "dtype", TYPE),
    FIELD(ARGUMENTS, "In split size", IN_SPLITS),
    FIELD(ARGUMENTS, "Group size", GROUP_SIZE),
    FIELD(ARGUMENTS, "Process Group Name", GROUP_NAME),
    FIELD(ARGUMENTS, "Process Group ID", GROUP_NAME),
    FIELD(ARGUMENTS, "Process Group Description", GROUP_DESCRIPTION),
    FIELD(ARGUMENTS, "Process Group Ranks", GROUP_RANKS),
    FIELD(ARGUMENTS, "Global rank start", FIRST_RANK),
    FIELD(ARGUMENTS, "Global rank stride", RANK_STRIDE),
    FIELD(ARGUMENTS, "Rank", ROOT),
    FIELD(ARGUMENTS, "Src Rank", PEER),
    FIELD(ARGUMENTS, "Dst Rank", PEER),
    FIELD(ARGUMENTS, "Seq", SEQUENCE),
    SCOPE(TRACE, "traceEvents", EVENTS),
    SCOPE(TRACE, "distributedInfo", DISTRIBUTED_INFO),
    SCOPE(TRACE, "deviceProperties", DEVICES),
    FIELD(TRACE, "baseTimeNanoseconds", BASE_TIME),
    FIELD(TRACE, "host_name", HOST_NAME),
    FIELD(DISTRIBUTED_INFO, "rank", OWN_RANK),
    FIELD(DISTRIBUTED_INFO, "world_size", WORLD_SIZE),
    FIELD(DISTRIBUTED_INFO, "nccl_version", NCCL_VERSION),
    SCOPE(DISTRIBUTED_INFO, "pg_config", GROUPS),
    FIELD(GROUP, "pg_name", GROUP_NAME),
    FIELD(GROUP, "pg_desc", GROUP_DESCRIPTION),
    FIELD(GROUP, "pg_size", GROUP_SIZE),
    FIELD(GROUP, "ranks", GROUP_RANKS),
    FIELD(DEVICE, "name", NAME),
};

typedef struct parser {
  rh_kineto_visitor *visit;
  void *state;
  rh_arena arena;
  rh_status failure;
  scope scopes[DEEPEST_NESTING + 1];
  size_t depth;
  const key *key; // of the value that comes next, or NULL
  RH_VECTOR(char) values[RH_FIELD_COUNT];
  size_t idle_bytes; // since the last token
  jmp_buf out_of_memory;
} parser;

static int stop(parser *p, rh_status status) {
  p->failure = status;
  return !rh_failed(status);
}

static rh_status append(parser *p, const char *text, size_t length) {
  const rh_kineto_field field = p->key->field;
  const size_t needed = p->values[field].count + length + 1;
  if (needed > LONGEST_VALUE)
    return RH_FAIL(RH_INVALID_ARGUMENT, "'%s' is past the limit of 16 MiB", p->key->name);
  while (p->values[field].capacity < needed)
    if (!rh_vector_grow(&p->arena, &p->values[field].items, &p->values[field].capacity, 1))
      return RH_OUT_OF_MEMORY;
  *(char *)mempcpy(p->values[field].items + p->values[field].count, text, length) = '\0';
  p->values[field].count += length;
  return RH_OK;
}

static int on_text(void *state, const char *text, size_t length) {
  parser *p = state;
  const scope within = p->scopes[p->depth];
  p->idle_bytes = 0;
  if (within == IGNORED || !p->key || p->key->opens != FIELD_LIST)
    return true;
  return stop(p, append(p, text, length)) && (within != FIELD_LIST || stop(p, append(p, ",", 1)));
}

static int on_string(void *state, const unsigned char *text, size_t length) {
  return on_text(state, (const char *)text, length);
}

static int on_key(void *state, const unsigned char *name, size_t length) {
  parser *p = state;
  const scope within = p->scopes[p->depth];
  p->idle_bytes = 0;
  if (within == IGNORED)
    return true;
  p->key = NULL;
  for (const key *k = keys; !p->key && k < keys + RH_LENGTH(keys); k++)
    if (k->length == length && k->within == within && memcmp(k->name, name, length) == 0)
      p->key = k;
  if (p->key && p->key->opens == FIELD_LIST)
    p->values[p->key->field].count = 0;
  return true;
}

static scope scope_inside(const parser *p, bool is_map) {
  switch (p->scopes[p->depth]) {
  case ROOT:
    return is_map ? TRACE : EVENTS;
  case EVENTS:
    return is_map ? EVENT : IGNORED;
  case GROUPS:
    return is_map ? GROUP : IGNORED;
  case DEVICES:
    return is_map ? DEVICE : IGNORED;
  case IGNORED:
    return IGNORED;
  default:
    if (!p->key)
      return IGNORED;
    const bool wants_map = p->key->opens == ARGUMENTS || p->key->opens == DISTRIBUTED_INFO;
    return is_map == wants_map || p->key->opens == GROUPS ? p->key->opens : IGNORED;
  }
}

static int enter(parser *p, bool is_map) {
  const scope inside = scope_inside(p, is_map);
  p->idle_bytes = 0;
  if (p->depth == DEEPEST_NESTING)
    return stop(
        p, RH_FAIL(RH_INVALID_ARGUMENT, "this is past the nesting limit of %d", DEEPEST_NESTING));
  p->scopes[++p->depth] = inside;
  return inside != FIELD_LIST || stop(p, append(p, "[", 1));
}

static int on_map(void *state) {
  return enter(state, true);
}

static int on_list(void *state) {
  return enter(state, false);
}

// The trace's own fields come before the others, and outlast every object inside it.
static rh_status hand_over(parser *p, rh_kineto_object object) {
  rh_kineto_fields fields;
  for (rh_kineto_field field = 0; field < RH_FIELD_COUNT; field++) {
    fields.texts[field] = p->values[field].count ? p->values[field].items : "";
    if (field >= RH_FIELD_PHASE)
      p->values[field].count = 0;
  }
  return p->visit(p->state, object, &fields);
}

static int leave(void *state) {
  parser *p = state;
  const scope left = p->scopes[p->depth--];
  if (left == FIELD_LIST)
    return stop(p, append(p, "]", 1));
  if (left != IGNORED)
    p->key = NULL;
  if (left == EVENT || left == GROUP || left == DEVICE)
    return stop(p, hand_over(p, left == EVENT   ? RH_KINETO_EVENT
                                : left == GROUP ? RH_KINETO_GROUP
                                                : RH_KINETO_DEVICE));
  return true;
}

static const char *skip_byte_order_mark(const char *text) {
  return text + (strncmp(text, u8"\ufeff", 3) == 0 ? 3 : 0);
}

bool rh_kineto_recognise(const char *text) {
  static const char *const marks[] = {"\"traceEvents\"", "\"deviceProperties\"",
                                      "\"distributedInfo\""};
  text = skip_byte_order_mark(text);
  text += strspn(text, " \t\r\n");
  const size_t size = strnlen(text, RECOGNISED_WITHIN);
  for (size_t i = 0; *text == '{' && i < RH_LENGTH(marks); i++)
    if (memmem(text, size, marks[i], strlen(marks[i])))
      return true;
  return *text == '[' && memmem(text, size, "\"ph\"", 4) && memmem(text, size, "\"ts\"", 4);
}

typedef struct place {
  uint64_t line;
  uint64_t column;
} place;

static void move_past(place *at, const char *text, size_t size) {
  const char *end = text + size;
  for (const char *next; (next = memchr(text, '\n', (size_t)(end - text))); text = next + 1)
    *at = (place){at->line + 1, 1};
  at->column += (uint64_t)(end - text);
}

static rh_status syntax_failure(yajl_handle handle) {
  const char *cause = (const char *)yajl_get_error(handle, false, NULL, 0);
  return RH_FAIL(RH_INVALID_ARGUMENT, "this is not JSON: %.*s", (int)strcspn(cause, "\n"), cause);
}

static rh_status parse_block(parser *p, yajl_handle handle, const char *text, size_t size,
                             place *at) {
  p->idle_bytes += size;
  const yajl_status code = yajl_parse(handle, (const unsigned char *)text, size);
  move_past(at, text, code == yajl_status_ok ? size : yajl_get_bytes_consumed(handle));
  if (code != yajl_status_ok)
    return rh_failed(p->failure) ? p->failure : syntax_failure(handle);
  // yajl keeps an unfinished token whole.
  return p->idle_bytes > LONGEST_VALUE
             ? RH_FAIL(RH_INVALID_ARGUMENT, "a value or a blank is past the limit of 16 MiB")
             : RH_OK;
}

// Kineto prints a quotient such as a bandwidth as C does, even where that is no JSON. Such a value
// becomes an empty list of the same length, which no field takes for a number.
static void blank_bare_words(char *text, const char *end) {
  static const char *const words[] = {"inf", "nan", "N/A", "NaN", "Infinity"};
  for (char *colon = text; (colon = memchr(colon, ':', (size_t)(end - colon))); colon++) {
    char *value = colon + 1 + (colon[1] == ' ');
    const char *word = value + (*value == '-');
    if (*word < 'I' || colon == text || colon[-1] != '"')
      continue;
    for (size_t i = 0; i < RH_LENGTH(words); i++) {
      const size_t length = strlen(words[i]);
      if (strncmp(word, words[i], length) == 0 && word[length] && strchr(",} \r\n", word[length])) {
        memset(value, ' ', (size_t)(word - value) + length);
        value[0] = '[';
        value[1] = ']';
      }
    }
  }
}

static rh_status parse(parser *p, yajl_handle handle, rh_archive_member *member) {
  place at = {1, 1};
  rh_status status = RH_OK;
  size_t skipped = (size_t)(skip_byte_order_mark(member->block) - member->block);
  for (size_t kept = 0; member->size; skipped = 0) {
    // A block's last bytes wait for the next, so that no word is seen in two halves.
    kept = member->size == kept ? 0 : RH_MIN_OF(member->size - skipped, LONGEST_BARE_WORD);
    blank_bare_words(member->block, member->block + member->size);
    status = parse_block(p, handle, member->block + skipped, member->size - skipped - kept, &at);
    if (rh_failed(status))
      break;
    RH_TRY(rh_archive_advance(member, kept));
  }
  if (!rh_failed(status))
    status = p->depth ? RH_FAIL(RH_INVALID_ARGUMENT,
                                "the trace breaks off here; was it copied while it was written?")
                      : hand_over(p, RH_KINETO_TRACE);
  return status.code == RH_INVALID_ARGUMENT ? RH_LOCATE(status, member->path, at.line, at.column)
                                            : status;
}

// yajl uses what it is given without looking, so a failure has to jump past it. Nothing is lost by
// that, since its memory is the arena's. A block begins with its size.
static void *reallocate(void *state, void *old, size_t size) {
  parser *p = state;
  max_align_t *block = rh_arena_allocate(&p->arena, 1, sizeof *block + size);
  if (!block)
    longjmp(p->out_of_memory, 1);
  size_t old_size = 0;
  if (old)
    memcpy(&old_size, (max_align_t *)old - 1, sizeof old_size);
  memcpy(block, &size, sizeof size);
  return old ? memcpy(block + 1, old, RH_MIN_OF(old_size, size)) : block + 1;
}

static void *allocate(void *state, size_t size) {
  return reallocate(state, NULL, size);
}

static void release(void *state, void *block) {
  (void)state;
  (void)block;
}

static rh_status parse_in_arena(parser *p, rh_archive_member *member) {
  static const yajl_callbacks callbacks = {.yajl_number = on_text,
                                           .yajl_string = on_string,
                                           .yajl_start_map = on_map,
                                           .yajl_map_key = on_key,
                                           .yajl_end_map = leave,
                                           .yajl_start_array = on_list,
                                           .yajl_end_array = leave};
  if (setjmp(p->out_of_memory))
    return RH_OUT_OF_MEMORY;
  yajl_handle handle =
      yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, reallocate, release, p}, p);
  // Kineto copies names byte for byte, so they need not be UTF-8.
  yajl_config(handle, yajl_dont_validate_strings, true);
  return parse(p, handle, member);
}

rh_status rh_kineto_read(rh_archive_member *member, rh_kineto_visitor *visit, void *state) {
  parser p = {visit, state, .scopes = {ROOT}};
  const rh_status status = parse_in_arena(&p, member);
  rh_arena_free(&p.arena);
  return status;
}
