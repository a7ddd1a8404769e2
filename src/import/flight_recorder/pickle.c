// Reads the opcodes that make plain data, in protocols 2 to 5, and refuses every other.
#include <assert.h>
#include <endian.h>

#include "import/flight_recorder/value.h"

enum {
  DEEPEST = 64,
  SPARE_VALUES = 1024,
  MOST_VALUES = 1 << 25, // some 500,000 entries of a dump
  LARGEST_MEMO = 1 << 23,
};

// The names are Python's.
enum opcode {
  MARK = '(',
  EMPTY_TUPLE = ')',
  STOP = '.',
  SHORT_BINBYTES = 'C',
  BINBYTES = 'B',
  BINFLOAT = 'G',
  BININT = 'J',
  BININT1 = 'K',
  BININT2 = 'M',
  NONE = 'N',
  BINSTRING = 'T',
  SHORT_BINSTRING = 'U',
  BINUNICODE = 'X',
  EMPTY_LIST = ']',
  APPEND = 'a',
  APPENDS = 'e',
  BINGET = 'h',
  LONG_BINGET = 'j',
  BINPUT = 'q',
  LONG_BINPUT = 'r',
  SETITEM = 's',
  TUPLE = 't',
  SETITEMS = 'u',
  EMPTY_DICT = '}',
  PROTO = 0x80,
  TUPLE1 = 0x85,
  TUPLE2 = 0x86,
  TUPLE3 = 0x87,
  NEWTRUE = 0x88,
  NEWFALSE = 0x89,
  LONG1 = 0x8a,
  SHORT_BINUNICODE = 0x8c,
  MEMOIZE = 0x94,
  FRAME = 0x95,
};

// The bytes of the number that follows an opcode.
static const uint8_t argument_sizes[256] = {
    [SHORT_BINBYTES] = 1,   [BINBYTES] = 4,  [BINFLOAT] = 8,        [BININT] = 4,     [BININT1] = 1,
    [BININT2] = 2,          [BINSTRING] = 4, [SHORT_BINSTRING] = 1, [BINUNICODE] = 4, [BINGET] = 1,
    [LONG_BINGET] = 4,      [BINPUT] = 1,    [LONG_BINPUT] = 4,     [PROTO] = 1,      [LONG1] = 1,
    [SHORT_BINUNICODE] = 1, [FRAME] = 8};

typedef struct unpickler {
  rh_arena *arena;
  const unsigned char *start, *at, *end;
  RH_VECTOR(rh_dump_value) stack;
  RH_VECTOR(rh_dump_value) memo;
  size_t marks[DEEPEST];
  size_t mark_count;
  rh_dump_value *spare; // drawn from the arena in bulk, since most containers are tiny
  size_t spare_count;
  size_t stored; // values in containers
} unpickler;

static rh_status refuse(const char *cause) {
  return RH_FAIL(RH_INVALID_ARGUMENT, "%s", cause);
}

#define CUT_SHORT "the pickle is cut short"
#define DAMAGED "the pickle is damaged: this opcode has nothing to work on"
#define TOO_DEEP "the pickle is past the nesting limit of 64"
#define TOO_LARGE "the pickle is past the limit of 33 million values"

static inline uint64_t take(unpickler *m, size_t size) {
  uint64_t number = 0;
  // A copy of a fixed size has no branches to guess.
  if (m->end - m->at >= (ptrdiff_t)sizeof number)
    memcpy(&number, m->at, sizeof number);
  else
    memcpy(&number, m->at, size);
  m->at += size;
  return le64toh(number) & (((uint64_t)1 << 4 * size << 4 * size) - 1);
}

static inline rh_status push(unpickler *m, rh_dump_value value) {
  if (m->stack.count == m->stack.capacity && m->stack.count >= MOST_VALUES)
    return refuse(TOO_LARGE);
  return RH_PUSH(m->arena, m->stack, value);
}

static inline rh_status push_whole(unpickler *m, int64_t whole) {
  return push(m, (rh_dump_value){RH_DUMP_VALUE_WHOLE, .whole = whole});
}

static rh_status push_text(unpickler *m, uint64_t length) {
  if (length > (size_t)(m->end - m->at))
    return refuse(CUT_SHORT);
  m->at += length;
  return push(m, (rh_dump_value){RH_DUMP_VALUE_TEXT, (uint32_t)length,
                                 .text = (const char *)m->at - length});
}

static rh_status push_long(unpickler *m, uint64_t size) {
  if (size > (size_t)(m->end - m->at))
    return refuse(CUT_SHORT);
  if (size > sizeof(int64_t)) {
    m->at += size;
    return push(m, (rh_dump_value){0});
  }
  const uint64_t sign = size ? (uint64_t)1 << (8 * size - 1) : 0;
  return push_whole(m, (int64_t)((take(m, size) ^ sign) - sign));
}

static_assert(sizeof(rh_container) <= sizeof(rh_dump_value),
              "a container takes the room of one value");

// Returns NULL if memory has run out.
static inline void *allocate(unpickler *m, size_t count) {
  if (count > m->spare_count) {
    m->spare_count = count + SPARE_VALUES;
    if (!(m->spare = rh_arena_allocate(m->arena, m->spare_count, sizeof *m->spare)))
      return NULL;
  }
  m->spare += count;
  m->spare_count -= count;
  return m->spare - count;
}

static inline rh_status make_container(unpickler *m, rh_dump_value_kind kind,
                                       rh_dump_value *value) {
  *value = (rh_dump_value){kind, 1, .container = allocate(m, 1)};
  return rh_allocated(value->container);
}

static inline rh_status push_container(unpickler *m, rh_dump_value_kind kind) {
  rh_dump_value value;
  RH_TRY(make_container(m, kind, &value));
  return push(m, value);
}

// Moves the top `count` values of the stack to the end of a container.
static rh_status move_into(unpickler *m, rh_dump_value *target, size_t count) {
  rh_container *all = target->container;
  if ((m->stored += count) > MOST_VALUES)
    return refuse(TOO_LARGE);
  if (all->count + count > all->capacity) {
    const rh_dump_value *old = all->items;
    all->capacity = 2 * all->count + (uint32_t)count;
    RH_TRY(rh_allocated(all->items = allocate(m, all->capacity)));
    if (all->count)
      memcpy(all->items, old, all->count * sizeof *old);
  }
  m->stack.count -= count;
  uint32_t depth = target->length;
  for (size_t i = 0; i < count; i++) {
    const rh_dump_value item = m->stack.items[m->stack.count + i];
    all->items[all->count + i] = item;
    if (item.kind >= RH_DUMP_VALUE_LIST && item.length >= depth)
      depth = item.length + 1;
  }
  all->count += (uint32_t)count;
  target->length = depth;
  return depth > DEEPEST ? refuse(TOO_DEEP) : RH_OK;
}

static rh_status extend(unpickler *m, rh_dump_value_kind kind, size_t count) {
  if (count >= m->stack.count || (kind == RH_DUMP_VALUE_DICT && count % 2))
    return refuse(DAMAGED);
  rh_dump_value *target = &m->stack.items[m->stack.count - count - 1];
  return target->kind == kind ? move_into(m, target, count) : refuse(DAMAGED);
}

static rh_status push_tuple(unpickler *m, size_t count) {
  if (count > m->stack.count)
    return refuse(DAMAGED);
  rh_dump_value tuple;
  RH_TRY(make_container(m, RH_DUMP_VALUE_LIST, &tuple));
  RH_TRY(move_into(m, &tuple, count));
  return push(m, tuple);
}

static rh_status set_mark(unpickler *m) {
  if (m->mark_count == DEEPEST)
    return refuse(TOO_DEEP);
  m->marks[m->mark_count++] = m->stack.count;
  return RH_OK;
}

// Returns how many values lie above the last mark, or more than the stack has if there is none.
static size_t take_mark(unpickler *m) {
  return m->mark_count ? m->stack.count - m->marks[--m->mark_count] : SIZE_MAX;
}

// Picklers number the memo as they go, so a small file cannot ask for a large one.
static rh_status memoize(unpickler *m, uint64_t index) {
  if (m->stack.count == 0)
    return refuse(DAMAGED);
  if (index > (size_t)(m->at - m->start) + UINT8_MAX)
    return refuse("the pickle's memo skips ahead");
  if (index >= LARGEST_MEMO)
    return refuse("the pickle's memo is past the limit of 8 million values");
  while (m->memo.count <= index)
    RH_TRY(RH_PUSH(m->arena, m->memo, (rh_dump_value){0}));
  m->memo.items[index] = m->stack.items[m->stack.count - 1];
  return RH_OK;
}

static rh_status refuse_opcode(unsigned opcode) {
  static const char makers[] = "cRbioPQ\x81\x82\x83\x84\x92\x93";
  return RH_FAIL(RH_INVALID_ARGUMENT, "opcode 0x%02x %s; only plain data is read", opcode,
                 opcode && strchr(makers, (int)opcode) ? "would build an object or call something"
                                                       : "is none that a dump has");
}

static inline rh_status execute(unpickler *m, unsigned opcode, uint64_t argument) {
  switch (opcode) {
  case BINGET:
  case LONG_BINGET:
    return argument < m->memo.count ? push(m, m->memo.items[argument]) : refuse(DAMAGED);
  case BINPUT:
  case LONG_BINPUT:
  case MEMOIZE:
    return memoize(m, opcode == MEMOIZE ? m->memo.count : argument);
  case BININT:
  case BININT1:
  case BININT2:
    return push_whole(m, (int32_t)argument);
  case LONG1:
    return push_long(m, argument);
  case NEWTRUE:
  case NEWFALSE:
    return push_whole(m, opcode == NEWTRUE);
  case NONE:
  case BINFLOAT:
    return push(m, (rh_dump_value){0});
  case BINUNICODE:
  case SHORT_BINUNICODE:
  case BINSTRING:
  case SHORT_BINSTRING:
  case BINBYTES:
  case SHORT_BINBYTES:
    return push_text(m, argument);
  case MARK:
    return set_mark(m);
  case EMPTY_DICT:
    return push_container(m, RH_DUMP_VALUE_DICT);
  case EMPTY_LIST:
  case EMPTY_TUPLE:
    return push_container(m, RH_DUMP_VALUE_LIST);
  case APPEND:
  case APPENDS:
    return extend(m, RH_DUMP_VALUE_LIST, opcode == APPEND ? 1 : take_mark(m));
  case SETITEM:
  case SETITEMS:
    return extend(m, RH_DUMP_VALUE_DICT, opcode == SETITEM ? 2 : take_mark(m));
  case TUPLE:
  case TUPLE1:
  case TUPLE2:
  case TUPLE3:
    return push_tuple(m, opcode == TUPLE ? take_mark(m) : opcode - TUPLE1 + 1);
  case PROTO:
  case FRAME:
    return RH_OK;
  default:
    return refuse_opcode(opcode);
  }
}

// Most of a dump is keys and names from the memo, small numbers and short lists. This takes a run
// of those, and leaves all others to `execute`.
static void execute_common_opcodes(unpickler *m) {
  const unsigned char *at = m->at;
  const rh_dump_value *memo = m->memo.items;
  const size_t known = m->memo.count;
  size_t top = m->stack.count;
  rh_dump_value *stack = m->stack.items;
  for (size_t left = RH_MIN_OF(m->stack.capacity - top, (size_t)(m->end - at) / 2); left; left--) {
    if (at[0] == BINGET && at[1] < known) {
      stack[top++] = memo[at[1]];
    } else if (at[0] == BININT1) {
      stack[top++] = (rh_dump_value){RH_DUMP_VALUE_WHOLE, .whole = at[1]};
    } else if (at[0] == EMPTY_LIST && at[1] == MARK && m->spare_count && m->mark_count < DEEPEST) {
      stack[top++] = (rh_dump_value){RH_DUMP_VALUE_LIST, 1, .container = allocate(m, 1)};
      m->marks[m->mark_count++] = top;
    } else {
      break;
    }
    at += 2;
  }
  m->at = at;
  m->stack.count = top;
}

rh_status rh_pickle_read(rh_arena *arena, const char *bytes, size_t size, rh_dump_value *root) {
  const unsigned char *start = (const unsigned char *)bytes;
  unpickler m = {arena, start, start, start + size};
  const unsigned char *place = start;
  rh_status status = RH_OK;
  while (!rh_failed(status)) {
    execute_common_opcodes(&m);
    place = m.at;
    if (m.at == m.end || argument_sizes[*m.at] >= m.end - m.at) {
      status = refuse(CUT_SHORT);
    } else if (*m.at != STOP) {
      const unsigned opcode = *m.at++;
      status = execute(&m, opcode, take(&m, argument_sizes[opcode]));
    } else if (m.stack.count) {
      *root = m.stack.items[m.stack.count - 1];
      return RH_OK;
    } else {
      status = refuse(DAMAGED);
    }
  }
  return RH_PREFIX(status, "byte %td: ", place - start);
}
