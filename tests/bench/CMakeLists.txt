add_executable(bench_enqueue enqueue.c bare_loop.c)
target_link_libraries(bench_enqueue PRIVATE rehearse_internal)
set_target_properties(bench_enqueue PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bench_enqueue rehearse_program)

# What the scripts here need.
foreach(name measure unrecorded)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE rehearse_internal)
  set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
add_custom_target(bench_speed DEPENDS bench_measure bench_unrecorded rehearse_program)

# `ring` builds its peer with SimGrid's compiler. Here that one only gets the linter's flags.
if(TARGET MPI::MPI_C)
  foreach(name ring_mpi peer_mpi)
    add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.c)
    target_link_libraries(bench_${name} PRIVATE MPI::MPI_C)
    set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endforeach()
endif()

add_executable(bench_accuracy accuracy.c accuracy_data.c)
target_link_libraries(bench_accuracy PRIVATE rehearse_internal)
set_target_properties(bench_accuracy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME sim/accuracy COMMAND bench_accuracy ${PROJECT_SOURCE_DIR}/../shared/data --quick)
set_tests_properties(sim/accuracy PROPERTIES SKIP_RETURN_CODE 77)

add_executable(bench_kernels kernels.c kernel_fit.c accuracy_data.c)
target_link_libraries(bench_kernels PRIVATE rehearse_internal)
set_target_properties(bench_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME sim/kernel_accuracy COMMAND bench_kernels ${PROJECT_SOURCE_DIR}/../shared/data --quick)
set_tests_properties(sim/kernel_accuracy PROPERTIES SKIP_RETURN_CODE 77)

add_executable(bench_steps steps.c steps_data.c steps_fit.c)
target_link_libraries(bench_steps PRIVATE rehearse_internal)
set_target_properties(bench_steps PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
