#include "import/console/error_kind.h"

// The first row that matches counts, so a cause stands before the general words that wrap it.
static const struct {
  rh_error_kind kind;
  const char *phrases[16];
} rows[] = {
    {RH_ERROR_DUPLICATE_GPU, {"Duplicate GPU detected", "Ranks are using the same GPU"}},
    {RH_ERROR_GPU,
     {"uncorrectable ECC", "uncorrectable NVLink", "GPU is lost", "fallen off the bus",
      "busy or unavailable"}},
    {RH_ERROR_KERNEL,
     {"illegal memory access", "device-side assert", "illegal instruction", "misaligned address",
      "unspecified launch failure"}},
    {RH_ERROR_OUT_OF_MEMORY,
     {"out of memory", "Out of memory", "MemoryError", "Failed to CUDA malloc",
      "Failed to CUDA calloc", "Failed to CUDA host alloc", "CUBLAS_STATUS_ALLOC_FAILED",
      "std::bad_alloc"}},
    {RH_ERROR_NETWORK,
     {"Got completion from peer", "Got completion with error", "Got CQE with error",
      "async fatal event", "encountered a fatal error", "Request completed with error",
      "ibv_modify_qp failed", "No route to host", "Network is unreachable", "Connection timed out",
      "no socket interface found"}},
    {RH_ERROR_SECONDARY,
     {"Connection closed by", "Connection reset", "Connection refused", "connection abort",
      "Broken pipe", "remote process exited", "communicator was aborted", "Connection was likely",
      "failed to recv, got 0 bytes", "Socket closed", "peer GPU memory over nvlink"}},
    {RH_ERROR_SYSTEM,
     {"shared memory segment", "out of shared memory", "failed to extend /dev/shm",
      "Too many open files", "driver version is insufficient", "ibv_create_qp failed",
      "ibv_create_cq failed"}},
    {RH_ERROR_USAGE,
     {"Message truncated", "collective mismatch error", "message truncated", "invalid root",
      "Invalid rank requested", "mismatch in rank count", "has already checked in",
      "no algorithm/protocol available", "invalid usage"}},
    {RH_ERROR_SIGNAL, {") exited unexpectedly", "thread exited unexpectedly", "signal: Killed"}},
};

rh_error_kind rh_error_kind_of(rh_text_span message) {
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    for (const char *const *phrase = rows[i].phrases; *phrase; phrase++)
      if (rh_span_after(message, *phrase))
        return rows[i].kind;
  return RH_ERROR_OTHER;
}
