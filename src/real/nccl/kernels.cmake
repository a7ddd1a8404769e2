# A script that writes kernels.ptx, and the same as the text rh_kernel_image, into the current folder.
# With no NVCC the text is empty.
file(WRITE kernels.ptx "")
if(NVCC)
  # A fused multiply-add, or a subnormal flushed to zero, would give other bits than the mock's.
  execute_process(
    COMMAND ${NVCC} -allow-unsupported-compiler -Wno-deprecated-gpu-targets -ptx --fmad=false
            --ftz=false --prec-div=true -I${SOURCE}/src -I${SOURCE}/src/include
            ${SOURCE}/src/real/nccl/kernels.cu -o kernels.ptx
    RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "${NVCC} cannot compile the kernels; -DREHEARSE_KERNELS=OFF leaves them out")
  endif()

  # A driver refuses PTX whose header names a newer toolkit or GPU than its own, although these
  # kernels use nothing new. The header is lowered if the assembler finds that the code allows it.
  file(READ kernels.ptx ptx)
  string(REGEX REPLACE "\n\\.version [^\n]*\n\\.target [^\n]*" "\n.version 6.0\n.target sm_50" ptx
                       "${ptx}")
  file(WRITE lowered.ptx "${ptx}")
  execute_process(COMMAND ${NVCC} -Wno-deprecated-gpu-targets -cubin -Xptxas -O0 lowered.ptx -o
                          lowered.cubin RESULT_VARIABLE failure)
  if(NOT failure)
    file(RENAME lowered.ptx kernels.ptx)
  endif()
endif()

file(READ kernels.ptx hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE rh_kernel_image.c "const char rh_kernel_image[] = {${bytes}0};\n")
