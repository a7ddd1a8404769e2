#include "mock/lookalike/process.h"

#include <errno.h>
#include <unistd.h>

enum {
  PIECE = 512 // of a text, and the most that is kept of a variable
};

typedef struct rh_loan {
  void *address;
  size_t bytes;
  const char *original;
  const char *copy;
  struct rh_loan *next;
} loan;

_Thread_local rh_caller *rh_this_caller;

// A process that has died gives 0 bytes, and a bad address an error.
static void check_moved(rh_lookalike *state, ssize_t moved, const void *address) {
  if (moved < 0)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "CUDA or NCCL is given the address %p, which is not in the program's memory",
                     address);
}

static ssize_t read_some(rh_lookalike *state, const rh_client_process *process, void *to,
                         const void *from, size_t bytes) {
  const ssize_t moved =
      process->is_gone ? 0 : pread(process->memory, to, bytes, (off_t)(uintptr_t)from);
  check_moved(state, moved, from);
  return moved;
}

void rh_process_read(rh_lookalike *state, const rh_client_process *process, void *to,
                     const void *from, size_t bytes) {
  for (size_t done = 0, moved = 1; done < bytes && moved; done += moved)
    moved = (size_t)read_some(state, process, (char *)to + done, (const char *)from + done,
                              bytes - done);
}

void rh_process_write(rh_lookalike *state, const rh_client_process *process, void *to,
                      const void *from, size_t bytes) {
  ssize_t moved = !process->is_gone;
  for (size_t done = 0; done < bytes && moved; done += (size_t)moved) {
    moved = pwrite(process->memory, (const char *)from + done, bytes - done,
                   (off_t)((uintptr_t)to + done));
    check_moved(state, moved, (char *)to + done);
  }
}

void *rh_borrow(rh_lookalike *state, const void *address, size_t bytes) {
  rh_caller *caller = rh_this_caller;
  loan *made;
  char *original;
  char *copy;
  if (!address)
    return NULL;
  RH_CHECK_OR_EXIT(state, RH_NEW(&caller->scratch, made, 1));
  RH_CHECK_OR_EXIT(state, RH_NEW(&caller->scratch, original, bytes + 1));
  RH_CHECK_OR_EXIT(state, RH_NEW(&caller->scratch, copy, bytes + 1));
  rh_process_read(state, caller->process, original, address, bytes);
  *made = (loan){NULL, bytes, original, copy, caller->loans};
  memcpy(&made->address, &address, sizeof address); // what is const will not change
  caller->loans = made;
  return memcpy(copy, original, bytes);
}

void rh_return_loans(rh_lookalike *state) {
  rh_caller *caller = rh_this_caller;
  for (const loan *at = caller->loans; at; at = at->next)
    if (memcmp(at->copy, at->original, at->bytes) != 0)
      rh_process_write(state, caller->process, at->address, at->copy, at->bytes);
  caller->loans = NULL;
  rh_arena_free(&caller->scratch);
}

const char *rh_read_text(rh_lookalike *state, const char *address) {
  rh_string_builder text = {.arena = &rh_this_caller->scratch};
  const char *finished = NULL;
  for (bool is_whole = !address; !is_whole;) {
    char piece[PIECE + 1] = "";
    const ssize_t moved = read_some(state, rh_this_process(), piece, address + text.length, PIECE);
    rh_append(&text, "%s", piece);
    RH_CHECK_OR_EXIT(state, rh_string_finish(&text, &finished));
    is_whole = !moved || strlen(piece) < (size_t)moved;
  }
  return finished;
}

static bool matters(const char *variable) {
  static const char *const prefixes[] = {"NCCL_", "REHEARSE_", "CUDA_", "OMPI_COMM_WORLD_", "PMI_"};
  for (size_t i = 0; i < RH_LENGTH(prefixes); i++)
    if (rh_starts_with(variable, prefixes[i]))
      return true;
  return false;
}

// Another thread may be changing the environment, so a bad address only ends the reading.
void rh_read_variables(rh_lookalike *state, rh_client_process *process, char **environment) {
  rh_arena *arena = &process->environment_arena;
  rh_arena_free(arena);
  memset(&process->environment, 0, sizeof process->environment);
  for (uintptr_t at = (uintptr_t)environment, entry;; at += sizeof entry) {
    char variable[PIECE] = "";
    const char *kept;
    if (pread(process->memory, &entry, sizeof entry, (off_t)at) != sizeof entry || !entry ||
        pread(process->memory, variable, sizeof variable - 1, (off_t)entry) <= 0)
      return;
    if (!matters(variable))
      continue;
    RH_CHECK_OR_EXIT(state, rh_arena_copy_string(arena, variable, &kept));
    RH_CHECK_OR_EXIT(state, RH_PUSH(arena, process->environment, kept));
  }
}

const char *rh_variable_of(const rh_client_process *process, const char *name) {
  for (size_t i = 0; i < process->environment.count; i++) {
    const char *variable = process->environment.items[i];
    if (rh_starts_with(variable, name) && variable[strlen(name)] == '=')
      return variable + strlen(name) + 1;
  }
  return NULL;
}

void rh_resume_call(rh_lookalike *state) {
  if (state->is_over || rh_this_process()->is_gone)
    rh_lookalike_stop_thread(state);
  state->origin = rh_this_caller->origin;
}

bool rh_give_order(rh_lookalike *state, rh_order order, int descriptor) {
  const int socket = rh_this_caller->socket;
  uint8_t has_obeyed = false;
  pthread_mutex_unlock(&state->lock);
  const bool has_answered = rh_send_packet(socket, &order, sizeof order, descriptor) &&
                            rh_receive_packet(socket, &has_obeyed, sizeof has_obeyed, NULL);
  pthread_mutex_lock(&state->lock);
  rh_resume_call(state);
  return has_answered && has_obeyed;
}

rh_gpu *rh_gpu_of(rh_lookalike *state, int index) {
  rh_client_process *process = rh_this_process();
  assert(index >= 0 && (size_t)index < process->visible.count);
  if (process->gpus[index])
    return process->gpus[index];
  rh_gpu *gpu;
  const int ordinal = process->visible.items[index];
  rh_gpu_in_common *device = &state->devices[ordinal];
  rh_virtual_host *host = device->spare_host;
  device->spare_host = NULL;
  if (!host)
    RH_CHECK_OR_EXIT(state,
                     rh_client_add_host(&state->client, (rh_device_id){ordinal}, NULL, &host));
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, gpu, 1));
  *gpu = (rh_gpu){ordinal, index, device, process, .host = &host->base};
  rh_stream_open(state, gpu, true);
  return process->gpus[index] = gpu;
}

bool rh_process_is_idle(const rh_client_process *process) {
  for (size_t i = 0; process->gpus && i < process->visible.count; i++) {
    const rh_gpu *gpu = process->gpus[i];
    if (gpu && (((const rh_virtual_host *)gpu->host)->pending || gpu->connecting_calls))
      return false;
  }
  return true;
}
