// The thunks of the scenario as they are added to its tree, and the lifetime of each array that
// they use. Which buffer holds an array is decided only at the end.
#ifndef RH_IMPORT_HLO_LOWER_THUNK_LIST_H
#define RH_IMPORT_HLO_LOWER_THUNK_LIST_H

#include "rehearse/thunk.h"
#include "scenario/builder.h"

// What a buffer must offer at any scale and device count.
typedef struct rh_buffer_requirement {
  rh_type type;
  bool is_typed;        // a collective uses it, so no other type will do
  bool has_all_devices; // it needs an element for each device, however many there are
  uint32_t least;       // elements
  uint64_t bytes;
  uint64_t shared; // elements, of which it takes one device's share
} rh_buffer_requirement;

void rh_buffer_requirement_widen(rh_buffer_requirement *needs, const rh_buffer_requirement *other);

typedef struct rh_hlo_array {
  rh_buffer_requirement needs;
  bool is_constant; // nothing writes it, and kernels do not list it
  bool is_used;     // a thunk names it, so it needs a buffer
  bool is_async_output;
  uint32_t holds; // how many asynchronous ops keep it alive
  uint64_t birth;
  uint64_t last_use;
  uint64_t listed_in; // the last list of a kernel that named it
  struct rh_hlo_buffer *buffer;
  struct rh_hlo_array *merged; // the array whose memory it took over
} rh_hlo_array;

typedef RH_VECTOR(rh_hlo_array *) rh_hlo_arrays;

// The array that owns the memory of this one, which may be NULL.
rh_hlo_array *rh_hlo_array_resolve(rh_hlo_array *array);

// A loop or an asynchronous op. The arrays that it uses from outside live until it is released.
typedef struct rh_live_scope {
  struct rh_live_scope *outer;
  bool is_async;
  uint64_t start;
  rh_hlo_arrays held;
} rh_live_scope;

// An argument of a thunk that is a slice of an array. Buffer assignment gives the part its text.
typedef struct rh_array_use {
  rh_part *part;
  rh_hlo_array *array;
  const char *range; // such as "[:1]", or NULL for the whole buffer
} rh_array_use;

typedef struct rh_thunk_list {
  rh_tree tree;
  rh_part *block; // where the next thunk goes
  uint64_t size;  // about how many bytes the thunks take when written
  RH_VECTOR(rh_array_use) uses;
  rh_hlo_arrays arrays;
  rh_live_scope *scope;
  uint64_t now; // counts instructions
} rh_thunk_list;

// These add to the tree as scenario/builder.h does, and count the size. They copy no text, since
// a large module has millions.

// Gives the thunk's arguments. `name` may be NULL.
rh_part *rh_thunk_list_add(rh_thunk_list *list, rh_thunk_kind kind, const char *name);
rh_part *rh_thunk_list_put(rh_thunk_list *list, rh_part *parent, const char *key, const char *text);

// Makes a new list under `parent` the open block. It gives the previous one, for the caller to
// restore.
rh_part *rh_thunk_list_open(rh_thunk_list *list, rh_part *parent, const char *key);

// Adds an argument that names the array's buffer, and keeps the array alive until now.
rh_status rh_thunk_list_put_array(rh_thunk_list *list, rh_part *parent, const char *key,
                                  rh_hlo_array *array, const char *range);

rh_status rh_thunk_list_new_array(rh_thunk_list *list, rh_buffer_requirement needs,
                                  rh_hlo_array **array);
rh_status rh_thunk_list_keep_alive(rh_thunk_list *list, rh_hlo_array *array);

// Whether a thunk added now is part of an asynchronous op.
bool rh_thunk_list_is_async(const rh_thunk_list *list);

// Whether a thunk added now could write the array without racing with an asynchronous op.
bool rh_thunk_list_may_overwrite(const rh_thunk_list *list, rh_hlo_array *array);

rh_status rh_live_scope_hold(rh_thunk_list *list, rh_live_scope *scope, rh_hlo_array *array);
void rh_live_scope_release(const rh_thunk_list *list, rh_live_scope *scope);

typedef struct rh_buffer_assignment {
  double bytes;      // of all buffers
  double live_bytes; // the most that is alive at once
} rh_buffer_assignment;

// Gives each array a buffer, declares those in the map `buffers`, and names them in every use.
rh_status rh_assign_buffers(rh_thunk_list *list, rh_part *buffers,
                            rh_buffer_assignment *assignment);

#endif
