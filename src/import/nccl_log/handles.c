// Follows each process's communicators through its records, and takes each call once.
#include "import/nccl_log/internal.h"

typedef struct follower {
  rh_logs *logs;
  rh_arena *arena;
  rh_log_process *process;
  const rh_log_piece *piece;
  bool may_overlap; // the piece may repeat the end of the one before, or leave a gap after it
  bool has_copy;    // the pieces so far are of several logs, any of which may reach past this one
  bool is_after_gap;
  size_t torn; // one more than the index of the process's last torn call
} follower;

rh_key rh_key_with(rh_key key, uint64_t detail) {
  const uint64_t parts[] = {key.high, key.low, detail};
  return rh_key_of_bytes(parts, sizeof parts, 0);
}

rh_status rh_logs_count(rh_logs *logs, rh_key key, uint64_t *before) {
  uint64_t *count;
  RH_TRY(RH_ENSURE(&logs->counts, logs->trace->arena, key, count));
  *before = (*count)++;
  return RH_OK;
}

// Communicators of one id are told apart by the order of their creation. So are those of releases
// that log no id, whose jobs may follow each other on a GPU.
static rh_status identify(rh_logs *logs, rh_log_handle *handle) {
  const rh_log_line *init = &handle->init;
  rh_log_handle *parent =
      init->parent ? rh_map_get(&logs->by_address, rh_key_of(handle->process, init->parent)) : NULL;
  // Releases that do not number a parent's splits still say when a rank stays out of one.
  if (parent) {
    parent->splits += 1 + handle->process->splits_declined;
    handle->process->splits_declined = 0;
  }
  const uint64_t split = parent && !init->split ? parent->splits : init->split;
  rh_key key = parent ? parent->identity : (rh_key){.low = init->id};
  key = rh_key_with(rh_key_with(rh_key_with(key, split), init->color), init->size);
  const rh_key process = rh_key_of(handle->process, init->bus);
  const rh_key creator =
      parent || init->id ? process : rh_key_with(rh_key_of_text(handle->process->host), init->bus);
  uint64_t ordinal, role;
  RH_TRY(rh_logs_count(logs, rh_key_with(key, rh_key_with(creator, 0).low), &ordinal));
  RH_TRY(rh_logs_count(logs, process, &role));
  handle->identity = rh_key_with(key, ordinal);
  handle->role = (uint32_t)role;
  return RH_OK;
}

static rh_status add_handle(follower *f, const rh_log_line *line, rh_log_handle **added) {
  rh_logs *logs = f->logs;
  rh_log_process *process = f->process;
  rh_log_handle *handle;
  RH_TRY(RH_NEW(f->arena, handle, 1));
  *handle = (rh_log_handle){process,
                            .init = *line,
                            .order = logs->handles.count,
                            .first_call = logs->calls.count,
                            .last_call = SIZE_MAX,
                            .piece = f->piece};
  if (line->event != RH_LOG_CALL) {
    RH_TRY(identify(logs, handle));
    RH_TRY(rh_map_put(&logs->last_initialized, f->arena, rh_key_of(process, line->device), handle));
    process->first_initialized = process->first_initialized ? process->first_initialized : handle;
  }
  RH_TRY(RH_PUSH(f->arena, logs->handles, handle));
  *(process->handles ? &process->last_handle->next : &process->handles) = handle;
  process->last_handle = handle;
  *added = handle;
  return rh_map_put(&logs->by_address, f->arena, rh_key_of(process, line->communicator), handle);
}

static rh_status follow_line(follower *f, rh_log_handle *handle, const rh_log_line *line) {
  if (handle && f->may_overlap && handle->piece != f->piece && handle->is_complete &&
      line->event < RH_LOG_DESTROY && rh_log_inits_agree(&handle->init, line))
    return RH_OK;
  handle = handle && handle->ending ? NULL : handle;
  // No call precedes the end of an init, so these lines are out of order. Ray does that with no
  // sign to a line that it holds back alone.
  f->process->is_damaged |= handle && handle->awaits_complete && handle->counts.calls &&
                            line->event == RH_LOG_INIT_COMPLETE &&
                            rh_log_inits_agree(&handle->init, line);
  f->process->splits_declined += line->event == RH_LOG_NO_COLOR;
  if (line->event == RH_LOG_INIT_START ||
      (line->event == RH_LOG_INIT_COMPLETE && (!handle || handle->is_complete)))
    RH_TRY(add_handle(f, line, &handle));
  if (!handle)
    return RH_OK;
  handle->awaits_complete = line->event == RH_LOG_INIT_START;
  handle->is_complete |= line->event == RH_LOG_INIT_COMPLETE || line->event == RH_LOG_DESTROY;
  if (line->event >= RH_LOG_DESTROY) {
    handle->ending = line->event;
    handle->last_call = f->logs->calls.count;
  }
  return RH_OK;
}

// opCount never goes back, so lines that do are a copy of earlier ones.
static bool is_repeated(const follower *f, rh_log_handle *handle, const rh_log_record *call) {
  rh_op_counts *counts = &handle->counts;
  const bool is_new_piece = handle->piece != f->piece;
  if (!counts->calls || call->op_count > counts->last) {
    counts->copies_due = 0;
    return false;
  }
  if (call->op_count < counts->last) {
    counts->copies_due = counts->run;
    counts->has_gone_back |= !is_new_piece;
    return true;
  }
  if (!counts->copies_due)
    return is_new_piece && f->may_overlap &&
           (handle->ending || (counts->calls > 1 && !counts->repeats));
  counts->has_gone_back &= --counts->copies_due > 0;
  return true;
}

static void count_call(follower *f, rh_log_handle *handle, const rh_log_record *call) {
  rh_op_counts *counts = &handle->counts;
  const size_t index = f->logs->calls.count;
  const uint64_t expected = counts->calls ? counts->last + 1 : 0;
  const bool repeats = counts->calls && call->op_count == counts->last;
  rh_log_call *torn = f->torn > (counts->calls ? counts->last_index : handle->first_call)
                          ? &f->logs->calls.items[f->torn - 1]
                          : NULL;
  if (torn && !torn->skipper && call->op_count == expected + 1) {
    torn->skipper = handle;
    counts->skips_torn = true;
    counts->resumed = call->op_count;
  } else if (call->op_count > expected) {
    counts->resumed = call->op_count;
    counts->jumps = rh_mix(rh_mix(counts->jumps + expected) + call->op_count);
    f->is_after_gap = true;
  }
  counts->repeats += repeats;
  counts->twins += repeats && call->signature == f->logs->calls.items[counts->last_index].signature;
  counts->has_messages |= rh_is_message(call->signature->kind);
  counts->run = repeats ? counts->run + 1 : 1;
  counts->last = call->op_count;
  counts->last_index = index;
  counts->calls++;
}

static rh_status follow_call(follower *f, rh_log_handle *handle, const rh_log_record *record) {
  rh_log_process *process = f->process;
  rh_log_call call = {process, .signature = record->signature, .device = record->device,
                      .follows_other = record->follows_other};
  if (!record->is_torn) {
    if (handle && (handle->init.size != record->size ||
                   (handle->ending && !(f->may_overlap && handle->piece != f->piece))))
      handle = NULL;
    if (handle && is_repeated(f, handle, record))
      return RH_OK;
    if (!handle || handle->ending)
      RH_TRY(add_handle(
          f,
          &(rh_log_line){RH_LOG_CALL, record->communicator, record->size, .device = record->device},
          &handle));
    // No call precedes the end of an init, so that line is lost, and calls may be lost with it.
    f->is_after_gap |= handle->awaits_complete && !handle->counts.calls;
    count_call(f, handle, record);
    handle->piece = f->piece;
    handle->is_complete = true;
    handle->last_stream = record->stream == UINT64_MAX ? handle->last_stream : record->stream;
    call.handle = handle;
    call.op_count = record->op_count;
    call.stream = handle->last_stream;
  }
  RH_TRY(RH_PUSH(f->arena, f->logs->calls, call));
  f->torn = record->is_torn ? f->logs->calls.count : f->torn;
  process->gap_end = f->is_after_gap ? f->logs->calls.count : process->gap_end;
  f->is_after_gap = false;
  return RH_OK;
}

// Whether a log was rotated from one file to the other, with nothing lost between.
static bool continues(const rh_log_file *before, const rh_log_file *file) {
  return before->rotation.log.low == file->rotation.log.low && !before->is_cut &&
         before->rotation.order != RH_DATED_ROTATION &&
         before->rotation.order + 1 == file->rotation.order;
}

static rh_status follow_piece(follower *f, const rh_log_piece *piece) {
  rh_log_process *process = f->process;
  const rh_log_file *file = piece->file;
  const size_t known = f->logs->calls.count;
  const bool is_first = !f->piece;
  f->has_copy |= !is_first && f->piece->file->rotation.log.low != file->rotation.log.low;
  f->may_overlap = !is_first && (f->has_copy || !continues(f->piece->file, file));
  // Rotation can fall on either side of the line that stands for lost ones.
  f->is_after_gap |= is_first ? !piece->records.items[0].line
                              : f->may_overlap || piece->follows_gap ||
                                    f->piece->file->last_gap > f->piece->last_line;
  f->piece = piece;
  f->logs->is_unsure |= piece->is_confused;
  for (size_t i = 0; i < piece->records.count; i++) {
    const rh_log_record *record = &piece->records.items[i];
    rh_log_handle *handle =
        rh_map_get(&f->logs->by_address, rh_key_of(process, record->communicator));
    f->is_after_gap |= record->follows_gap;
    // No later opCount can show how many calls are lost before the end of a communicator.
    process->is_damaged |=
        record->follows_gap && record->line && record->line->event >= RH_LOG_DESTROY;
    RH_TRY(record->line ? follow_line(f, handle, record->line) : follow_call(f, handle, record));
  }
  // A copy that adds no call cannot spoil the rest, but a log's last part may have lost all of its
  // own.
  const bool adds_no_call = !is_first && f->logs->calls.count == known;
  if (!adds_no_call || !f->has_copy)
    process->breaks_off = file->breaks_off && file->pieces.count == 1;
  if (adds_no_call)
    return RH_OK;
  process->is_deduplicated |= file->is_deduplicated;
  process->is_damaged |= file->has_lost_calls;
  process->is_cut = file->is_cut || file->last_gap > piece->last_line;
  return RH_OK;
}

rh_status rh_logs_find_handles(rh_logs *logs) {
  for (size_t i = 0; i < logs->processes.count; i++) {
    follower f = {logs, logs->trace->arena, logs->processes.items[i]};
    f.process->first_call = logs->calls.count;
    for (size_t p = 0; !f.process->is_stale && p < f.process->pieces.count; p++)
      RH_TRY(follow_piece(&f, f.process->pieces.items[p]));
  }
  return RH_OK;
}
