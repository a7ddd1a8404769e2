#include "import/flight_recorder/rank_from_path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "import/archive.h"

#define DIGITS "0123456789"
#define SEPARATORS "_/."

// The ways to pick a number from a path: after "rank", the nth from its end, or the nth of the
// file's name.
enum {
  PLACES = 8,
  AFTER_WORD = 0,
  FROM_END = 1,
  FROM_START = FROM_END + PLACES,
  WAYS = FROM_START + PLACES
};

bool rh_names_are_alike(const char *a, const char *b) {
  const char *a_end = a + rh_unpacked_path_length(a), *b_end = b + rh_unpacked_path_length(b);
  for (a = basename(a), b = basename(b);; a++, b++) {
    a += strspn(a, DIGITS);
    b += strspn(b, DIGITS);
    if (a == a_end || b == b_end || *a != *b)
      return a == a_end && b == b_end;
  }
}

static const char *after_word(const char *path) {
  const char *found = NULL;
  for (const char *at = path; (at = strcasestr(at, "rank")); at++) {
    const char *digits = at + strlen("rank") + strspn(at + strlen("rank"), "_-=.");
    found = isdigit((unsigned char)*digits) ? digits : found;
  }
  return found;
}

static const char *pick(const char *path, int way) {
  if (way == AFTER_WORD)
    return after_word(path);
  const bool is_backward = way < FROM_START;
  const char *start = is_backward ? path : basename(path);
  const size_t length = rh_unpacked_path_length(start);
  int skipped = way - (is_backward ? FROM_END : FROM_START);
  for (size_t i = 0; i < length; i++) {
    const char *at = start + (is_backward ? length - 1 - i : i);
    if (isdigit((unsigned char)*at) && (at == start || !isdigit((unsigned char)at[-1])) &&
        skipped-- == 0)
      return at;
  }
  return NULL;
}

static int64_t rank_at(const char *digits) {
  const int64_t rank = digits ? strtoll(digits, NULL, 10) : -1;
  return rank < RH_MAX_DEVICES ? rank : -1;
}

// Ranks differ from file to file, and lie closer to 0 than process ids, dates or most hosts'
// numbers.
static rh_status choose_way(rh_arena *arena, const rh_dump_name *names, size_t count, int *best) {
  size_t most_values = 0;
  int64_t least_top = 0;
  for (int way = 0; way < WAYS; way++) {
    rh_map seen = {0};
    int64_t top = 0;
    for (size_t i = 0; i < count; i++) {
      const int64_t rank = rank_at(pick(names[i].path, way));
      if (rank >= 0)
        RH_TRY(rh_map_put(&seen, arena, (rh_key){.low = (uint64_t)rank}, arena));
      top = RH_MAX_OF(top, rank);
    }
    const bool is_closer = *best != AFTER_WORD && seen.count > 1 && top < least_top;
    if (seen.count > most_values || (seen.count == most_values && is_closer)) {
      *best = way;
      most_values = seen.count;
      least_top = top;
    }
  }
  return RH_OK;
}

// Gives the path without its rank and its extension.
static rh_status leave_out_rank(rh_arena *arena, const char *path, const char *digits,
                                const char **rest) {
  char *copy = rh_arena_copy_text(arena, path, strlen(path));
  RH_TRY(rh_allocated(copy));
  char *gap = copy + (digits - path);
  const char *after = digits + strspn(digits, DIGITS);
  memmove(gap, after, strlen(after) + 1);
  copy[rh_unpacked_path_length(copy)] = '\0';
  char *dot = strrchr(copy, '.');
  if (dot && (!strcmp(dot, ".json") || !strcmp(dot, ".pkl") || !strcmp(dot, ".pickle")))
    *dot = '\0';
  *rest = copy;
  return RH_OK;
}

// A host is the word in which the paths differ, ranks aside.
static rh_status read_hosts(rh_arena *arena, rh_dump_name *names, size_t count) {
  const char *first = NULL;
  size_t shared = SIZE_MAX;
  for (size_t i = 0; i < count; i++) {
    const char *rest = names[i].host;
    if (!rest)
      continue;
    first = first ? first : rest;
    size_t same = 0;
    while (rest[same] && rest[same] == first[same])
      same++;
    if (rest[same] != first[same])
      shared = RH_MIN_OF(shared, same);
  }
  while (shared != SIZE_MAX && shared > 0 && !strchr(SEPARATORS, first[shared - 1]))
    shared--;
  for (size_t i = 0; i < count; i++) {
    const char *word = names[i].host && shared != SIZE_MAX ? names[i].host + shared : "";
    size_t length = strcspn(word, SEPARATORS);
    while (length && word[length - 1] == '-')
      length--;
    if (length > strlen("-rank") && strncmp(word + length - strlen("-rank"), "-rank", 5) == 0)
      length -= strlen("-rank");
    // A bare number is more likely a process id or a time.
    names[i].host = NULL;
    if (length > strspn(word, DIGITS "-"))
      RH_TRY(rh_allocated(names[i].host = rh_arena_copy_text(arena, word, length)));
  }
  return RH_OK;
}

rh_status rh_dump_names_read(rh_arena *arena, rh_dump_name *names, size_t count) {
  int way = FROM_END;
  RH_TRY(choose_way(arena, names, count, &way));
  for (size_t i = 0; i < count; i++) {
    const char *digits = pick(names[i].path, way);
    names[i].rank = rank_at(digits);
    if (digits)
      RH_TRY(leave_out_rank(arena, names[i].path, digits, &names[i].host));
  }
  return read_hosts(arena, names, count);
}
