#include "import/console/internal.h"

static const rh_console_reader *const readers[] = {
    &rh_watchdog_reader,     &rh_fingerprint_reader, &rh_exception_reader, &rh_launcher_reader,
    &rh_nccl_warning_reader, &rh_ras_text_reader,    &rh_ras_json_reader,  &rh_rendezvous_reader};

rh_fact rh_console_fact(const rh_console *console, rh_fact_kind kind) {
  const rh_console_record *record = &console->record;
  rh_fact fact = RH_FACT(kind, record->rank);
  fact.source = console->reader->source;
  fact.host = *record->host.text ? record->host.text : NULL;
  fact.process = record->process;
  fact.time = record->time;
  fact.path = console->source->path;
  fact.line = record->line;
  return fact;
}

static bool has_mark(const char *text, const rh_console_reader *reader) {
  for (size_t i = 0; i < RH_LENGTH(reader->marks) && reader->marks[i]; i++)
    if (strstr(text, reader->marks[i]))
      return true;
  return false;
}

// Python and its libraries print these as a process ends.
static bool is_trailer(rh_text_span body) {
  static const char *const phrases[] = {"For simplicity, JAX", "resource_tracker",
                                        "wandb: ", "destroy_process_group() was not called", NULL};
  return body.start + strspn(body.start, " \t`-=") >= body.end || rh_span_has_any(body, phrases);
}

static rh_status read_line(rh_console *c, rh_text_span line, void *const *states) {
  c->record.time = 0;
  while (line.start < line.end) {
    rh_console_record_take(&line, &c->record);
    c->has_ranks |= c->record.rank != RH_NONE;
    if (!is_trailer(c->record.body))
      c->last_line = c->record.line;
    for (size_t i = 0; i < RH_LENGTH(readers); i++)
      if (states[i] && (c->reader = readers[i])->read)
        RH_TRY(c->reader->read(c, states[i]));
  }
  return RH_OK;
}

static rh_status read_text(rh_console *c) {
  void *states[RH_LENGTH(readers)] = {0};
  bool has_lines = false;
  for (size_t i = 0; i < RH_LENGTH(readers); i++) {
    if (!has_mark(c->source->text, readers[i]))
      continue;
    RH_TRY(rh_allocated(states[i] = rh_arena_allocate(&c->scratch, 1, readers[i]->state_size + 1)));
    has_lines |= readers[i]->read != NULL;
  }
  c->record.line = 1;
  for (const char *line = c->source->text; has_lines && *line;) {
    const char *end = line + strcspn(line, "\r\n");
    RH_TRY(read_line(c, (rh_text_span){line, end}, states));
    c->record.line += *end == '\n';
    line = end + (*end != '\0');
  }
  c->record = (rh_console_record){.rank = RH_NONE};
  for (size_t i = 0; i < RH_LENGTH(readers); i++)
    if (states[i] && (c->reader = readers[i])->finish)
      RH_TRY(c->reader->finish(c, states[i]));
  return RH_OK;
}

rh_status rh_console_read(rh_trace *trace, const rh_source *source, bool *is_used) {
  rh_console c = {trace, source, {.budget = trace->arena->budget}, trace->facts.count};
  const rh_status status = read_text(&c);
  rh_arena_free(&c.scratch);
  *is_used = trace->facts.count > c.first_fact;
  return status;
}
