#include "import/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "import/scenario_text.h"

typedef struct buffer {
  const char *entry;
} buffer;

typedef struct reader {
  rh_arena *arena;
  rh_journal *journal;
  uint32_t device_count;
  rh_text *thunks; // by device
  rh_map buffers_by_name;
  RH_VECTOR(buffer *) buffers;
  rh_text cliques;
  rh_text notes;
  const char *cause;
} reader;

// Devices that made the same calls share one.
typedef struct program {
  const char *thunks;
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
  buffer *b;
  RH_TRY(RH_ENSURE(&r->buffers_by_name, r->arena, rh_key_of_text(name), b));
  if (!b->entry)
    RH_TRY(RH_PUSH(r->arena, r->buffers, b));
  return rh_arena_keep(r->arena,
                       rh_phrase_of("%s: {type: %s, count: %s, init: 0}", name, type, line).text,
                       &b->entry);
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
  *r = (reader){r->arena,
                r->journal,
                r->device_count,
                r->thunks,
                .cliques.arena = r->arena,
                .notes.arena = r->arena,
                .cause = ""};
  for (uint32_t device = 0; device < r->device_count; device++)
    r->thunks[device] = (rh_text){.arena = r->arena};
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
  if (strcmp(kind, "clique") == 0)
    rh_text_add(&r->cliques, "  %s\n", line);
  if (strcmp(kind, "note") == 0)
    rh_text_add(&r->notes, "\n  %s", line);
  if (strcmp(kind, "thunk") != 0)
    return RH_OK;
  const unsigned long device = strtoul(next_field(&line), NULL, 10);
  if (device >= r->device_count)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the program changed REHEARSE_DEVICES; set the count with --devices");
  rh_text_add(&r->thunks[device], "      - %s\n", line);
  return RH_OK;
}

static void add_program(rh_text *text, const program *p) {
  rh_text_add(text, "  - name: device%s ", rh_plural(p->devices.count));
  rh_text_add_ranges(text, p->devices.items, p->devices.count);
  rh_text_add(text, "\n    where: ");
  rh_text_add_condition(text, "device", &p->devices);
  rh_text_add(text, "\n    thunks:\n%s", p->thunks);
}

static rh_status compose(reader *r) {
  rh_map by_thunks = {0};
  RH_VECTOR(program *) programs = {0};
  for (uint32_t device = 0; device < r->device_count; device++) {
    const char *thunks;
    program *p;
    RH_TRY(rh_text_finish(&r->thunks[device], &thunks));
    RH_TRY(RH_ENSURE(&by_thunks, r->arena, rh_key_of_text(thunks), p));
    if (!p->thunks && *thunks)
      RH_TRY(RH_PUSH(r->arena, programs, p));
    p->thunks = thunks;
    RH_TRY(RH_PUSH(r->arena, p->devices, (rh_device_id){(int32_t)device}));
  }
  const char *cliques;
  rh_text text = {.arena = r->arena};
  RH_TRY(rh_text_finish(&r->cliques, &cliques));
  rh_text_add(&text,
              "scenario: 1\ndescription: A program's NCCL calls and waits, from rehearse exec. Its "
              "values are not kept.\n"
              "devices: %u\nacquire: lazy\ncliques:\n%sbuffers:\n",
              r->device_count, cliques);
  for (size_t i = 0; i < r->buffers.count; i++)
    rh_text_add(&text, "  %s\n", r->buffers.items[i]->entry);
  rh_text_add(&text, "programs:\n");
  for (size_t i = 0; i < programs.count; i++)
    add_program(&text, programs.items[i]);
  return rh_text_finish(&text, &r->journal->scenario);
}

rh_status rh_journal_read(rh_arena *arena, FILE *file, uint32_t device_count, rh_journal *journal) {
  reader r = {arena, journal, .device_count = device_count};
  *journal = (rh_journal){.ending = RH_OUTCOME_COMPLETED};
  RH_TRY(RH_NEW(arena, r.thunks, device_count));
  start_over(&r);
  char *line = NULL;
  size_t room = 0;
  rh_status status = RH_OK;
  // A program that is killed can leave a last line with no end, which is dropped.
  for (ssize_t length; !rh_failed(status) && (length = getline(&line, &room, file)) > 0 &&
                       line[length - 1] == '\n';) {
    line[length - 1] = '\0';
    status = read_line(&r, line);
  }
  const int error = errno;
  free(line);
  RH_TRY(status);
  if (!feof(file))
    return RH_FAIL(RH_UNAVAILABLE, "cannot read the program's calls: %s", strerror(error));
  const char *notes;
  rh_text message = {.arena = arena};
  RH_TRY(rh_text_finish(&r.notes, &notes));
  rh_text_add(&message, "%s%s", r.cause, notes);
  RH_TRY(rh_text_finish(&message, &journal->message));
  return compose(&r);
}
