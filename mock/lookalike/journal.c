#include "mock/lookalike/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

rh_status rh_journal_open(rh_lookalike *state) {
  const char *path = getenv("REHEARSE_JOURNAL");
  if (!path)
    return RH_OK;
  state->journal = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (state->journal < 0)
    return RH_FAIL(RH_UNAVAILABLE, "%s: %s", path, strerror(errno));
  if (flock(state->journal, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return RH_FAIL(RH_FAILED_PRECONDITION, RH_SECOND_PROCESS);
  rh_journal_write(state, "start");
  return RH_OK;
}

// Unbuffered, so that a crash loses nothing. A journal with gaps would get a false diagnosis.
void rh_journal_write(const rh_lookalike *state, const char *format, ...) {
  if (state->journal < 0)
    return;
  char *line;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&line, format, arguments);
  va_end(arguments);
  if (length >= 0)
    line[length] = '\n';
  if (length < 0 || write(state->journal, line, (size_t)length + 1) <= length) {
    perror("rehearse look-alike: cannot write the journal");
    abort();
  }
  free(line);
}

// Devices that allocate in the same order get the same names. A scenario's buffer has one type, so
// an allocation is a buffer for each type that it is used as.
rh_short_string rh_journal_slice(rh_lookalike *state, const void *address, uint64_t count,
                                 rh_type type) {
  const rh_allocation *allocation = rh_find_allocation(state, address);
  const uint64_t first =
      allocation ? (uint64_t)((const char *)address - allocation->start) / rh_type_size(type) : 0;
  const rh_short_string name = allocation ? rh_format("%s%u_%s", allocation->gpu ? "m" : "host",
                                                      allocation->number, rh_type_name(type))
                                          : rh_format("host_%s", rh_type_name(type));
  uint64_t *declared;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->journaled_buffers, &state->arena,
                                    rh_key_of_text(name.text), declared));
  if (first + count >= *declared) {
    rh_journal_write(state, "buffer\t%s\t%s\t%" PRIu64, name.text, rh_type_name(type),
                     first + count);
    *declared = first + count + 1;
  }
  return rh_format("%s[%" PRIu64 ":%" PRIu64 "]", name.text, first, first + count);
}

rh_short_string rh_stream_name(cudaStream_t stream) {
  return stream->number ? rh_format("s%u", stream->number) : rh_format("main");
}

void rh_journal_wait(const rh_lookalike *state, cudaStream_t stream, cudaStream_t other) {
  rh_journal_write(state, "thunk\t%d\twait\tstream\t%s\tfor\t%s", stream->gpu->ordinal,
                   rh_stream_name(stream).text, rh_stream_name(other).text);
}

void rh_journal_no_wait(const rh_lookalike *state, const char *assumption) {
  rh_journal_write(state, "assume\t%s\tfalse", assumption);
}

void rh_journal_connected(rh_lookalike *state) {
  if (state->is_scenario_connected)
    return;
  state->is_scenario_connected = true;
  rh_journal_no_wait(state, "runtime_connect");
  rh_journal_no_wait(state, "first_use_blocks_host");
}
