# The suites are declared in the folder above. These call the look-alike from their own process.
foreach(name values rules lifetime streams memory graphs capture tuning)
  target_link_libraries(lookalike_${name}_test PRIVATE lookalike_nccl Threads::Threads)
endforeach()

foreach(name guest race_guest)
  add_executable(lookalike_${name} ${name}.c)
  target_include_directories(lookalike_${name} PRIVATE ${include_folders} ..)
  target_link_libraries(lookalike_${name} PRIVATE lookalike_nccl Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_dependencies(lookalike_races_test lookalike_race_guest)
foreach(suite lookalike_exec lookalike_hangs cli_help)
  add_dependencies(${suite}_test lookalike_guest)
endforeach()

# The same guest, built as a user's program is. With NVIDIA's headers, nccl/abi.h compiles only if
# each of its constants and prototypes is theirs.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND CUDAToolkit_VERSION_MAJOR EQUAL 13)
  find_path(NCCL_HEADERS nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
endif()
if(NOT TARGET CUDA::cudart OR NOT NCCL_HEADERS OR NOT NCCL_LIBRARY)
  add_skipped_test(lookalike/vendor_guest "there is no CUDA 13 with NCCL's headers")
  return()
endif()
add_executable(lookalike_vendor_guest guest.c)
target_compile_definitions(lookalike_vendor_guest PRIVATE RH_VENDOR_HEADERS)
target_include_directories(lookalike_vendor_guest PRIVATE ${include_folders} ..)
target_include_directories(lookalike_vendor_guest SYSTEM PRIVATE ${NCCL_HEADERS})
target_link_libraries(
  lookalike_vendor_guest PRIVATE CUDA::cudart ${NCCL_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(lookalike_vendor_guest PRIVATE LINKER:--enable-new-dtags)
set_target_properties(lookalike_vendor_guest PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME lookalike/vendor_guest
         COMMAND rehearse_program exec --db vendor.db -- $<TARGET_FILE:lookalike_vendor_guest> threads)
