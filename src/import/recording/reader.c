#include "import/recording/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "scenario/builder.h"
#include "scenario/writer.h"

typedef struct reader {
  rh_arena *arena;
  rh_journal *journal;
  uint32_t device_count;
  rh_string_builder
      *lines; // by device: those that make its thunks, less their field for the device
  rh_tree tree;
  rh_part *root;
  rh_part *assumptions;
  rh_part *cliques;
  rh_part *buffers;
  rh_map buffers_by_name;
  rh_string_builder notes;
  const char *cause;
  const char *misuse; // the first, of any process
} reader;

// Devices that made the same calls share one.
typedef struct program {
  const char *lines;
  rh_device_set devices;
} program;

// Cuts the next field off the line.
static const char *next_field(char **line) {
  char *field = *line;
  *line += strcspn(field, "\t");
  if (**line)
    *(*line)++ = '\0';
  return field;
}

// A later line for a buffer has a larger count.
static rh_status read_buffer(reader *r, char *line) {
  const char *name = next_field(&line);
  const char *type = next_field(&line);
  rh_part **count;
  RH_TRY(RH_ENSURE(&r->buffers_by_name, r->arena, rh_key_of_text(name), count));
  if (*count) {
    rh_part_set_text(*count, rh_tree_text(&r->tree, "%s", line));
    return RH_OK;
  }
  rh_part *buffer = rh_tree_put_map(&r->tree, r->buffers, name);
  rh_tree_put(&r->tree, buffer, "type", "%s", type);
  *count = rh_tree_put(&r->tree, buffer, "count", "%s", line);
  rh_tree_put(&r->tree, buffer, "init", "0");
  return RH_OK;
}

static void read_clique(reader *r, char *line) {
  rh_tree *tree = &r->tree;
  const char *number = next_field(&line);
  rh_part *clique = rh_tree_put_map(tree, r->cliques, rh_format("c%s", number).text);
  rh_part *group = rh_tree_put_list(tree, rh_tree_put_list(tree, clique, "groups"), "");
  while (*line)
    rh_tree_put(tree, group, "", "%s", next_field(&line));
  rh_tree_put(tree, clique, "id", "%s", number);
}

static void read_assumption(reader *r, char *line) {
  const char *name = next_field(&line);
  if (!rh_part_get(r->assumptions, name))
    rh_tree_put(&r->tree, r->assumptions, name, "%s", line);
}

static rh_status read_ending(reader *r, char *line) {
  const char *name = next_field(&line);
  r->journal->ending = RH_OUTCOME_ERROR;
  for (rh_outcome outcome = 0; outcome < RH_OUTCOME_COUNT; outcome++)
    if (strcmp(name, rh_outcome_name(outcome)) == 0)
      r->journal->ending = outcome;
  return rh_arena_keep(r->arena, line, &r->cause);
}

// Forgets the calls of the processes before.
static void start_over(reader *r) {
  rh_arena_free(&r->tree.arena);
  *r = (reader){r->arena,    r->journal,         r->device_count, r->lines, .notes.arena = r->arena,
                .cause = "", .misuse = r->misuse};
  for (uint32_t device = 0; device < r->device_count; device++)
    r->lines[device] = (rh_string_builder){.arena = r->arena};
  rh_tree *tree = &r->tree;
  r->root = rh_tree_begin(tree);
  rh_tree_put(tree, r->root, "description",
              "A program's NCCL calls and waits, from rehearse exec. Its values are not kept.");
  rh_tree_put(tree, r->root, "devices", "%u", r->device_count);
  rh_tree_put(tree, r->root, "acquire", "lazy");
  r->assumptions = rh_tree_put_map(tree, r->root, "assume");
  r->cliques = rh_tree_put_map(tree, r->root, "cliques");
  r->buffers = rh_tree_put_map(tree, r->root, "buffers");
}

static rh_status read_line(reader *r, char *line) {
  const char *kind = next_field(&line);
  // What follows the first ending is only its consequence.
  if (r->journal->ending != RH_OUTCOME_COMPLETED)
    return RH_OK;
  r->journal->has_started = true;
  if (strcmp(kind, "start") == 0)
    start_over(r);
  if (strcmp(kind, "buffer") == 0)
    return read_buffer(r, line);
  if (strcmp(kind, "end") == 0)
    return read_ending(r, line);
  if (strcmp(kind, "misuse") == 0 && !r->misuse)
    return rh_arena_keep(r->arena, line, &r->misuse);
  if (strcmp(kind, "assume") == 0)
    read_assumption(r, line);
  r->journal->has_clique |= strcmp(kind, "clique") == 0;
  if (strcmp(kind, "clique") == 0)
    read_clique(r, line);
  if (strcmp(kind, "note") == 0)
    rh_append(&r->notes, "\n  %s", line);
  if (strcmp(kind, "thunk") != 0 && strcmp(kind, "open") != 0 && strcmp(kind, "close") != 0)
    return RH_OK;
  const unsigned long device = strtoul(next_field(&line), NULL, 10);
  if (device >= r->device_count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the program changed REHEARSE_DEVICES; set the count with --devices");
  rh_append(&r->lines[device], "%s\t%s\n", kind, line);
  return RH_OK;
}

static rh_part *put_thunk(rh_tree *tree, rh_part *block, char *fields) {
  rh_part *arguments = rh_tree_put_thunk(tree, block, next_field(&fields));
  while (*fields) {
    const char *key = next_field(&fields);
    rh_tree_put(tree, arguments, key, "%s", next_field(&fields));
  }
  return arguments;
}

// A block is added with its first thunk, so that an empty one is left out.
static void put_thunks(rh_tree *tree, rh_part *thunks, char *lines) {
  enum {
    MOST_DEPTH = 2 // a group in a graph
  };
  rh_part *blocks[MOST_DEPTH + 1] = {thunks};
  char *openings[MOST_DEPTH];
  size_t opened = 0;
  size_t added = 0;
  char *rest;
  for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    const char *kind = next_field(&line);
    if (strcmp(kind, "close") == 0) {
      opened -= opened > 0;
      added = RH_MIN_OF(added, opened);
    } else if (strcmp(kind, "open") == 0 && opened < MOST_DEPTH) {
      openings[opened++] = line;
    } else {
      for (; added < opened; added++)
        blocks[added + 1] =
            rh_tree_put_list(tree, put_thunk(tree, blocks[added], openings[added]), "do");
      put_thunk(tree, blocks[added], line);
    }
  }
}

static rh_status put_program(reader *r, rh_part *programs, const program *p) {
  rh_tree *tree = &r->tree;
  rh_string_builder name = {.arena = r->arena};
  rh_string_builder where = {.arena = r->arena};
  rh_append_ranges(&name, p->devices.items, p->devices.count);
  rh_append_condition(&where, "device", &p->devices);
  rh_part *map = rh_tree_put_map(tree, programs, "");
  rh_tree_put(tree, map, "name", "device%s %s", rh_plural(p->devices.count),
              rh_tree_keep(tree, &name));
  rh_tree_put(tree, map, "where", "%s", rh_tree_keep(tree, &where));
  char *lines = strdup(p->lines);
  RH_TRY(rh_allocated(lines));
  put_thunks(tree, rh_tree_put_list(tree, map, "thunks"), lines);
  free(lines);
  return RH_OK;
}

static rh_status compose(reader *r) {
  rh_map by_lines = {0};
  RH_VECTOR(program *) programs = {0};
  for (uint32_t device = 0; device < r->device_count; device++) {
    const char *lines;
    program *p;
    RH_TRY(rh_string_finish(&r->lines[device], &lines));
    RH_TRY(RH_ENSURE(&by_lines, r->arena, rh_key_of_text(lines), p));
    if (!p->lines && strstr(lines, "thunk\t"))
      RH_TRY(RH_PUSH(r->arena, programs, p));
    p->lines = lines;
    RH_TRY(RH_PUSH(r->arena, p->devices, (rh_device_id){(int32_t)device}));
  }
  rh_part *list = rh_tree_put_list(&r->tree, r->root, "programs");
  for (size_t i = 0; i < programs.count; i++)
    RH_TRY(put_program(r, list, programs.items[i]));
  return rh_tree_write(&r->tree, r->arena, &r->journal->scenario);
}

static rh_status read_lines(reader *r, FILE *file) {
  char *line = NULL;
  size_t room = 0;
  rh_status status = RH_OK;
  // A program that is killed can leave a last line with no end, which is dropped.
  for (ssize_t length; !rh_failed(status) && (length = getline(&line, &room, file)) > 0 &&
                       line[length - 1] == '\n';) {
    line[length - 1] = '\0';
    status = read_line(r, line);
  }
  const int error = errno;
  free(line);
  RH_TRY(status);
  return feof(file)
             ? RH_OK
             : RH_FAIL(RH_UNAVAILABLE, "cannot read the program's calls: %s", strerror(error));
}

static rh_status conclude(reader *r) {
  rh_journal *journal = r->journal;
  const char *notes;
  rh_string_builder message = {.arena = r->arena};
  RH_TRY(rh_string_finish(&r->notes, &notes));
  rh_append(&message, "%s%s", r->cause, notes);
  if (r->misuse)
    rh_append(&message, "%s%s", *r->cause ? "\n  before that: " : "", r->misuse);
  if (r->misuse && journal->ending == RH_OUTCOME_COMPLETED)
    journal->ending = RH_OUTCOME_ERROR;
  RH_TRY(rh_string_finish(&message, &journal->message));
  return compose(r);
}

rh_status rh_journal_read(rh_arena *arena, FILE *file, uint32_t device_count, rh_journal *journal) {
  reader r = {arena, journal, .device_count = device_count};
  *journal = (rh_journal){.ending = RH_OUTCOME_COMPLETED};
  RH_TRY(RH_NEW(arena, r.lines, device_count));
  start_over(&r);
  rh_status status = read_lines(&r, file);
  if (!rh_failed(status))
    status = conclude(&r);
  rh_arena_free(&r.tree.arena);
  return status;
}
