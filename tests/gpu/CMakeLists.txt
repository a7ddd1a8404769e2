# It tests scripts. Under the sanitizers the conformance suite runs the same scenarios.
if(NOT REHEARSE_SANITIZE)
  add_test(NAME gpu/self-test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/self-test)
  set_tests_properties(gpu/self-test PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_library(gpu_vendor_abi OBJECT vendor_abi.c)
  target_include_directories(gpu_vendor_abi PRIVATE ${include_folders})
  target_include_directories(gpu_vendor_abi SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(gpu_vendor_abi PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
