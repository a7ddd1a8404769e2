#include "import/torch_profiler/to_scenario/write_thunks.h"

#include <math.h>

#include "base/units.h"
#include "import/torch_profiler/to_scenario/grid.h"
#include "runtime/thunks/classes.h"

// Kernels of one name share a time only if they are about as long, whatever the tolerance, since
// their difference is in their shapes. Transfers stay close to what was measured.
#define KERNEL_SHARE 0.25
#define KERNEL_NOISE (50.0 * RH_MICROSECOND)
#define TRANSFER_SHARE 0.02

// Each loop at least doubles the ops that a thunk stands for.
enum {
  MOST_AXES = 34
};

// The stream on which the host waits for an event.
#define HOST_STREAM "host"

typedef struct class_writer {
  rh_profile_writer *writer;
  const rh_rank_class *class;
  bool is_stand_in;
  rh_axis axes[MOST_AXES];   // the devices, and then the loops around the place at hand
  size_t strides[MOST_AXES]; // the ops in one iteration of each loop
  size_t axis_count;
  size_t inner_loops; // how many of the loops are not over steps
} class_writer;

// The ops that one place in the list stands for.
typedef struct slot {
  rh_profile_writer *writer;
  rh_arena *arena;
  rh_thunk_grid grid;
  rh_profile_op **ops;
  int64_t *values;
  const rh_profile_rank *rank; // any of them, since all name their streams alike
  const rh_profile_rank *const *ranks;
  rh_part *block;
} slot;

// What a record, a wait or a sync is on.
typedef struct target {
  uint32_t stream; // RH_NONE for the device
  uint32_t event;
} target;

rh_part *rh_profile_put_thunk(rh_profile_writer *writer, rh_part *block, const char *kind) {
  writer->thunk_count++;
  return rh_tree_put_thunk(writer->tree, block, kind);
}

static void put_stream(const slot *s, rh_part *thunk, uint32_t stream) {
  if (strcmp(s->rank->streams[stream], "main") != 0)
    rh_tree_put(s->writer->tree, thunk, "stream", "%s", s->rank->streams[stream]);
}

static rh_status put_condition(const slot *s, rh_part *thunk) {
  const char *condition;
  RH_TRY(rh_grid_condition(s->arena, &s->grid, s->values, &condition));
  if (condition)
    rh_tree_put(s->writer->tree, thunk, "when", "%s", condition);
  return RH_OK;
}

static bool has_values(const slot *s) {
  for (size_t i = 0; i < s->grid.size; i++)
    if (s->values[i] != RH_ABSENT)
      return true;
  return false;
}

static double mean_value(const slot *s) {
  double sum = 0, count = 0;
  for (size_t i = 0; i < s->grid.size; i++) {
    sum += s->values[i] == RH_ABSENT ? 0 : (double)s->values[i];
    count += s->values[i] != RH_ABSENT;
  }
  return sum / count;
}

static rh_status express_times(const slot *s, double each, const char **time) {
  const rh_tolerance tolerance = {fmin(each, s->writer->tolerance), s->writer->tolerance};
  return rh_grid_express(s->arena, &s->grid, true, tolerance, s->values, time);
}

static int64_t span_value(const rh_profile_op *op, rh_profile_span span) {
  if (span == RH_SPAN_HOST)
    return op->spans[span];
  if (op->kind == RH_PROFILE_SYNC)
    return RH_ABSENT;
  const bool is_there = span == RH_SPAN_BUSY ? rh_op_holds_stream(op) : op->spans[span] > 0;
  return is_there ? op->spans[span] : RH_ABSENT;
}

static rh_status put_span(const slot *s, rh_profile_span span) {
  const rh_profile_op *first = s->ops[0];
  const char *time = "0";
  for (size_t i = 0; i < s->grid.size; i++)
    s->values[i] = span_value(s->ops[i], span);
  const bool is_there = has_values(s);
  if (is_there)
    RH_TRY(express_times(
        s, span == RH_SPAN_BUSY ? fmax(KERNEL_SHARE * mean_value(s), KERNEL_NOISE) : INFINITY,
        &time));
  const bool is_written = is_there && (span != RH_SPAN_HOST || strcmp(time, "0") != 0);
  for (size_t i = 0; i < s->grid.size; i++) {
    s->ops[i]->written[span] = RH_MAX_OF(s->values[i], 0);
    s->ops[i]->thunks[span] =
        is_written && s->values[i] != RH_ABSENT ? s->writer->thunk_count : RH_NONE;
  }
  if (!is_written)
    return RH_OK;
  rh_tree *tree = s->writer->tree;
  rh_part *thunk =
      rh_profile_put_thunk(s->writer, s->block, span == RH_SPAN_HOST ? "sleep" : "compute");
  const bool is_kernel = span == RH_SPAN_BUSY && first->kind == RH_PROFILE_KERNEL;
  if (span != RH_SPAN_HOST)
    rh_tree_put(tree, thunk, "name", "%s", span == RH_SPAN_BUSY ? first->name : "not in the trace");
  rh_tree_put(tree, thunk, "time", "%s%s",
              span == RH_SPAN_HOST ? "host * "
              : is_kernel          ? "kernels * "
                                   : "",
              time);
  if (span != RH_SPAN_HOST)
    put_stream(s, thunk, first->stream);
  return put_condition(s, thunk);
}

// Gives an op's `index`th target for one kind of thunk, and returns false past its last.
typedef bool target_finder(const rh_profile_rank *rank, const rh_profile_op *op, uint32_t index,
                           target *found);

static bool recorded_target(const rh_profile_rank *rank, const rh_profile_op *op, uint32_t index,
                            target *found) {
  (void)rank;
  *found = (target){op->stream, op->event};
  return index == 0 && op->event != RH_NONE;
}

static bool awaited_target(const rh_profile_rank *rank, const rh_profile_op *op, uint32_t index,
                           target *found) {
  if (index >= (op->syncs_device ? 1 : op->timing.wait_count))
    return false;
  *found = op->syncs_device ? (target){RH_NONE, RH_NONE}
                            : (target){rank->ops[op->timing.waits[index].op].stream,
                                       op->timing.waits[index].event};
  return true;
}

static void put_event(const slot *s, rh_part *thunk, target on) {
  rh_tree_put(s->writer->tree, thunk, "event", "%s_%u", s->rank->streams[on.stream], on.event);
}

static rh_status put_record(const slot *s, target on) {
  rh_part *thunk = rh_profile_put_thunk(s->writer, s->block, "record");
  put_event(s, thunk, on);
  put_stream(s, thunk, on.stream);
  return put_condition(s, thunk);
}

static rh_status put_wait(const slot *s, target on) {
  rh_part *thunk = rh_profile_put_thunk(s->writer, s->block, "wait");
  if (on.event == RH_NONE)
    rh_tree_put(s->writer->tree, thunk, "for", "%s", s->rank->streams[on.stream]);
  else
    put_event(s, thunk, on);
  if (s->ops[0]->kind == RH_PROFILE_SYNC)
    rh_tree_put(s->writer->tree, thunk, "stream", HOST_STREAM);
  else
    put_stream(s, thunk, s->ops[0]->stream);
  return put_condition(s, thunk);
}

static rh_status put_sync(const slot *s, target on) {
  if (on.event != RH_NONE)
    RH_TRY(put_wait(s, on));
  for (size_t i = 0; i < s->grid.size; i++)
    if (s->values[i] != RH_ABSENT)
      s->ops[i]->thunks[RH_SPAN_BUSY] = s->writer->thunk_count;
  rh_part *thunk = rh_profile_put_thunk(s->writer, s->block, "sync");
  if (on.stream != RH_NONE)
    rh_tree_put(s->writer->tree, thunk, "stream", "%s",
                on.event == RH_NONE ? s->rank->streams[on.stream] : HOST_STREAM);
  return put_condition(s, thunk);
}

static const rh_profile_rank *rank_at(const slot *s, size_t index) {
  return s->ranks[index / (s->grid.size / s->grid.axes->extent)];
}

static bool has_target(const slot *s, size_t index, target_finder *find, target wanted) {
  target own;
  for (uint32_t k = 0; find(rank_at(s, index), s->ops[index], k, &own); k++)
    if (own.stream == wanted.stream && own.event == wanted.event)
      return true;
  return false;
}

// Writes one thunk for each target that any of the ops has, on the condition that it has it.
static rh_status put_targets(const slot *s, target_finder *find,
                             rh_status (*put)(const slot *s, target on)) {
  rh_map seen = {0};
  target on;
  for (size_t i = 0; i < s->grid.size; i++) {
    for (uint32_t k = 0; find(rank_at(s, i), s->ops[i], k, &on); k++) {
      if (rh_map_get(&seen, (rh_key){on.stream, on.event}))
        continue;
      RH_TRY(rh_map_put(&seen, s->arena, (rh_key){on.stream, on.event}, s->ops[i]));
      for (size_t other = 0; other < s->grid.size; other++)
        s->values[other] = has_target(s, other, find, on) ? 0 : RH_ABSENT;
      RH_TRY(put(s, on));
    }
  }
  return RH_OK;
}

static rh_status put_slice(const slot *s, rh_part *thunk, const char *key,
                           const rh_profile_call *call, uint64_t offset, uint64_t most,
                           const char *count) {
  rh_profile_writer *w = s->writer;
  const char *owner = *key == 'i' ? "in" : s->rank->streams[s->ops[0]->stream];
  const char *name;
  RH_TRY(
      rh_trace_buffers_use(&w->buffers, owner, call->event.signature->type, offset + most, &name));
  const rh_short_string start =
      offset ? rh_format("%llu", (unsigned long long)offset) : (rh_short_string){""};
  rh_tree_put(w->tree, thunk, key, "%s[%s:%s%s%s]", name, start.text, start.text,
              offset ? " + " : "", count);
  return RH_OK;
}

// `offset` moves past the call's output, since the calls of a batch run at once.
static rh_status put_slices(const slot *s, rh_part *thunk, uint32_t index,
                            const rh_profile_call *call, uint64_t *offset) {
  const uint64_t ranks = call->event.group->members.count;
  const char *whole;
  uint64_t most = 0;
  for (size_t i = 0; i < s->grid.size; i++) {
    const rh_profile_call *own = &s->ops[i]->calls[index];
    s->values[i] =
        !rh_call_is_written(own)
            ? RH_ABSENT
            : (int64_t)(own->event.signature->count ? own->event.signature->count : ranks);
    most = RH_MAX_OF(most, (uint64_t)RH_MAX_OF(s->values[i], 0));
  }
  RH_TRY(rh_grid_express(s->arena, &s->grid, false, (rh_tolerance){0}, s->values, &whole));
  const rh_short_string block = rh_format("%llu", (unsigned long long)(most / ranks));
  if (call->event.signature->kind != RH_THUNK_RECV)
    RH_TRY(call->event.signature->kind == RH_THUNK_ALL_GATHER
               ? put_slice(s, thunk, "in", call, 0, most / ranks, block.text)
               : put_slice(s, thunk, "in", call, 0, most, whole));
  if (call->event.signature->kind == RH_THUNK_SEND)
    return RH_OK;
  const bool scatters = call->event.signature->kind == RH_THUNK_REDUCE_SCATTER;
  RH_TRY(put_slice(s, thunk, "out", call, *offset, scatters ? most / ranks : most,
                   scatters ? block.text : whole));
  *offset += most;
  return RH_OK;
}

// With no size the machine has nothing to go by, so the measured time always stands.
static rh_status put_transfer(const slot *s, rh_part *thunk, uint32_t index, bool has_size) {
  const char *time;
  for (size_t i = 0; i < s->grid.size; i++) {
    const rh_profile_call *own = &s->ops[i]->calls[index];
    s->values[i] = rh_call_is_written(own) ? own->event.match->transfer : RH_ABSENT;
  }
  RH_TRY(express_times(s, fmax(TRANSFER_SHARE * mean_value(s), RH_MICROSECOND), &time));
  for (size_t i = 0; i < s->grid.size; i++) {
    s->ops[i]->calls[index].written_transfer = s->values[i];
    s->ops[i]->calls[index].thunk = s->writer->thunk_count - 1;
  }
  rh_tree_put(s->writer->tree, thunk, "time", "%s%s%s", has_size ? "measured ? " : "", time,
              has_size ? " : -1" : "");
  return RH_OK;
}

static const rh_profile_call *written_call(const slot *s, uint32_t index) {
  for (size_t i = 0; i < s->grid.size; i++)
    if (rh_call_is_written(&s->ops[i]->calls[index]))
      return &s->ops[i]->calls[index];
  return NULL;
}

static rh_status put_calls(const slot *s, bool has_times) {
  rh_tree *tree = s->writer->tree;
  rh_part *block = NULL;
  uint64_t offset = 0;
  for (uint32_t index = 0; index < s->ops[0]->call_count; index++) {
    const rh_profile_call *call = written_call(s, index);
    if (!call)
      continue;
    if (!block)
      block =
          s->ops[0]->call_count == 1
              ? s->block
              : rh_tree_put_list(tree, rh_profile_put_thunk(s->writer, s->block, "group"), "do");
    rh_part *thunk =
        rh_profile_put_thunk(s->writer, block, rh_thunk_kind_name(call->event.signature->kind));
    if (call->event.signature->variant)
      rh_tree_put(tree, thunk, "name", "stands for a %s", rh_call_name(call->event.signature));
    rh_tree_put(tree, thunk, "clique", "%s", call->event.group->clique->name);
    RH_TRY(put_slices(s, thunk, index, call, &offset));
    if (rh_is_message(call->event.signature->kind))
      rh_tree_put(tree, thunk, "peer", "%d", call->event.signature->kind == RH_THUNK_SEND);
    else if (call->event.signature->root)
      rh_tree_put(tree, thunk, "root", "%u", call->event.signature->root);
    put_stream(s, thunk, s->ops[0]->stream);
    if (has_times)
      RH_TRY(put_transfer(s, thunk, index, call->event.signature->count > 0));
    RH_TRY(put_condition(s, thunk));
  }
  return RH_OK;
}

// The grid's cells are the class's ranks, and for each the iterations of the loops.
static rh_status gather_ops(const class_writer *w, size_t offset, slot *s) {
  s->grid = (rh_thunk_grid){w->axes, w->axis_count, 1};
  for (size_t axis = 0; axis < w->axis_count; axis++)
    s->grid.size *= w->axes[axis].extent;
  RH_TRY(RH_NEW(s->arena, s->ops, s->grid.size));
  RH_TRY(RH_NEW(s->arena, s->values, s->grid.size));
  for (size_t i = 0; i < s->grid.size; i++) {
    uint32_t iterations[MOST_AXES + RH_SITE_LOOPS] = {0};
    size_t rest = i, at = offset;
    for (size_t axis = w->axis_count - 1; axis > 0; rest /= w->axes[axis--].extent) {
      iterations[w->axis_count - 1 - axis] = (uint32_t)(rest % w->axes[axis].extent);
      at += rest % w->axes[axis].extent * w->strides[axis];
    }
    s->ops[i] = &w->class->ranks.items[rest]->ops[at];
    memcpy(s->ops[i]->iterations, iterations, sizeof s->ops[i]->iterations);
  }
  return RH_OK;
}

static rh_status put_slot(const class_writer *w, size_t offset, slot *s) {
  RH_TRY(gather_ops(w, offset, s));
  if (w->is_stand_in)
    return put_calls(s, false);
  RH_TRY(put_span(s, RH_SPAN_HOST));
  RH_TRY(put_targets(s, recorded_target, put_record));
  if (s->ops[0]->kind != RH_PROFILE_SYNC)
    RH_TRY(put_targets(s, awaited_target, put_wait));
  RH_TRY(put_span(s, RH_SPAN_UNTRACED));
  RH_TRY(put_calls(s, true));
  RH_TRY(put_span(s, RH_SPAN_BUSY));
  return s->ops[0]->kind == RH_PROFILE_SYNC ? put_targets(s, awaited_target, put_sync) : RH_OK;
}

static size_t ops_in(const rh_loop_nodes *nodes) {
  size_t count = 0;
  for (size_t i = 0; i < nodes->count; i++)
    count += nodes->items[i]->leaf ? 1 : nodes->items[i]->times * ops_in(&nodes->items[i]->body);
  return count;
}

static rh_status put_nodes(class_writer *w, const rh_loop_nodes *nodes, size_t offset,
                           rh_part *block);

static rh_status put_loop(class_writer *w, const char *variable, size_t times,
                          const rh_loop_nodes *body, size_t offset, rh_part *block) {
  rh_tree *tree = w->writer->tree;
  rh_part *loop = rh_profile_put_thunk(w->writer, block, "repeat");
  rh_tree_put(tree, loop, "times", "%zu", times);
  rh_tree_put(tree, loop, "as", "%s", variable);
  w->strides[w->axis_count] = ops_in(body);
  w->axes[w->axis_count++] = (rh_axis){variable, times, NULL, (uint32_t)times};
  RH_TRY(put_nodes(w, body, offset, rh_tree_put_list(tree, loop, "do")));
  w->axis_count--;
  return RH_OK;
}

static rh_status put_nodes(class_writer *w, const rh_loop_nodes *nodes, size_t offset,
                           rh_part *block) {
  for (size_t i = 0; i < nodes->count; i++) {
    const rh_loop_node *node = nodes->items[i];
    if (node->leaf) {
      rh_arena arena = {0};
      const rh_profile_rank *const *ranks = (const rh_profile_rank *const *)w->class->ranks.items;
      const rh_status status = put_slot(
          w, offset++, &(slot){w->writer, &arena, .rank = *ranks, .ranks = ranks, .block = block});
      rh_arena_free(&arena);
      RH_TRY(status);
      continue;
    }
    const rh_short_string variable =
        ++w->inner_loops > 1 ? rh_format("turn_%zu", w->inner_loops) : rh_format("turn");
    RH_TRY(put_loop(w, variable.text, node->times, &node->body, offset, block));
    w->inner_loops--;
    offset += node->times * ops_in(&node->body);
  }
  return RH_OK;
}

rh_status rh_profile_write_thunks(rh_profile_writer *writer, const rh_rank_class *class,
                                  bool is_stand_in, rh_part *block) {
  class_writer w = {
      writer, class, is_stand_in, .axis_count = 1,
      .axes = {{"device", class->labels.count, class->labels.items, writer->rank_count}}};
  size_t offset = 0;
  for (const rh_step_run *run = class->steps.items; run < class->steps.items + class->steps.count;
       run++) {
    rh_part *list = block;
    if (run->count == 1 && class->steps.count > 1) {
      rh_part *step = rh_profile_put_thunk(writer, block, "sequential");
      rh_tree_put(writer->tree, step, "name", "step %u", run->first_number);
      list = rh_tree_put_list(writer->tree, step, "do");
    }
    RH_TRY(run->count > 1 ? put_loop(&w, "step", run->count, &run->step->body, offset, list)
                          : put_nodes(&w, &run->step->body, offset, list));
    offset += run->count * ops_in(&run->step->body);
  }
  return RH_OK;
}
