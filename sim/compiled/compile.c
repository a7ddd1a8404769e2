#include "sim/compiled/compile.h"

#include <stdlib.h>

#include "runtime/job/fill.h"
#include "sim/compiled/capture.h"
#include "sim/compiled/peers.h"

enum {
  THUNKS_PER_TIME_CHECK = 4096,
  MOST_THUNKS_RUN = 20000000,
  MOST_THUNKS_PER_DEVICE = 1000,
  MOST_STREAMS = 64 // each reads all the steps
};

static rh_status find_turn_inputs(rh_compiler *c) {
  const rh_job *job = c->compiled->job;
  for (size_t i = 0; i < job->faults.count; i++)
    c->jitters |= job->faults.items[i].kind == RH_FAULT_JITTER;
  RH_TRY(RH_NEW(&c->arena, c->turn_inputs, job->thunks.count));
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->info.kind == RH_THUNK_REPEAT)
      RH_TRY(rh_find_turn_inputs(&c->arena, job->thunks.items[i], &c->turn_inputs[i]));
  return RH_OK;
}

// A job that takes long to compile may hang in its first turns, which the engine finds at once.
// `more` is an estimate of what is to come.
static rh_status check_walk(const rh_compiler *c, double more) {
  const double most = MOST_THUNKS_RUN + (double)MOST_THUNKS_PER_DEVICE * c->compiled->device_count;
  return (double)c->thunks_run + more < most ? RH_OK
                                             : RH_DECLINE("the turns of a long loop differ");
}

static rh_status count_work(rh_compiler *c) {
  return ++c->thunks_run % THUNKS_PER_TIME_CHECK ? RH_OK
                                                 : rh_engine_check_time(c->compiled->engine);
}

// Runs the thunk's next stage. If that enters a block, `*first` is its first thunk.
static rh_status execute(rh_compiler *c, rh_frame *frame, bool *has_entered,
                         const rh_thunk **first) {
  rh_executor *executor = c->device.executor;
  executor->depth = 0;
  c->device.thunk = frame->thunk;
  RH_TRY(frame->thunk->class->execute(executor, frame->thunk, frame));
  *has_entered = executor->depth > 0;
  *first = executor->frames[0].thunk;
  frame->stage += frame->stage == 0;
  c->executor_steps += *has_entered;
  return count_work(c);
}

static rh_status compile_block(rh_compiler *c, const rh_thunk *first);

// Closes the steps from the RH_STEP_LOOP at `begin`, which stand for all turns up to `last`. If the
// turns before had the same steps, their loop goes on instead. `*length` is that of their steps.
static rh_status close_turns(rh_compiler *c, size_t begin, int64_t last, size_t *length) {
  rh_step *loop = &c->steps.items[begin];
  const size_t before = *length;
  *length = c->steps.count - begin - 1;
  if (*length == 0) {
    c->steps.count = begin;
    return RH_OK;
  }
  if (*length != before || memcmp(loop - 1 - before, loop + 1, before * sizeof *loop) != 0)
    return rh_emit(
        c, (rh_step){RH_STEP_REPEAT, {loop->depth}, .index = (uint32_t)*length, .turn = last});
  c->steps.count = begin;
  loop[-1].turn = last;
  return RH_OK;
}

// Of turns that do the same, all after the first find the same events and connections, and so have
// the same steps. Two also show any race: what is ordered between neighbouring turns is ordered
// between all. This moves the loop's variable to the last such turn.
static rh_status skip_turns(rh_compiler *c, const rh_thunk *thunk, int64_t times) {
  const rh_turn_inputs *inputs = &c->turn_inputs[thunk->info.index];
  int64_t *variables = c->device.executor->variables;
  int64_t *turn = &variables[thunk->loop->variable];
  if (!inputs->count)
    *turn = times - 1;
  if (!rh_turn_repeats(inputs, thunk, variables, *turn))
    return RH_OK;
  for (; *turn + 1 < times && rh_turn_repeats(inputs, thunk, variables, *turn + 1); ++*turn)
    RH_TRY(count_work(c));
  return RH_OK;
}

// A group must get the calls of each turn.
static rh_status compile_repeat(rh_compiler *c, const rh_thunk *thunk) {
  rh_executor *executor = c->device.executor;
  int64_t *turn = &executor->variables[thunk->loop->variable];
  const uint8_t depth = (uint8_t)(thunk->loop->variable - RH_VARIABLE_LOOPS);
  const bool may_skip = !c->jitters && !executor->group_depth;
  const size_t inputs = c->turn_inputs[thunk->info.index].count;
  rh_frame frame = {thunk};
  for (size_t length = 0;;) {
    const double steps_before = c->executor_steps;
    const uint64_t run_before = c->thunks_run;
    const size_t begin = c->steps.count;
    const rh_thunk *first;
    bool has_entered;
    RH_TRY(execute(c, &frame, &has_entered, &first));
    if (!has_entered)
      return RH_OK;
    RH_TRY(rh_emit(c, (rh_step){RH_STEP_LOOP, {depth}, .turn = *turn}));
    RH_TRY(compile_block(c, first));
    const int64_t compiled = *turn;
    if (compiled && (inputs || !may_skip))
      RH_TRY(check_walk(c, (double)(c->thunks_run - run_before + inputs) *
                               (double)(frame.times - 1 - compiled)));
    if (compiled && may_skip)
      RH_TRY(skip_turns(c, thunk, frame.times));
    c->executor_steps += (c->executor_steps - steps_before) * (double)(*turn - compiled);
    RH_TRY(close_turns(c, begin, *turn, &length));
  }
}

static rh_status compile_stages(rh_compiler *c, const rh_thunk *thunk) {
  c->device.thunk = thunk;
  if (thunk->class->communicates || thunk->info.kind == RH_THUNK_ACQUIRE)
    RH_TRY(rh_peers_acquire(c, thunk->slot));
  rh_frame frame = {thunk};
  for (bool goes_on = thunk->info.kind != RH_THUNK_ACQUIRE; goes_on;) {
    const rh_thunk *first;
    RH_TRY(execute(c, &frame, &goes_on, &first));
    if (goes_on)
      RH_TRY(compile_block(c, first));
  }
  return RH_OK;
}

static rh_status compile_block(rh_compiler *c, const rh_thunk *first) {
  for (const rh_thunk *thunk = first; thunk; thunk = thunk->next) {
    const bool is_on_host = thunk->class->place == RH_ON_HOST;
    bool runs = true;
    c->executor_steps += 1 + is_on_host;
    RH_TRY(rh_executor_evaluate_guard(c->device.executor, thunk, &runs));
    if (!runs)
      continue;
    if (is_on_host)
      RH_TRY(rh_emit(c, (rh_step){RH_STEP_BEGIN_OP}));
    RH_TRY(thunk->info.kind == RH_THUNK_REPEAT ? compile_repeat(c, thunk)
                                               : compile_stages(c, thunk));
    if (is_on_host)
      RH_TRY(rh_capture_end_op(c, thunk, NULL));
    if (c->connecting.count && !c->device.executor->group_depth)
      RH_TRY(rh_peers_connect(c));
  }
  return RH_OK;
}

static const rh_step *find_host_end(const rh_step *steps) {
  const rh_step *end = steps;
  for (const rh_step *step = steps; step->kind != RH_STEP_END; step++)
    if (step->kind > RH_STEP_END || (step->kind == RH_STEP_REPEAT && step - step->index < end))
      end = step + 1;
  return end;
}

// Reads up to the end of a loop or of the code, and leaves `*step` there.
static double count_ops(const rh_step **step) {
  double ops = 0;
  for (; (*step)->kind != RH_STEP_REPEAT && (*step)->kind != RH_STEP_END; ++*step) {
    const rh_step *own = *step;
    ops += own->kind != RH_STEP_CALLS && own->kind != RH_STEP_SLEEP && own->work;
    if (own->kind != RH_STEP_LOOP)
      continue;
    ++*step;
    const double each = count_ops(step);
    ops += each * (double)((*step)->turn - own->turn + 1);
  }
  return ops;
}

static void *copy_of(rh_compiled_job *compiled, const void *items, size_t count, size_t size) {
  void *copy = rh_arena_allocate(&compiled->arena, count, size);
  return copy && count ? memcpy(copy, items, count * size) : copy;
}

static rh_status keep_code(rh_compiler *c, const rh_program *program, rh_compiled_device *device) {
  rh_compiled_job *compiled = c->compiled;
  RH_TRY(rh_emit(c, (rh_step){RH_STEP_END}));
  const rh_key key = rh_key_of_bytes(c->steps.items, c->steps.count * sizeof(rh_step),
                                     (uint64_t)program->index << 32 | c->queue_streams.count);
  rh_compiled_code *code;
  RH_TRY(RH_ENSURE(&compiled->known.code, &compiled->arena, key, code));
  device->code = code;
  if (!code->steps) {
    *code = c->device.code;
    RH_TRY(rh_allocated(code->steps =
                            copy_of(compiled, c->steps.items, c->steps.count, sizeof(rh_step))));
    code->host_end = find_host_end(code->steps);
    code->ops = count_ops(&(const rh_step *){code->steps});
    code->streams = (uint32_t)program->streams.count;
    code->events = program->event_count;
    code->queues = code->shares_queues ? (uint32_t)c->queue_streams.count : 0;
    code->loop_depth = program->variable_count - RH_VARIABLE_LOOPS;
  }
  RH_TRY(rh_allocated(
      device->ports = copy_of(compiled, c->ports.items, c->ports.count, sizeof(rh_compiled_port))));
  return rh_allocated(device->meetings = copy_of(compiled, c->meetings.items, c->meetings.count,
                                                 sizeof(rh_compiled_meeting *)));
}

static rh_status compile_program(rh_compiler *c, rh_program *program, const rh_region *buffers,
                                 rh_compiled_device *device) {
  if (device->code)
    return RH_DECLINE("a device runs several programs");
  if (program->streams.count > MOST_STREAMS)
    return RH_DECLINE("a program has many streams");
  c->steps.count = c->ports.count = c->meetings.count = c->queue_streams.count = 0;
  RH_TRY(rh_capture_begin(c, device->id, program, buffers));
  RH_TRY(rh_peers_prepare(c));
  RH_TRY(rh_executor_initialize(c->device.executor));
  RH_TRY(compile_block(c, program->block.first));
  if (c->executor_steps >= (double)c->compiled->engine->state.setup.budget->steps)
    return RH_DECLINE("the job may reach the step limit");
  rh_engine_close(&c->engine);
  return keep_code(c, program, device);
}

static rh_status compile_device(rh_compiler *c, uint32_t number, rh_region *buffers) {
  rh_compiled_job *compiled = c->compiled;
  const rh_job *job = compiled->job;
  const rh_fold_class class =
      compiled->fold ? compiled->fold->classes.items[number] : (rh_fold_class){number, 1};
  const uint32_t flattened_id = class.representative;
  rh_compiled_device *device = &compiled->devices[number];
  rh_virtual_device *opened;
  int64_t variables[RH_VARIABLE_LOOPS];
  device->id = job->assignment.devices->ids[flattened_id];
  RH_TRY(rh_engine_check_time(compiled->engine));
  RH_TRY(rh_engine_open_device(compiled->engine, device->id, &opened));
  device->model = opened->model;
  device->weight = class.size;
  rh_job_bind_device(job, flattened_id, variables);
  for (size_t i = 0; i < job->buffers.count; i++) {
    const rh_buffer *buffer = job->buffers.items[i];
    RH_TRY(rh_buffer_region(buffer, variables, &buffers[i]));
    if (buffer->init)
      RH_TRY(rh_fill_check(&(rh_fill){buffer->init, variables, RH_VARIABLE_LOOPS}, buffer->type,
                           &buffers[i]));
  }
  for (size_t i = 0; i < job->programs.count; i++) {
    bool runs;
    RH_TRY(rh_evaluate_condition(job->programs.items[i]->where, variables, &runs));
    if (runs)
      RH_TRY(compile_program(c, job->programs.items[i], buffers, device));
  }
  return RH_OK;
}

static rh_status compile_devices(rh_compiler *c) {
  const rh_job *job = c->compiled->job;
  rh_region *buffers;
  const uint32_t count = c->compiled->device_count;
  RH_TRY(RH_NEW(&c->compiled->arena, c->compiled->devices, count));
  RH_TRY(RH_NEW(&c->arena, buffers, job->buffers.count));
  RH_TRY(RH_NEW(&c->arena, c->latest_work, job->thunks.count));
  RH_TRY(find_turn_inputs(c));
  for (uint32_t d = 0; d < count; d++) {
    RH_TRY(compile_device(c, d, buffers));
    RH_TRY(check_walk(c, (double)c->thunks_run / (d + 1) * (count - d - 1)));
  }
  return RH_OK;
}

rh_status rh_compile_job(rh_compiled_job *compiled, const rh_run_options *options) {
  rh_compiler c = {
      .compiled = compiled, .options = options, .arena.budget = compiled->arena.budget};
  rh_timing_model model = compiled->engine->model;
  model.open = NULL;
  model.open_device = NULL;
  rh_engine_init(&c.engine, compiled->engine->context, &model);
  const rh_status status = compile_devices(&c);
  rh_engine_close(&c.engine);
  rh_arena_free(&c.arena);
  return status;
}
