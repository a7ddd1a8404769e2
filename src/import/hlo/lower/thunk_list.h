// The thunks' text, with holes for what is settled only at the end: above all, which buffer holds
// each array. Writing it also records how long each array is alive.
#ifndef RH_IMPORT_HLO_LOWER_THUNK_LIST_H
#define RH_IMPORT_HLO_LOWER_THUNK_LIST_H

#include "base/text.h"
#include "rehearse/types.h"

// What a buffer must offer at any scale and device count.
typedef struct rh_buffer_requirement {
  rh_type type;
  bool is_typed;        // a collective uses it, so no other type will do
  bool has_all_devices; // it needs an element for each device, however many there are
  uint32_t least;       // elements
  uint64_t bytes;
  uint64_t shared; // elements, of which it takes one device's share
} rh_buffer_requirement;

void rh_buffer_requirement_widen(rh_buffer_requirement *room, const rh_buffer_requirement *other);

typedef struct rh_hlo_array {
  rh_buffer_requirement room;
  bool is_constant; // nothing writes it, and kernels do not list it
  bool is_mentioned;
  bool is_made_in_flight;
  uint64_t birth;
  uint64_t last_use;
  uint64_t listed_in;          // the last list of a kernel that named it
  uint32_t holds;              // by work in flight
  uint32_t buffer;             // from rh_script_place
  struct rh_hlo_array *merged; // the array whose memory it took over
} rh_hlo_array;

typedef RH_VECTOR(rh_hlo_array *) rh_arrays;

// A loop, or asynchronous work. What it uses from outside lives until it is released.
typedef struct rh_scope {
  struct rh_scope *outer;
  bool is_in_flight;
  uint64_t start;
  rh_arrays held;
} rh_scope;

typedef struct rh_hole {
  size_t offset;
  rh_hlo_array *array;     // it stands for this one's buffer,
  const char *const *text; // or for this
} rh_hole;

typedef struct rh_script {
  rh_string_builder text;
  RH_VECTOR(rh_hole) holes;
  rh_arrays arrays;
  rh_scope *scope;
  uint64_t now; // counts instructions
  int indent;
} rh_script;

// Starts a line, to which rh_append can go on adding.
void rh_script_line(rh_script *script, const char *text);

// A list of thunks under the line just written, indented by `by` more. Opening gives a mark.
size_t rh_script_open(rh_script *script, int by);
void rh_script_close(rh_script *script, int by, size_t mark);

rh_status rh_script_add_later(rh_script *script, const char *const *text);

rh_status rh_script_new_array(rh_script *script, rh_buffer_requirement room, rh_hlo_array **array);
rh_hlo_array *rh_array_resolve(rh_hlo_array *array);

// Keeps the array alive until now. Mentioning it also writes its buffer's name.
rh_status rh_script_touch(rh_script *script, rh_hlo_array *array);
rh_status rh_script_mention(rh_script *script, rh_hlo_array *array);

bool rh_script_is_in_flight(const rh_script *script);

// Whether a thunk written now could write the array without racing with work in flight.
bool rh_script_may_overwrite(const rh_script *script, rh_hlo_array *array);

rh_status rh_scope_hold(rh_script *script, rh_scope *scope, rh_hlo_array *array);
void rh_scope_release(const rh_script *script, rh_scope *scope);

typedef struct rh_buffer_assignment {
  double bytes;      // of all buffers
  double live_bytes; // the most that is alive at once
} rh_buffer_assignment;

// Gives each array a buffer, and writes the entries of `buffers`.
rh_status rh_script_place(rh_script *script, rh_string_builder *buffers,
                          rh_buffer_assignment *placement);

// After that, adds the text with its holes filled.
rh_status rh_script_render(const rh_script *script, rh_string_builder *text);

#endif
