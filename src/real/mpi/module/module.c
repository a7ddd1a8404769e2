#include "real/mpi/module.h"

#include <mpi.h>
#include <stdio.h>

#define TRY(call)             \
  do {                        \
    const int error = (call); \
    if (error != MPI_SUCCESS) \
      return error;           \
  } while (0)

// The tag is above every tag of `create`, and within the 32767 that MPI promises.
enum {
  MESSAGE_TAG = 32767
};

// Only the mpi backend needs threads. For the others, one thread relays messages.
static int start(rh_mpi_place *place) {
  int level;
  MPI_Comm node;
  TRY(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level));
  place->allows_threads = level == MPI_THREAD_MULTIPLE;
  TRY(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  TRY(MPI_Comm_rank(MPI_COMM_WORLD, &place->rank));
  TRY(MPI_Comm_size(MPI_COMM_WORLD, &place->size));
  TRY(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place->rank, MPI_INFO_NULL, &node));
  TRY(MPI_Comm_rank(node, &place->rank_on_node));
  TRY(MPI_Comm_size(node, &place->size_on_node));
  return MPI_Comm_free(&node);
}

static void finish(void) {
  MPI_Finalize();
}

static void describe_error(int error, char *text, size_t size) {
  char whole[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(error, whole, &length);
  snprintf(text, size, "%s", whole);
}

static void describe_library(char *text, size_t size) {
  char whole[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length;
  MPI_Get_library_version(whole, &length);
  snprintf(text, size, "%s", whole);
}

static int send_message(int to, const void *bytes, int size) {
  return MPI_Send(bytes, size, MPI_BYTE, to, MESSAGE_TAG, MPI_COMM_WORLD);
}

static int probe(int *from, int *size) {
  int has_come;
  MPI_Status status;
  TRY(MPI_Iprobe(MPI_ANY_SOURCE, MESSAGE_TAG, MPI_COMM_WORLD, &has_come, &status));
  *from = has_come ? status.MPI_SOURCE : -1;
  return has_come ? MPI_Get_count(&status, MPI_BYTE, size) : MPI_SUCCESS;
}

static int receive(int from, void *bytes, int size) {
  return MPI_Recv(bytes, size, MPI_BYTE, from, MESSAGE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int create(const int *ranks, int count, int tag, int *communicator) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm created;
  TRY(MPI_Comm_group(MPI_COMM_WORLD, &world));
  TRY(MPI_Group_incl(world, count, ranks, &group));
  TRY(MPI_Comm_create_group(MPI_COMM_WORLD, group, tag % MESSAGE_TAG, &created));
  *communicator = MPI_Comm_c2f(created);
  TRY(MPI_Group_free(&group));
  TRY(MPI_Group_free(&world));
  return MPI_Comm_set_errhandler(created, MPI_ERRORS_RETURN);
}

static MPI_Datatype type_of(rh_type type) {
  switch (type) {
  case RH_I32:
    return MPI_INT32_T;
  case RH_U32:
    return MPI_UINT32_T;
  case RH_I64:
    return MPI_INT64_T;
  case RH_U64:
    return MPI_UINT64_T;
  case RH_F32:
    return MPI_FLOAT;
  case RH_F64:
    return MPI_DOUBLE;
  case RH_C64:
    return MPI_C_FLOAT_COMPLEX;
  case RH_C128:
    return MPI_C_DOUBLE_COMPLEX;
  default:
    return MPI_BYTE;
  }
}

static int begin(MPI_Comm comm, const rh_mpi_call *c, MPI_Request *request) {
  MPI_Datatype type = type_of(c->type);
  MPI_Op op = c->op == RH_PROD  ? MPI_PROD
              : c->op == RH_MIN ? MPI_MIN
              : c->op == RH_MAX ? MPI_MAX
                                : MPI_SUM;
  switch (c->kind) {
  case RH_THUNK_ALL_REDUCE:
    return MPI_Iallreduce(c->in, c->out, c->count, type, op, comm, request);
  case RH_THUNK_REDUCE:
    return MPI_Ireduce(c->in, c->out, c->count, type, op, c->peer, comm, request);
  case RH_THUNK_REDUCE_SCATTER:
    return MPI_Ireduce_scatter_block(c->in, c->out, c->count, type, op, comm, request);
  case RH_THUNK_BROADCAST:
    return MPI_Ibcast(c->out, c->count, type, c->peer, comm, request);
  case RH_THUNK_ALL_GATHER:
    return MPI_Iallgather(c->in, c->count, type, c->out, c->count, type, comm, request);
  case RH_THUNK_ALL_TO_ALL:
    return MPI_Ialltoall(c->in, c->count, type, c->out, c->count, type, comm, request);
  // A plain send may be buffered, which would hide the hang of two ranks that both send first.
  case RH_THUNK_SEND:
    return MPI_Issend(c->in, c->count, type, c->peer, 0, comm, request);
  default:
    return MPI_Irecv(c->out, c->count, type, c->peer, 0, comm, request);
  }
}

// The analyzer cannot follow a request through its Fortran handle to `test`.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
static int post(int communicator, const rh_mpi_call *call, int *request) {
  MPI_Request begun;
  TRY(begin(MPI_Comm_f2c(communicator), call, &begun));
  *request = MPI_Request_c2f(begun);
  return MPI_SUCCESS;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static int test(int request, bool *is_done) {
  MPI_Request tested = MPI_Request_f2c(request);
  int flag = 0;
  const int error = MPI_Test(&tested, &flag, MPI_STATUS_IGNORE);
  *is_done = flag;
  return error;
}

const rh_mpi_table rh_mpi_module = {start,        finish, describe_error, describe_library,
                                    send_message, probe,  receive,        create,
                                    post,         test};
