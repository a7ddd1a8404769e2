// What programs link against but the look-alike cannot do. A call of one ends the program: if a
// launch were ignored, or merely returned an error, a broken run could go on to print OK.
#include "mock/lookalike/client/unsupported.h"

#define RUN_KERNELS \
  "run a CUDA kernel; use a mode of the program that launches none, such as nccl-tests' -c 0"
#define EDIT_GRAPHS "make or change a CUDA graph other than by capturing a stream"
#define USE_SYMBOLS "reach the variables of device code"
#define SHARE_MEMORY "share memory with another process"

REFUSE(cudaLaunchKernel, RUN_KERNELS)
REFUSE(cudaLaunchKernelExC, RUN_KERNELS)
REFUSE(cudaLaunchCooperativeKernel, RUN_KERNELS)
REFUSE(__cudaLaunchKernel, RUN_KERNELS)
REFUSE(cudaFuncGetAttributes, RUN_KERNELS)
REFUSE(cudaFuncSetAttribute, RUN_KERNELS)
REFUSE(__cudaGetKernel, RUN_KERNELS)
REFUSE(__cudaPushCallConfiguration, RUN_KERNELS)
REFUSE(__cudaPopCallConfiguration, RUN_KERNELS)
REFUSE(cudaGraphCreate, EDIT_GRAPHS)
REFUSE(cudaGraphExecUpdate, EDIT_GRAPHS)
REFUSE(cudaStreamBeginCaptureToGraph, EDIT_GRAPHS)
REFUSE(cudaStreamUpdateCaptureDependencies, EDIT_GRAPHS)
REFUSE(cudaMemcpyToSymbol, USE_SYMBOLS)
REFUSE(cudaMemcpyFromSymbol, USE_SYMBOLS)
REFUSE(cudaGetSymbolAddress, USE_SYMBOLS)
REFUSE(__cudaRegisterManagedVar, USE_SYMBOLS)
REFUSE(cudaIpcGetMemHandle, SHARE_MEMORY)
REFUSE(cudaIpcOpenMemHandle, SHARE_MEMORY)
REFUSE(cudaIpcCloseMemHandle, SHARE_MEMORY)

// A program that nvcc compiled registers its kernels as it starts, whether or not it launches any.
static void *no_binary;

ACCEPT(__cudaRegisterFatBinary, void *, &no_binary)
ACCEPT(__cudaRegisterFatBinaryEnd, int, 0)
ACCEPT(__cudaUnregisterFatBinary, int, 0)
ACCEPT(__cudaRegisterFunction, int, 0)
ACCEPT(__cudaRegisterVar, int, 0)
ACCEPT(__cudaInitModule, int, 0)
ACCEPT(__cudaRegisterHostVar, int, 0)
ACCEPT(__cudaRegisterUnifiedTable, int, 0)

// There is no profiler to tell.
ACCEPT(cudaProfilerStart, int, 0)
ACCEPT(cudaProfilerStop, int, 0)
