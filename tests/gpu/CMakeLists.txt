# It tests scripts. Under the sanitizers the conformance suite runs the same scenarios.
if(NOT REHEARSE_SANITIZE)
  add_test(NAME gpu/self-test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/self-test)
  set_tests_properties(gpu/self-test PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endif()
