// cuBLAS stores matrices by columns, so it computes the transposed result: the transposed weight
// times the input. That is a linear layer's layout, and the only one that fp8 has on Hopper.
#include "real/nccl/matmul.h"

#include <dlfcn.h>

#include "real/nccl/driver.h"

typedef struct library_state {
  cublasLtHandle_t handle;
  cublasLtMatmulPreference_t preference;
} library_state;

typedef union scalar {
  float f32[2];
  double f64[2];
  int32_t i32;
} scalar;

typedef struct matmul_plan {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t product;
  cublasLtMatrixLayout_t weight, input, result;
  cublasLtMatmulHeuristicResult_t choice;
  scalar one;
} matmul_plan;

typedef struct cublas_types {
  cudaDataType_t weight, input, result, scale;
  cublasComputeType_t compute;
} cublas_types;

// cuBLAS has no product of two matrices in e5m2, which is for gradients.
static const cublas_types types_of[RH_TYPE_COUNT] = {
    [RH_F16] = {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [RH_BF16] = {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [RH_F32] = {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [RH_F64] = {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    [RH_C64] = {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F},
    [RH_C128] = {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUBLAS_COMPUTE_64F},
    [RH_F8E4M3] = {CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [RH_F8E5M2] = {CUDA_R_8F_E4M3, CUDA_R_8F_E5M2, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [RH_I8] = {CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
};

static rh_status check(const rh_cublas_library *cublas, const char *call, cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS
             ? RH_OK
             : RH_FAIL(RH_UNAVAILABLE, "%s: %s", call, cublas->cublasLtGetStatusString(status));
}

#define CUBLAS(call, ...) check(cublas, #call, cublas->call(__VA_ARGS__))

// It has the major version of the runtime that is loaded.
static rh_status load(rh_nccl_driver *driver) {
  const rh_short_string name = rh_format("libcublasLt.so.%d", driver->cuda_version / 1000);
  void *library = dlopen(name.text, RTLD_NOW);
  if (!library)
    return RH_FAIL(RH_UNAVAILABLE,
                   "cuBLAS is missing: %s; install it, or add its folder to LD_LIBRARY_PATH",
                   dlerror());
#define FIND(call) RH_TRY(rh_find_symbol(library, #call, &driver->cublas.call));
  RH_CUBLAS_CALLS(FIND)
  driver->cublas.is_loaded = true;
  return RH_OK;
}

static rh_status open_state(const rh_cublas_library *cublas, library_state *state) {
  const uint64_t workspace = RH_MATMUL_WORKSPACE_BYTES;
  RH_TRY(CUBLAS(cublasLtCreate, &state->handle));
  RH_TRY(CUBLAS(cublasLtMatmulPreferenceCreate, &state->preference));
  return CUBLAS(cublasLtMatmulPreferenceSetAttribute, state->preference,
                CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace);
}

static rh_status lay_out(const rh_cublas_library *cublas, cudaDataType_t type, int64_t rows,
                         int64_t columns, int32_t batch, cublasLtMatrixLayout_t *layout) {
  const int64_t stride = rows * columns;
  RH_TRY(CUBLAS(cublasLtMatrixLayoutCreate, layout, type, (uint64_t)rows, (uint64_t)columns, rows));
  if (batch == 1)
    return RH_OK;
  RH_TRY(CUBLAS(cublasLtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                &batch, sizeof batch));
  return CUBLAS(cublasLtMatrixLayoutSetAttribute, *layout,
                CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
}

static rh_status describe(const rh_cublas_library *cublas, const rh_kernel_shape *shape,
                          matmul_plan *plan) {
  const cublas_types *types = &types_of[shape->type];
  const rh_matmul *sizes = &shape->matmul;
  const int32_t batch = (int32_t)sizes->batch;
  const int32_t transposed = CUBLAS_OP_T;
  const int8_t is_fast = 1;
  plan->one = types->compute == CUBLAS_COMPUTE_64F   ? (scalar){.f64 = {1}}
              : types->compute == CUBLAS_COMPUTE_32I ? (scalar){.i32 = 1}
                                                     : (scalar){.f32 = {1}};
  RH_TRY(CUBLAS(cublasLtMatmulDescCreate, &plan->product,
                shape->is_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : types->compute, types->scale));
  RH_TRY(CUBLAS(cublasLtMatmulDescSetAttribute, plan->product, CUBLASLT_MATMUL_DESC_TRANSA,
                &transposed, sizeof transposed));
  // Transformer Engine sums fp8's products in this way in the forward pass.
  if (shape->type == RH_F8E4M3)
    RH_TRY(CUBLAS(cublasLtMatmulDescSetAttribute, plan->product, CUBLASLT_MATMUL_DESC_FAST_ACCUM,
                  &is_fast, sizeof is_fast));
  RH_TRY(lay_out(cublas, types->weight, sizes->k, sizes->n, batch, &plan->weight));
  RH_TRY(lay_out(cublas, types->input, sizes->k, sizes->m, batch, &plan->input));
  return lay_out(cublas, types->result, sizes->n, sizes->m, batch, &plan->result);
}

rh_status rh_nccl_plan_matmul(rh_driver *driver, rh_arena *arena, const rh_kernel_shape *shape,
                              void **state, const void **plan) {
  const rh_cublas_library *cublas = &((rh_nccl_driver *)driver)->cublas;
  library_state *own = *state;
  if (!cublas->is_loaded)
    RH_TRY(load((rh_nccl_driver *)driver));
  if (!own) {
    RH_TRY(RH_NEW(arena, own, 1));
    RH_TRY(open_state(cublas, own));
    *state = own;
  }
  matmul_plan *made;
  RH_TRY(RH_NEW(arena, made, 1));
  made->handle = own->handle;
  *plan = made;
  RH_TRY(describe(cublas, shape, made));
  int found = 0;
  const cublasStatus_t status = cublas->cublasLtMatmulAlgoGetHeuristic(
      own->handle, made->product, made->weight, made->input, made->result, made->result,
      own->preference, 1, &made->choice, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || (status == CUBLAS_STATUS_SUCCESS && !found))
    return RH_FAIL(RH_UNAVAILABLE, "cuBLAS has no kernel for this matmul in %s on this GPU",
                   rh_type_name(shape->type));
  return check(cublas, "cublasLtMatmulAlgoGetHeuristic", status);
}

rh_status rh_nccl_matmul(rh_driver *driver, void *stream, const void *plan,
                         const rh_matmul_memory *memory) {
  static const scalar zero = {.f64 = {0}};
  const rh_cublas_library *cublas = &((const rh_nccl_driver *)driver)->cublas;
  const matmul_plan *own = plan;
  return CUBLAS(cublasLtMatmul, own->handle, own->product, &own->one, memory->weight, own->weight,
                memory->input, own->input, &zero, memory->result, own->result, memory->result,
                own->result, &own->choice.algo, memory->workspace, RH_MATMUL_WORKSPACE_BYTES,
                stream);
}
