#include "sim/plan/compile.h"

#include <stdlib.h>

#include "runtime/job/fill.h"
#include "sim/plan/capture.h"
#include "sim/plan/peers.h"

enum {
  THUNKS_PER_TIME_CHECK = 4096,
  MOST_THUNKS_RUN = 20000000,
  MOST_THUNKS_PER_DEVICE = 1000,
  MOST_STREAMS = 64 // each reads all the steps
};

static bool reads(const rh_expression *expression, uint32_t variable) {
  if (!expression || !(expression->reads & RH_BY_LOOP))
    return false;
  if (expression->form == RH_FORM_VARIABLE)
    return expression->variable == variable;
  const size_t operands = expression->form == RH_FORM_NEGATION ? 1
                          : expression->form == RH_FORM_BINARY ? 2
                                                               : 3;
  bool does = false;
  for (size_t i = 0; i < operands; i++)
    does |= reads(expression->operands[i], variable);
  return does;
}

static bool list_reads(const rh_value_list *list, uint32_t variable) {
  bool does = false;
  for (size_t i = 0; i < list->count; i++)
    does |= reads(list->items[i], variable);
  return does;
}

static bool values_read(const rh_job *job, const rh_values *values, uint32_t variable) {
  const size_t lists = values->partitions ? job->assignment.devices->count : !values->expression;
  bool does = reads(values->expression, variable);
  for (size_t i = 0; i < lists; i++)
    does |= list_reads(&values->lists[i], variable);
  return does;
}

static bool blocks_read(const rh_job *job, const rh_thunk *outer, uint32_t variable) {
  for (size_t b = 0; b < outer->blocks.count; b++)
    for (const rh_thunk *thunk = outer->blocks.items[b]->first; thunk; thunk = thunk->next) {
      bool does = reads(thunk->when, variable) || reads(thunk->peer, variable) ||
                  reads(thunk->amount, variable) || reads(thunk->flops, variable) ||
                  reads(thunk->bytes, variable) || list_reads(&thunk->pairs, variable) ||
                  (thunk->value && values_read(job, thunk->value, variable));
      for (size_t i = 0; i < thunk->sizes.count; i++)
        does |= reads(thunk->sizes.items[i], variable);
      for (size_t i = 0; i < thunk->slices.count; i++)
        does |= reads(thunk->slices.items[i].low, variable) ||
                reads(thunk->slices.items[i].high, variable);
      if (does || blocks_read(job, thunk, variable))
        return true;
    }
  return false;
}

static void find_turns_that_differ(rh_compiler *c) {
  const rh_job *job = c->plan->job;
  bool jitters = false;
  for (size_t i = 0; i < job->faults.count; i++)
    jitters |= job->faults.items[i].kind == RH_FAULT_JITTER;
  for (size_t i = 0; i < job->thunks.count; i++) {
    const rh_thunk *thunk = job->thunks.items[i];
    c->do_turns_differ[i] = thunk->info.kind == RH_THUNK_REPEAT &&
                            (jitters || blocks_read(job, thunk, thunk->loop->variable));
  }
}

// A job that takes long to compile may hang in its first turns, which the engine finds at once.
// `more` is an estimate of what is to come.
static rh_status check_walk(const rh_compiler *c, double more) {
  const double most =
      MOST_THUNKS_RUN + (double)MOST_THUNKS_PER_DEVICE * c->plan->job->assignment.devices->count;
  return (double)c->thunks_run + more < most ? RH_OK
                                             : RH_DECLINE("the turns of a long loop differ");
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
  return ++c->thunks_run % THUNKS_PER_TIME_CHECK ? RH_OK : rh_engine_check_time(c->plan->engine);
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

// Where nothing reads the loop's variable, all turns after the first find the same events and
// connections, and so are alike. Two turns also show any race: what is ordered between neighbouring
// turns is ordered between all. But a group must get the calls of each turn.
static rh_status compile_repeat(rh_compiler *c, const rh_thunk *thunk) {
  rh_executor *executor = c->device.executor;
  int64_t *turn = &executor->variables[thunk->loop->variable];
  const uint8_t depth = (uint8_t)(thunk->loop->variable - RH_VARIABLE_LOOPS);
  const bool are_alike = !c->do_turns_differ[thunk->info.index] && !executor->group_depth;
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
    const double turns_left = (double)(frame.times - 1 - *turn);
    if (are_alike && *turn) {
      c->executor_steps += (c->executor_steps - steps_before) * turns_left;
      *turn = frame.times - 1;
    } else if (*turn) {
      RH_TRY(check_walk(c, (double)(c->thunks_run - run_before) * turns_left));
    }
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

static void *copy_of(rh_job_plan *plan, const void *items, size_t count, size_t size) {
  void *copy = rh_arena_allocate(&plan->arena, count, size);
  return copy && count ? memcpy(copy, items, count * size) : copy;
}

static rh_status keep_code(rh_compiler *c, const rh_program *program, rh_plan_device *device) {
  rh_job_plan *plan = c->plan;
  RH_TRY(rh_emit(c, (rh_step){RH_STEP_END}));
  const rh_key key = rh_key_of_bytes(c->steps.items, c->steps.count * sizeof(rh_step),
                                     (uint64_t)program->index << 32 | c->queue_streams.count);
  rh_plan_code *code;
  RH_TRY(RH_ENSURE(&plan->known.code, &plan->arena, key, code));
  device->code = code;
  if (!code->steps) {
    *code = c->device.code;
    RH_TRY(
        rh_allocated(code->steps = copy_of(plan, c->steps.items, c->steps.count, sizeof(rh_step))));
    code->host_end = find_host_end(code->steps);
    code->ops = count_ops(&(const rh_step *){code->steps});
    code->streams = (uint32_t)program->streams.count;
    code->events = program->event_count;
    code->queues = code->shares_queues ? (uint32_t)c->queue_streams.count : 0;
    code->loop_depth = program->variable_count - RH_VARIABLE_LOOPS;
  }
  RH_TRY(rh_allocated(device->ports =
                          copy_of(plan, c->ports.items, c->ports.count, sizeof(rh_plan_port))));
  return rh_allocated(device->meetings = copy_of(plan, c->meetings.items, c->meetings.count,
                                                 sizeof(rh_plan_meeting *)));
}

static rh_status compile_program(rh_compiler *c, rh_program *program, const rh_region *buffers,
                                 rh_plan_device *device) {
  if (device->code)
    return RH_DECLINE("a device runs several programs");
  if (program->streams.count > MOST_STREAMS)
    return RH_DECLINE("a program has many streams");
  c->steps.count = c->ports.count = c->meetings.count = c->queue_streams.count = 0;
  RH_TRY(rh_capture_begin(c, device->id, program, buffers));
  RH_TRY(rh_peers_prepare(c));
  RH_TRY(rh_executor_initialize(c->device.executor));
  RH_TRY(compile_block(c, program->block.first));
  if (c->executor_steps >= (double)c->plan->engine->state.setup.budget->steps)
    return RH_DECLINE("the job may reach the step limit");
  rh_engine_close(&c->engine);
  return keep_code(c, program, device);
}

static rh_status compile_device(rh_compiler *c, uint32_t flattened_id, rh_region *buffers) {
  rh_job_plan *plan = c->plan;
  const rh_job *job = plan->job;
  rh_plan_device *device = &plan->devices[flattened_id];
  rh_virtual_device *opened;
  int64_t variables[RH_VARIABLE_LOOPS];
  device->id = job->assignment.devices->ids[flattened_id];
  RH_TRY(rh_engine_check_time(plan->engine));
  RH_TRY(rh_engine_open_device(plan->engine, device->id, &opened));
  device->model = opened->model;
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
  plan->op_counts[flattened_id] = device->code ? device->code->ops : 0;
  return RH_OK;
}

static rh_status compile_devices(rh_compiler *c) {
  const rh_job *job = c->plan->job;
  rh_region *buffers;
  RH_TRY(RH_NEW(&c->plan->arena, c->plan->devices, job->assignment.devices->count));
  RH_TRY(RH_NEW(&c->plan->arena, c->plan->op_counts, job->assignment.devices->count));
  RH_TRY(RH_NEW(&c->arena, buffers, job->buffers.count));
  RH_TRY(RH_NEW(&c->arena, c->latest_work, job->thunks.count));
  RH_TRY(RH_NEW(&c->arena, c->do_turns_differ, job->thunks.count));
  find_turns_that_differ(c);
  for (uint32_t d = 0; d < job->assignment.devices->count; d++) {
    RH_TRY(compile_device(c, d, buffers));
    RH_TRY(
        check_walk(c, (double)c->thunks_run / (d + 1) * (job->assignment.devices->count - d - 1)));
  }
  return RH_OK;
}

rh_status rh_plan_compile(rh_job_plan *plan, const rh_run_options *options) {
  rh_compiler c = {.plan = plan, .options = options, .arena.budget = plan->arena.budget};
  rh_timing_model model = plan->engine->model;
  model.open = NULL;
  model.open_device = NULL;
  rh_engine_init(&c.engine, plan->engine->context, &model);
  const rh_status status = compile_devices(&c);
  rh_engine_close(&c.engine);
  rh_arena_free(&c.arena);
  return status;
}
