# Each AREA/NAME_test.c is a cmocka suite, known to CTest as AREA/NAME. Tests may see every layer.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC rehearse_internal PkgConfig::CMOCKA)
target_compile_definitions(
  test_support PUBLIC SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}")
# A cmocka test takes a state, which most have no use for.
target_compile_options(test_support PUBLIC -Wno-unused-parameter)

# For a test that this build cannot make.
function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source ${suites})
  string(REPLACE "_test.c" "" name ${source})
  string(REPLACE "/" "_" target ${name}_test)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE test_support)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>) # quicker to build
  add_dependencies(${target} rehearse_program)
  add_test(NAME ${name} COMMAND ${target})
endforeach()

# What the suites of generated programs share.
file(GLOB generator_sources CONFIGURE_DEPENDS generated/*.c)
list(FILTER generator_sources EXCLUDE REGEX "_test\\.c$")
add_library(test_generator STATIC ${generator_sources})
target_link_libraries(test_generator PUBLIC test_support)
foreach(name compiled programs races reduction regressions sim_time teardown wrong_programs)
  target_link_libraries(generated_${name}_test PRIVATE test_generator)
endforeach()

file(GLOB generated_job_sources CONFIGURE_DEPENDS diagnose/generated/*.c)
target_sources(diagnose_generated_test PRIVATE ${generated_job_sources})
target_link_libraries(diagnose_generated_test PRIVATE test_generator PkgConfig::ARCHIVE)

add_library(test_traced_job STATIC profiler/traced_job.c)
target_link_libraries(test_traced_job PUBLIC test_support)
foreach(name files measured replay)
  target_link_libraries(profiler_${name}_test PRIVATE test_traced_job)
endforeach()

# For suites that call the program's `main`, with faults around it.
add_library(test_main STATIC ../src/cli/main.c)
target_compile_definitions(test_main PRIVATE main=rehearse_main)
target_compile_options(test_main PRIVATE -Wno-missing-prototypes)
target_link_libraries(test_main PUBLIC rehearse_internal)
foreach(name store_hardship store_no_locks store_writes memory_commands)
  target_link_libraries(${name}_test PRIVATE test_main)
endforeach()

# It runs before a sanitizer has started, and must not have its calls turned into calls of itself.
add_library(test_allocator OBJECT memory/allocator.c)
target_link_libraries(test_allocator PUBLIC ${CMAKE_DL_LIBS})
target_compile_options(test_allocator PRIVATE -fno-sanitize=all -fno-builtin)
# In any build, these suites have arenas that allocate each object, so that each can fail.
add_library(test_arena OBJECT ../src/base/arena.c)
target_compile_definitions(test_arena PRIVATE RH_LARGEST_CHUNK=1)
target_link_libraries(test_arena PRIVATE rehearse_base)
foreach(name library commands)
  target_link_libraries(memory_${name}_test PRIVATE test_allocator test_arena)
endforeach()

# Built as a user's program is: it sees the public headers only.
add_executable(example_all_reduce example/all_reduce.c)
target_link_libraries(example_all_reduce PRIVATE rehearse)
add_test(NAME example/all_reduce COMMAND example_all_reduce)
add_executable(runtime_own_backend runtime/own_backend.c)
target_link_libraries(runtime_own_backend PRIVATE rehearse PkgConfig::CMOCKA)
target_compile_options(runtime_own_backend PRIVATE -Wno-unused-parameter)
add_test(NAME runtime/own_backend COMMAND runtime_own_backend)
add_executable(example_tools example/tools.c)
target_link_libraries(example_tools PRIVATE rehearse::tools)
add_test(NAME example/tools
         COMMAND example_tools ${PROJECT_SOURCE_DIR}/docs/guides/samples example_tools.db)

# The project in that folder is a user's, which .ci/install builds.
add_test(NAME package/interface
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/interface ${PROJECT_SOURCE_DIR}/src/include
                 $<TARGET_FILE:rehearse> $<TARGET_FILE:rehearse_shared>)
add_test(NAME package/tools_interface
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/interface ${PROJECT_SOURCE_DIR}/src/include
                 $<TARGET_FILE:rehearse-tools> $<TARGET_FILE:rehearse-tools_shared> tools)

add_test(NAME structure/check COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/structure/check ${PROJECT_BINARY_DIR})

# The count depends on the optimizer, and the sanitizers do not run under valgrind.
find_program(REHEARSE_VALGRIND valgrind)
if(REHEARSE_SANITIZE OR CMAKE_C_FLAGS MATCHES -fsanitize)
  add_skipped_test(sim/instructions "callgrind is too slow under the sanitizers")
elseif(NOT CMAKE_BUILD_TYPE STREQUAL Release)
  add_skipped_test(sim/instructions "the build is not a Release")
elseif(NOT REHEARSE_VALGRIND)
  add_skipped_test(sim/instructions "there is no valgrind")
else()
  add_test(NAME sim/instructions COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sim/instructions
                                         ${REHEARSE_VALGRIND} $<TARGET_FILE:bench_unrecorded>)
endif()

add_subdirectory(fuzz)
add_subdirectory(lookalike)

# Debian's python3-* packages are for the system's Python, which need not be first on the path.
find_program(REHEARSE_PYTHON python3 HINTS /usr/bin)
add_executable(scenario_verdicts scenario/verdicts.c)
target_link_libraries(scenario_verdicts PRIVATE rehearse_internal)
# These start so many runs that they are slow under the sanitizers.
if(REHEARSE_PYTHON AND NOT REHEARSE_SANITIZE)
  add_test(NAME scenario/schema
           COMMAND ${REHEARSE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/scenario/schema_test.py
                   $<TARGET_FILE:scenario_verdicts>)
  set_tests_properties(scenario/schema PROPERTIES SKIP_RETURN_CODE 77)
  add_test(NAME guides/run COMMAND ${REHEARSE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/guides/run
                                   --build ${PROJECT_BINARY_DIR})
elseif(NOT REHEARSE_PYTHON)
  add_skipped_test(scenario/schema "there is no Python")
  add_skipped_test(guides/run "there is no Python")
endif()
