// The part of cuBLASLt that multiplies matrices. As with abi.h, a test compiles this with
// RH_VENDOR_HEADERS.
#ifndef RH_REAL_NCCL_CUBLAS_ABI_H
#define RH_REAL_NCCL_CUBLAS_ABI_H

#include <stdint.h>

#include "real/nccl/abi.h"

// clang-format off
#define RH_CUBLAS_STATUSES(X) X(CUBLAS_STATUS_SUCCESS, 0) X(CUBLAS_STATUS_NOT_SUPPORTED, 15)

#define RH_CUBLAS_TYPES(X) \
  X(CUDA_R_32F, 0) X(CUDA_R_64F, 1) X(CUDA_R_16F, 2) X(CUDA_R_8I, 3) X(CUDA_C_32F, 4) \
  X(CUDA_C_64F, 5) X(CUDA_R_32I, 10) X(CUDA_R_16BF, 14) X(CUDA_R_8F_E4M3, 28) X(CUDA_R_8F_E5M2, 29)

#define RH_CUBLAS_COMPUTE_TYPES(X) \
  X(CUBLAS_COMPUTE_32F, 68) X(CUBLAS_COMPUTE_64F, 70) X(CUBLAS_COMPUTE_32I, 72) \
  X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)

#define RH_CUBLAS_OPERATIONS(X) X(CUBLAS_OP_T, 1)
#define RH_CUBLAS_PRODUCT_ATTRIBUTES(X) X(CUBLASLT_MATMUL_DESC_TRANSA, 3) X(CUBLASLT_MATMUL_DESC_FAST_ACCUM, 25)
#define RH_CUBLAS_PREFERENCES(X) X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)
#define RH_CUBLAS_LAYOUT_ATTRIBUTES(X) \
  X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5) X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)

#define RH_CUBLAS_CALLS(X) \
  X(cublasLtGetStatusString) X(cublasLtCreate) X(cublasLtMatrixLayoutCreate) \
  X(cublasLtMatrixLayoutSetAttribute) X(cublasLtMatmulDescCreate) \
  X(cublasLtMatmulDescSetAttribute) X(cublasLtMatmulPreferenceCreate) \
  X(cublasLtMatmulPreferenceSetAttribute) X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmul)
// clang-format on

#ifdef RH_VENDOR_HEADERS

#include <cublasLt.h>

#define RH_CUBLAS_ENUM(constants, name) constants(RH_CUBLAS_CONSTANT)
#define RH_CUBLAS_CONSTANT(name, value) _Static_assert((name) == (value), #name);

#else

#define RH_CUBLAS_ENUM(constants, name) \
  typedef enum {                        \
    constants(RH_CUBLAS_CONSTANT)       \
  } name;
#define RH_CUBLAS_CONSTANT(name, value) name = (value),

#endif

RH_CUBLAS_ENUM(RH_CUBLAS_STATUSES, cublasStatus_t)
RH_CUBLAS_ENUM(RH_CUBLAS_TYPES, cudaDataType_t)
RH_CUBLAS_ENUM(RH_CUBLAS_COMPUTE_TYPES, cublasComputeType_t)
RH_CUBLAS_ENUM(RH_CUBLAS_OPERATIONS, cublasOperation_t)
RH_CUBLAS_ENUM(RH_CUBLAS_PRODUCT_ATTRIBUTES, cublasLtMatmulDescAttributes_t)
RH_CUBLAS_ENUM(RH_CUBLAS_PREFERENCES, cublasLtMatmulPreferenceAttributes_t)
RH_CUBLAS_ENUM(RH_CUBLAS_LAYOUT_ATTRIBUTES, cublasLtMatrixLayoutAttribute_t)

#ifndef RH_VENDOR_HEADERS

typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct cublasLtMatrixLayoutOpaque *cublasLtMatrixLayout_t;
typedef struct cublasLtMatmulDescOpaque *cublasLtMatmulDesc_t;
typedef struct cublasLtMatmulPreferenceOpaque *cublasLtMatmulPreference_t;

typedef struct {
  uint64_t data[8];
} cublasLtMatmulAlgo_t;

typedef struct {
  cublasLtMatmulAlgo_t algo;
  uint64_t rest[4];
} cublasLtMatmulHeuristicResult_t;

#endif

_Static_assert(sizeof(cublasLtMatmulAlgo_t) == 64 &&
                   sizeof(cublasLtMatmulHeuristicResult_t) == 96 &&
                   offsetof(cublasLtMatmulHeuristicResult_t, algo) == 0,
               "a heuristic's result starts with its algorithm");

const char *cublasLtGetStatusString(cublasStatus_t status);
cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle);
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType_t type,
                                          uint64_t rows, uint64_t columns, int64_t stride);
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void *value, size_t size);
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *product, cublasComputeType_t compute,
                                        cudaDataType_t scale);
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t size);
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference);
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t size);
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *found);
cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_size, cudaStream_t stream);

#endif
