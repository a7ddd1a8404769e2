// Sorts a file's records into pieces, one for each process that shares a host's name and an id.
#include "import/nccl_log/internal.h"

static rh_key key_of_address(const rh_log_writer *writer, uint64_t address, uint32_t device) {
  return rh_key_with(rh_key_of(writer, address), device);
}

static rh_status add_piece(rh_log_sorter *s, rh_log_writer *writer, rh_log_piece **added) {
  RH_TRY(RH_NEW(s->arena, *added, 1));
  **added = (rh_log_piece){writer, s->file, .first_line = s->line, .last_line = s->line,
                           .follows_gap = s->file->last_gap != 0};
  RH_TRY(RH_PUSH(s->arena, s->file->pieces, *added));
  return RH_PUSH(s->arena, writer->pieces, *added);
}

static rh_log_piece *latest_piece(const rh_log_sorter *s, const rh_log_writer *writer) {
  rh_log_piece *last = writer->pieces.count ? writer->pieces.items[writer->pieces.count - 1] : NULL;
  return last && last->file == s->file ? last : NULL;
}

// Returns the piece that made the communicator at that address, or NULL.
static rh_log_piece *find_owner(const rh_log_sorter *s, const rh_log_writer *writer,
                                uint64_t address, uint32_t device) {
  rh_log_piece *owner = rh_map_get(&s->owners, key_of_address(writer, address, device));
  return owner ? owner : rh_map_get(&s->owners, key_of_address(writer, address, RH_NONE));
}

rh_status rh_log_sorter_start_process(rh_log_sorter *s, rh_log_writer *writer) {
  rh_log_piece *piece = latest_piece(s, writer);
  if (!piece || piece->records.count)
    RH_TRY(add_piece(s, writer, &piece));
  piece->has_start = true;
  return RH_OK;
}

// A process cannot make a communicator where its first still is, so this is a restart or a copy.
static bool starts_again(const rh_log_piece *piece, const rh_log_record *init) {
  const rh_log_record *first = piece->records.items;
  if (!piece->records.count || !rh_log_record_is_root(first) || piece->has_ended ||
      first->communicator != init->communicator)
    return false;
  return init->line->event == RH_LOG_INIT_START || first->line->event == RH_LOG_INIT_COMPLETE;
}

// One process cannot be two ranks of a communicator on one GPU, or at one address.
static rh_status find_twin(rh_log_sorter *s, const rh_log_writer *writer, const rh_log_line *init,
                           const rh_log_line **twin) {
  const rh_key communicator = rh_key_with(rh_key_of(writer, init->id), init->size);
  const uint64_t places[] = {~init->bus, init->communicator};
  *twin = NULL;
  for (size_t i = 0; init->id && i < RH_LENGTH(places); i++) {
    const rh_key key = rh_key_with(communicator, places[i]);
    const rh_log_line *earlier = rh_map_get(&s->inits, key);
    if (earlier && earlier->position != init->position)
      *twin = earlier;
    RH_TRY(rh_map_put(&s->inits, s->arena, key, (void *)(uintptr_t)init));
  }
  return RH_OK;
}

static rh_status place_root(rh_log_sorter *s, rh_log_writer *writer, const rh_log_record *record,
                            rh_log_piece **piece) {
  const rh_log_line *init = record->line, *twin;
  rh_log_piece *owner = find_owner(s, writer, init->communicator, init->device);
  const rh_log_record *last = owner ? &owner->records.items[owner->records.count - 1] : NULL;
  if (last && rh_log_record_is_init(last) && rh_log_inits_agree(last->line, init) &&
      (last->line->event == init->event ? owner == *piece || owner->has_twin
                                        : init->event == RH_LOG_INIT_COMPLETE)) {
    *piece = owner;
    return RH_OK;
  }
  RH_TRY(find_twin(s, writer, init, &twin));
  rh_log_piece *other = twin ? find_owner(s, writer, twin->communicator, twin->device) : NULL;
  // Some releases give all splits one id, so only a process's first communicator tells.
  if (other && other->records.items[0].communicator == twin->communicator) {
    if ((*piece)->records.count)
      RH_TRY(add_piece(s, writer, piece));
    other->has_twin = (*piece)->has_twin = true;
    (*piece)->is_confused =
        twin->communicator == init->communicator && twin->device == init->device;
    return RH_OK;
  }
  // Nothing in the line of a later communicator says which container made it.
  (*piece)->is_confused |= (*piece)->has_twin;
  return starts_again(*piece, record) ? add_piece(s, writer, piece) : RH_OK;
}

static rh_status claim_address(rh_log_sorter *s, rh_log_piece *piece, const rh_log_line *init) {
  const rh_key anyone = rh_key_of(NULL, init->communicator);
  const rh_log_piece *earlier = rh_map_get(&s->owners, anyone);
  // An address that two processes use identifies neither. The sorter's own address marks that.
  RH_TRY(rh_map_put(&s->owners, s->arena, anyone, earlier && earlier != piece ? (void *)s : piece));
  RH_TRY(rh_map_put(&s->owners, s->arena,
                    key_of_address(piece->writer, init->communicator, init->device), piece));
  return rh_map_put(&s->owners, s->arena,
                    key_of_address(piece->writer, init->communicator, RH_NONE), piece);
}

// Output that goes to one file by two ways has each line twice, from the first on.
static bool is_double(rh_log_piece *piece, const rh_log_record *record) {
  const size_t count = piece->records.count;
  const bool repeats = count && rh_log_records_are_equal(&piece->records.items[count - 1], record);
  if (count == 1 && repeats && record->line && !piece->is_doubled)
    piece->is_doubled = piece->awaits_double = true;
  const bool is_second = repeats && piece->awaits_double;
  piece->awaits_double = piece->is_doubled && !is_second;
  return is_second;
}

static rh_status find_piece(rh_log_sorter *s, rh_log_writer *writer, const rh_log_record *record,
                            rh_log_piece **piece) {
  if (!writer) {
    void *owner = rh_map_get(&s->owners, rh_key_of(NULL, record->communicator));
    *piece = owner == s || record->is_torn ? NULL : owner;
    return RH_OK;
  }
  if (!(*piece = latest_piece(s, writer)))
    RH_TRY(add_piece(s, writer, piece));
  if (rh_log_record_is_root(record))
    return place_root(s, writer, record, piece);
  const uint64_t address =
      rh_log_record_is_init(record) ? record->line->parent : record->communicator;
  rh_log_piece *owner = (*piece)->has_twin ? find_owner(s, writer, address, record->device) : NULL;
  (*piece)->is_confused |= (*piece)->has_twin && !owner;
  *piece = owner ? owner : *piece;
  return RH_OK;
}

rh_status rh_log_sorter_add(rh_log_sorter *s, rh_log_writer *writer, rh_log_record record,
                            rh_log_piece **found) {
  RH_TRY(find_piece(s, writer, &record, found));
  rh_log_piece *piece = *found;
  if (!piece || is_double(piece, &record))
    return RH_OK;
  record.follows_gap = s->file->last_gap > piece->last_line;
  record.follows_other = s->last && s->last != piece;
  s->last = record.line ? s->last : piece;
  piece->last_line = s->line;
  RH_TRY(RH_PUSH(s->arena, piece->records, record));
  piece->has_ended |= record.line && record.line->event >= RH_LOG_DESTROY &&
                      record.communicator == piece->records.items[0].communicator;
  if (rh_log_record_is_init(&record))
    return claim_address(s, piece, record.line);
  // A log with no init lines has only its calls to say whose an address is.
  if (piece->records.count > 1 || record.line || record.is_torn)
    return RH_OK;
  return claim_address(
      s, piece, &(rh_log_line){.communicator = record.communicator, .device = record.device});
}
