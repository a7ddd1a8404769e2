// Finds which pieces are of one process: copies of its log, and the parts of a rotated one.
#include <stdlib.h>

#include "import/nccl_log/internal.h"

typedef struct joiner {
  rh_logs *logs;
  rh_arena *arena;
  rh_map processes; // by first init, by log, and by address
} joiner;

#define EACH_RECORD(record, piece)                           \
  for (const rh_log_record *record = (piece)->records.items; \
       record < (piece)->records.items + (piece)->records.count; record++)

// Whether the piece begins where its process did. `largest` is the size of the largest communicator
// with which any piece of the writer begins.
static rh_status find_if_first(joiner *j, const rh_log_piece *piece, uint32_t largest,
                               bool *is_first) {
  const rh_log_record *first = piece->records.items;
  *is_first = rh_log_record_is_root(first) && (piece->has_start || first->size == largest);
  if (!*is_first || piece->has_start || piece->writer->pieces.count == 1)
    return RH_OK;
  rh_map made = {0};
  EACH_RECORD(record, piece) {
    const rh_key address = {.low = record->communicator};
    if (rh_log_record_is_init(record))
      RH_TRY(rh_map_put(&made, j->arena, address, j));
    else if (!record->line && !record->is_torn)
      *is_first &= rh_map_get(&made, address) != NULL;
  }
  return RH_OK;
}

static bool is_part_of(const rh_log_piece *part, const rh_log_piece *whole) {
  const rh_log_record *at = whole->records.items, *end = at + whole->records.count;
  EACH_RECORD(record, part) {
    if (record->is_torn)
      continue;
    while (at < end && !at->is_torn && !rh_log_records_are_equal(at, record))
      at++;
    if (at++ == end)
      return false;
  }
  return true;
}

// A key that two processes claim identifies neither. The joiner's own address marks that case.
static rh_status claim(joiner *j, rh_key key, rh_log_process *process) {
  const void *earlier = rh_map_get(&j->processes, key);
  return rh_map_put(&j->processes, j->arena, key,
                    earlier && earlier != process ? (void *)j : process);
}

static rh_key key_of_log(const rh_log_piece *piece) {
  return rh_key_with(piece->file->rotation.log, (uintptr_t)piece->writer);
}

static rh_key key_of_address(const rh_log_piece *piece, const rh_log_record *record) {
  return rh_key_with(rh_key_of(piece->writer, record->communicator),
                     record->line ? record->line->device : record->device);
}

static rh_status add_to_process(joiner *j, rh_log_piece *piece, rh_log_process **process) {
  if (!*process) {
    RH_TRY(RH_NEW(j->arena, *process, 1));
    **process = (rh_log_process){piece->writer->host, piece->file->path, piece->writer->id};
    RH_TRY(RH_PUSH(j->arena, j->logs->processes, *process));
  }
  piece->process = *process;
  RH_TRY(RH_PUSH(j->arena, (*process)->pieces, piece));
  if (piece->writer->pieces.count == 1)
    return RH_OK;
  EACH_RECORD(record, piece)
  if (!record->is_torn &&
      (record == piece->records.items || record->communicator != record[-1].communicator))
    RH_TRY(claim(j, key_of_address(piece, record), *process));
  RH_TRY(claim(j, rh_key_of(piece->writer, 0), *process));
  return claim(j, key_of_log(piece), *process);
}

static bool is_sound(const rh_log_file *file) {
  return !file->is_cut && !file->is_deduplicated && !file->has_lost_calls && !file->last_gap;
}

// Of two copies, the fuller comes first, and the other stays only if it has more to say.
static rh_status add_first_piece(joiner *j, rh_log_piece *piece) {
  const rh_log_line *init = piece->records.items[0].line;
  const uint64_t parts[] = {(uintptr_t)piece->writer, init->communicator, init->id, init->size,
                            init->position,           piece->time};
  const rh_key key = rh_key_of_bytes(parts, sizeof parts - (init->id ? sizeof *parts : 0), 0);
  rh_log_process *process = rh_map_get(&j->processes, key);
  RH_TRY(add_to_process(j, piece, &process));
  rh_log_piece **first = process->pieces.items, **last = first + process->pieces.count - 1;
  if (first == last)
    return rh_map_put(&j->processes, j->arena, key, process);
  if (piece->records.count + is_sound(piece->file) >
      (*first)->records.count + is_sound((*first)->file)) {
    *last = *first;
    *first = piece;
    process->path = piece->file->path;
  }
  // A copy that has no more than one that is cut is cut too, though it may not show that.
  process->is_damaged |= (*last)->file->is_cut && (*last)->records.count >= (*first)->records.count;
  process->pieces.count -= is_part_of(*last, *first);
  return RH_OK;
}

static rh_status add_later_piece(joiner *j, rh_log_piece *piece) {
  void *found = rh_map_get(&j->processes, key_of_log(piece));
  bool is_ambiguous = found == j;
  EACH_RECORD(record, piece) {
    if (found && found != j)
      break;
    found = rh_map_get(&j->processes, key_of_address(piece, record));
    is_ambiguous |= found == j;
  }
  // A later part of a log may use only communicators that it made itself.
  if (!found && rh_log_record_is_init(piece->records.items))
    found = rh_map_get(&j->processes, rh_key_of(piece->writer, 0));
  rh_log_process *process = found == j ? NULL : found;
  piece->is_confused |= is_ambiguous && !process;
  return add_to_process(j, piece, &process);
}

static int compare_pieces(const void *a, const void *b) {
  const rh_log_piece *x = *(rh_log_piece *const *)a, *y = *(rh_log_piece *const *)b;
  const int orders[] = {RH_ORDER(x->order, y->order),
                        RH_ORDER(x->file->rotation.order, y->file->rotation.order),
                        strverscmp(x->file->path, y->file->path)};
  for (size_t i = 0; i < RH_LENGTH(orders); i++)
    if (orders[i])
      return orders[i];
  return RH_ORDER(x->first_line, y->first_line);
}

// Orders pieces by their first opCount on a communicator that all use, and then by their names.
static void sort_pieces(rh_log_piece **pieces, size_t count) {
  const rh_log_record *model = NULL;
  size_t users = 0;
  for (size_t i = 0; i < count; i++)
    EACH_RECORD(record, pieces[i]) {
      if (record->line || record->is_torn || (model && model->communicator != record->communicator))
        continue;
      model = record;
      pieces[i]->order = record->op_count;
      users++;
      break;
    }
  for (size_t i = 0; users < count && i < count; i++)
    pieces[i]->order = 0;
  qsort(pieces, count, sizeof *pieces, compare_pieces);
}

static rh_status join_pieces(joiner *j, const rh_log_writer *writer) {
  RH_VECTOR(rh_log_piece *) used = {0};
  uint32_t largest = 0;
  size_t later = 0;
  for (size_t i = 0; i < writer->pieces.count; i++) {
    rh_log_piece *piece = writer->pieces.items[i];
    if (!piece->records.count)
      continue;
    RH_TRY(RH_PUSH(j->arena, used, piece));
    if (rh_log_record_is_root(piece->records.items))
      largest = RH_MAX_OF(largest, piece->records.items[0].size);
  }
  for (size_t i = 0; i < used.count; i++) {
    bool is_first;
    RH_TRY(find_if_first(j, used.items[i], largest, &is_first));
    if (is_first)
      RH_TRY(add_first_piece(j, used.items[i]));
    else
      used.items[later++] = used.items[i];
  }
  if (later)
    sort_pieces(used.items, later);
  for (size_t i = 0; i < later; i++)
    RH_TRY(add_later_piece(j, used.items[i]));
  return RH_OK;
}

rh_status rh_logs_find_processes(rh_logs *logs) {
  joiner j = {logs, logs->trace->arena};
  for (size_t i = 0; i < logs->writers.count; i++)
    RH_TRY(join_pieces(&j, logs->writers.items[i]));
  return RH_OK;
}
