rehearse_layer(src/real/nccl rehearse_real ${CMAKE_DL_LIBS})

# The kernels go into the program as PTX, which NVIDIA's driver compiles for whatever GPU it finds.
option(REHEARSE_KERNELS "Build the nccl backend's CUDA kernels, if nvcc is found" ON)
set(nvcc "")
if(REHEARSE_KERNELS)
  find_program(REHEARSE_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
               PATH_SUFFIXES bin)
endif()
if(REHEARSE_KERNELS AND REHEARSE_NVCC)
  # nvcc needs a C++ compiler, which the rest of the build does not.
  file(WRITE ${PROJECT_BINARY_DIR}/probe.cu "")
  execute_process(COMMAND ${REHEARSE_NVCC} -allow-unsupported-compiler -ptx probe.cu
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE failure
                  OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(failure)
    message(STATUS "${REHEARSE_NVCC} does not work: ${complaint}")
  else()
    set(nvcc ${REHEARSE_NVCC})
  endif()
endif()
if(NOT nvcc)
  message(STATUS "Building without CUDA kernels: on GPUs, no fill, combine, compute or id thunk, "
                 "and no reduction that NCCL lacks")
endif()

file(GLOB kernel_headers CONFIGURE_DEPENDS src/real/kernels/*.h src/include/rehearse/*.h)
add_custom_command(
  OUTPUT rh_kernel_image.c
  COMMAND ${CMAKE_COMMAND} -DNVCC=${nvcc} -DSOURCE=${PROJECT_SOURCE_DIR} -P
          ${CMAKE_CURRENT_LIST_DIR}/kernels.cmake
  DEPENDS src/real/nccl/kernels.cu src/real/nccl/kernels.cmake ${kernel_headers} ${nvcc}
  VERBATIM)
target_sources(rehearse_nccl PRIVATE ${PROJECT_BINARY_DIR}/rh_kernel_image.c)
