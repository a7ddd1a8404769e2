# Each NAME_target.c is the program fuzz_NAME, and the test fuzz/NAME, which replays corpus/NAME.
# tests/fuzz/run sets REHEARSE_FUZZ, which puts libFuzzer's main in place of the replay's.
add_library(fuzz_support STATIC replay.c)
target_include_directories(fuzz_support PUBLIC ..)
target_link_libraries(fuzz_support PUBLIC rehearse_internal)
if(REHEARSE_FUZZ)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
endif()

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_target.c)
foreach(source ${targets})
  string(REPLACE "_target.c" "" name ${source})
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${corpus})
endforeach()
