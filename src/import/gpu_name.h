// The names that CUDA gives GPUs. Later drivers put "NVIDIA" in front of the same model.
#ifndef RH_IMPORT_GPU_NAME_H
#define RH_IMPORT_GPU_NAME_H

#include <stdbool.h>

bool rh_is_same_gpu_model(const char *a, const char *b);

// The same, but one name may have lost its last words, or gained some, to other output.
bool rh_may_be_same_gpu_model(const char *a, const char *b);

#endif
