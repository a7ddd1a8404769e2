// How calls fail. The library never prints, exits or keeps an error in a global.
#ifndef REHEARSE_STATUS_H
#define REHEARSE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RH_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// Makes the compiler warn where a function's result of this type is ignored.
#if defined(__clang__)
#define RH_MUST_USE __attribute__((warn_unused_result))
#elif __GNUC__ >= 11
#define RH_MUST_USE [[__nodiscard__]]
#else
#define RH_MUST_USE
#endif

// C++ needs to be told of C's linkage, and has no compound literals.
#ifdef __cplusplus
#define RH_BEGIN_DECLARATIONS extern "C" {
#define RH_END_DECLARATIONS }
#define RH_STATUS(code, detail) (rh_status{(code), (detail)})
#else
#define RH_BEGIN_DECLARATIONS
#define RH_END_DECLARATIONS
#define RH_STATUS(code, detail) ((rh_status){(code), (detail)})
#endif

RH_BEGIN_DECLARATIONS

// The codes mean what absl's do, which XLA uses.
typedef enum rh_code {
  RH_CODE_OK,
  RH_INVALID_ARGUMENT,
  RH_NOT_FOUND,
  RH_FAILED_PRECONDITION,
  RH_OUT_OF_RANGE,
  RH_RESOURCE_EXHAUSTED,
  RH_UNIMPLEMENTED,
  RH_UNAVAILABLE,
  RH_INTERNAL,
} rh_code;

// The causes that a caller can act on without reading the message.
typedef enum rh_reason {
  RH_REASON_NONE,
  RH_REASON_OUT_OF_MEMORY, // the system had none; no limit was reached
  RH_REASON_STEP_LIMIT,    // this and the next two name the fields of rh_limits
  RH_REASON_MEMORY_LIMIT,
  RH_REASON_TIME_LIMIT,
  RH_REASON_VALUES_TOO_LARGE, // the memory limit, on a backend that holds the buffers' values
  RH_REASON_SEARCH_BUDGET,
  RH_REASON_MACHINE_FILE, // a machine file was read as a scenario
  RH_REASON_REQUIREMENT,  // an entry of the scenario's `require` is false
  RH_REASON_COUNT,
} rh_reason;

// Lines and columns count from 1, and 0 stands for an unknown one.
typedef struct rh_file_position {
  const char *path;
  uint64_t line;
  uint64_t column;
} rh_file_position;

typedef struct rh_status_detail rh_status_detail;

// A failed status owns its message: return it, or end it with rh_status_free.
__extension__ typedef struct RH_MUST_USE rh_status {
  rh_code code;
  rh_status_detail *detail;
} rh_status;

#define RH_OK RH_STATUS(RH_CODE_OK, NULL)

// A failure with a printf message.
#define RH_FAIL(code, ...) RH_STATUS((code), rh_status_detail_format(NULL, __VA_ARGS__))

// The same with an rh_reason.
#define RH_FAIL_BECAUSE(code, reason, ...) \
  RH_STATUS((code), rh_status_detail_because((reason), rh_status_detail_format(NULL, __VA_ARGS__)))

// Bad input at a position in a file.
#define RH_FAIL_IN_FILE(path, line, column, ...)                                               \
  RH_STATUS(RH_INVALID_ARGUMENT,                                                               \
            rh_status_detail_locate(RH_FAIL(RH_INVALID_ARGUMENT, __VA_ARGS__), (path), (line), \
                                    (column)))

// Bad input, caused by the character that `culprit` points at in text that the caller passed.
#define RH_FAIL_AT(culprit, ...) \
  RH_STATUS(RH_INVALID_ARGUMENT, rh_status_detail_format((culprit), __VA_ARGS__))

// Puts printf text in front of the message of `status`, a variable that holds a failure.
#define RH_PREFIX(status, ...) \
  RH_STATUS((status).code, rh_status_detail_prefix((status), __VA_ARGS__))

// Likewise puts "path:line:column: " in front, and keeps the position for rh_status_position.
#define RH_LOCATE(status, path, line, column) \
  RH_STATUS((status).code, rh_status_detail_locate((status), (path), (line), (column)))

// Returns from the enclosing function if `call` fails.
#define RH_TRY(call)                   \
  do {                                 \
    const rh_status rh_tried = (call); \
    if (rh_failed(rh_tried))           \
      return rh_tried;                 \
  } while (0)

static inline bool rh_failed(rh_status status) {
  return __builtin_expect(status.code != RH_CODE_OK, 0);
}

// The cause, in a sentence. Valid until the status is freed.
const char *rh_status_message(rh_status status);

rh_reason rh_status_reason(rh_status status);

// The position that the message starts with. Its path is NULL if there is none.
rh_file_position rh_status_position(rh_status status);

// Where in the caller's own text the fault lies, or NULL.
const char *rh_status_culprit(rh_status status);

// Accepts RH_OK too.
void rh_status_free(rh_status status);

// For the macros above.
rh_status_detail *rh_status_detail_format(const char *culprit, const char *format, ...)
    RH_PRINTF(2, 3) __attribute__((cold));
rh_status_detail *rh_status_detail_prefix(rh_status status, const char *format, ...)
    RH_PRINTF(2, 3);
rh_status_detail *rh_status_detail_because(rh_reason reason, rh_status_detail *detail);
rh_status_detail *rh_status_detail_locate(rh_status status, const char *path, uint64_t line,
                                          uint64_t column);

RH_END_DECLARATIONS

#endif
