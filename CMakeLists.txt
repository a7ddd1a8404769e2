cmake_minimum_required(VERSION 3.16)
project(rehearse LANGUAGES C)

string(COMPARE EQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} is_top_level)
if(is_top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo" FORCE)
  endif()
endif()
option(REHEARSE_PROGRAM "Build the program as well as the library" ${is_top_level})
option(REHEARSE_TESTS "Build the tests and benchmarks, with the program" ${is_top_level})
option(REHEARSE_INSTALL "Give 'cmake --install' something to install" ${is_top_level})
option(REHEARSE_MPI "Build the mpi backend, if MPI is installed" ON)
option(REHEARSE_STRICT "Treat warnings as errors" OFF)
option(REHEARSE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# A parent's would hide the public names, and make static names collide.
unset(CMAKE_C_VISIBILITY_PRESET)
set(CMAKE_UNITY_BUILD OFF)

add_compile_definitions(_GNU_SOURCE)
# Assertions stay on in every build, and name their file from the project's root.
add_compile_options(-UNDEBUG -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
                    -fmacro-prefix-map=${PROJECT_BINARY_DIR}/=)
# src/package/library.cmake hides the private names, which it can only in machine code.
add_compile_options(-fno-lto)
# Without contraction a float's bits do not depend on the instruction set.
add_compile_options(
  -ffp-contract=off -fno-semantic-interposition
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wformat=2 -Wundef
  -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wvla -Wno-missing-field-initializers)
if(REHEARSE_STRICT)
  add_compile_options(-Werror)
endif()
if(REHEARSE_SANITIZE)
  add_compile_definitions(RH_SANITIZED RH_LARGEST_CHUNK=1)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Functions and what pkg-config finds are seen by a parent project too, hence their prefixes.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(REHEARSE_YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(REHEARSE_XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# Makes the target rehearse_NAME of a folder and its subfolders, but for those that are layers of
# their own. A header is included by its path, less any leading "src/".
function(rehearse_layer folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.c)
  foreach(inner ${inner_layers})
    if(inner MATCHES "^${folder}/")
      list(FILTER sources EXCLUDE REGEX "^${inner}/")
    endif()
  endforeach()
  add_library(rehearse_${name} OBJECT ${sources})
  target_include_directories(rehearse_${name} PUBLIC ${include_folders})
  target_link_libraries(rehearse_${name} PUBLIC ${ARGN})
  set(layers ${layers} rehearse_${name} PARENT_SCOPE)

  # tests/structure/check holds the layer to these folders: its own, and all that those named may use.
  set(usable ${folder})
  foreach(used ${ARGN})
    list(APPEND usable ${usable_by_${used}})
  endforeach()
  list(REMOVE_DUPLICATES usable)
  set(usable_by_rehearse_${name} ${usable} PARENT_SCOPE)
  list(JOIN usable " " line)
  file(APPEND ${PROJECT_BINARY_DIR}/layers.txt "${line}\n")
endfunction()

# Adds files to a layer as `const rh_embedded_file SYMBOL[]`, which ends with an entry of no name.
function(rehearse_embed layer symbol pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(code "#include \"base/embedded_file.h\"\nconst rh_embedded_file ${symbol}[] = {\n")
  foreach(file ${files})
    get_filename_component(stem ${file} NAME_WE)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${hex})
    string(APPEND code "{\"${stem}\", (const char[]){${bytes} 0}},\n")
  endforeach()
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/${symbol}.c CONTENT "${code}{0}};\n")
  target_sources(rehearse_${layer} PRIVATE ${PROJECT_BINARY_DIR}/${symbol}.c)
endfunction()

set(include_folders ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/include)
set(inner_layers
    mock/lookalike mock/lookalike/protocol mock/lookalike/client
    mock/lookalike/client/cudart mock/lookalike/client/nccl src/real/nccl src/real/mpi src/real/mpi/module
    src/backends/dispatch
    src/import/flight_recorder src/import/hlo src/import/nccl_log src/import/nccl_tests
    src/import/nccl_inspector src/import/nccl_topology
    src/import/console src/import/journal src/import/recording src/import/torch_profiler src/import/trace_files)
set(layers "")
file(WRITE ${PROJECT_BINARY_DIR}/layers.txt "")
rehearse_layer(src/base PkgConfig::REHEARSE_XXHASH m)
rehearse_layer(src/expression rehearse_base)
rehearse_layer(src/yaml rehearse_base PkgConfig::REHEARSE_YAML)
rehearse_layer(src/cpu rehearse_expression Threads::Threads)
rehearse_layer(src/runtime rehearse_cpu)
rehearse_layer(src/run rehearse_runtime)
rehearse_layer(src/scenario rehearse_runtime rehearse_yaml)
rehearse_layer(src/shrink rehearse_scenario)
rehearse_layer(mock rehearse_runtime)
rehearse_layer(sim rehearse_mock rehearse_yaml)
rehearse_layer(src/search rehearse_mock rehearse_run)
# Nothing reads floating-point exceptions, and keeping them exact would keep loops from vectorizing.
target_compile_options(rehearse_cpu PRIVATE -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64")
  set_source_files_properties(src/cpu/loops/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c")
endif()
rehearse_embed(sim rh_presets sim/machines/*.yaml)

# The layers so far are the library.
include(src/package/library.cmake)
rehearse_library(rehearse SHARED rehearse STATIC static FOLDERS rehearse
                 PACKAGES REHEARSE_YAML REHEARSE_XXHASH
                 DESCRIPTION "Runs GPU collectives on a mock or in a simulator")
if(NOT REHEARSE_PROGRAM)
  return()
endif()

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
set(oldest_sqlite 3.37)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=${oldest_sqlite})
rehearse_layer(src/store rehearse_runtime PkgConfig::SQLITE PkgConfig::JANSSON PkgConfig::ZLIB)
rehearse_layer(src/real rehearse_runtime Threads::Threads)
rehearse_layer(src/import/nccl_topology rehearse_sim PkgConfig::EXPAT)
rehearse_layer(src/backends rehearse_sim rehearse_real rehearse_nccl_topology)
rehearse_layer(src/record rehearse_backends rehearse_store rehearse_scenario)
rehearse_layer(src/compare rehearse_store rehearse_backends)
rehearse_layer(src/import rehearse_scenario PkgConfig::JANSSON PkgConfig::ARCHIVE)
rehearse_layer(src/trace rehearse_import)
rehearse_layer(src/import/hlo rehearse_import)
rehearse_layer(src/import/nccl_tests rehearse_import)
rehearse_layer(src/import/nccl_inspector rehearse_nccl_tests)
rehearse_layer(src/import/recording rehearse_trace rehearse_mock)
rehearse_layer(src/import/journal rehearse_trace)
rehearse_layer(src/import/nccl_log rehearse_trace)
rehearse_layer(src/import/flight_recorder rehearse_trace)
rehearse_layer(src/import/console rehearse_nccl_log rehearse_flight_recorder)
rehearse_layer(src/import/trace_files rehearse_console)
rehearse_layer(src/import/torch_profiler rehearse_flight_recorder rehearse_sim PkgConfig::YAJL)
rehearse_layer(src/diagnose rehearse_trace_files rehearse_mock)
rehearse_layer(src/workloads/bench rehearse_nccl_tests rehearse_sim rehearse_store)
rehearse_layer(src/workloads/llm rehearse_scenario)
rehearse_embed(llm rh_llm_frameworks src/workloads/llm/frameworks/*.yaml)
rehearse_layer(src/importers rehearse_diagnose rehearse_hlo rehearse_torch_profiler rehearse_bench
               rehearse_nccl_inspector rehearse_nccl_topology)

# The layers so far are the second library. It holds the first, whose private names it uses.
rehearse_library(rehearse-tools SHARED tools STATIC tools_static FOLDERS rehearse rehearse/tools
                 PACKAGES REHEARSE_YAML REHEARSE_XXHASH JANSSON ARCHIVE YAJL EXPAT SQLITE ZLIB
                 DESCRIPTION "rehearse, with importing, diagnosing, recording and comparing")

rehearse_layer(src/report rehearse_compare)
rehearse_layer(src/planner rehearse_llm rehearse_record rehearse_run)
rehearse_layer(src/calibrate rehearse_importers)
include(src/real/nccl/nccl.cmake)
rehearse_layer(src/real/mpi rehearse_real ${CMAKE_DL_LIBS})
rehearse_layer(mock/lookalike/protocol rehearse_nccl)
rehearse_layer(mock/lookalike rehearse_protocol rehearse_recording)
rehearse_layer(src/workers rehearse_backends rehearse_nccl rehearse_mpi rehearse_run rehearse_lookalike
               PkgConfig::JANSSON)
rehearse_layer(src/shapes rehearse_workers rehearse_journal)
rehearse_layer(src/backends/dispatch rehearse_workers rehearse_search)
rehearse_layer(src/reproduce rehearse_dispatch rehearse_shrink)
rehearse_layer(src/sweep rehearse_reproduce rehearse_record rehearse_compare rehearse_import)
rehearse_layer(src/cli ${layers})
rehearse_embed(cli rh_help_texts src/cli/texts/*)
rehearse_embed(cli rh_named_queries results/*.sql)
rehearse_embed(store rh_migrations src/store/migrations/*.sql)
rehearse_embed(report rh_page_styles src/report/styles/*.css)
rehearse_embed(report rh_page_scripts src/report/scripts/*.js)

# It takes every object of every layer, so a name that two of them define does not link.
add_executable(rehearse_program)
set_target_properties(rehearse_program PROPERTIES OUTPUT_NAME rehearse)
target_link_libraries(rehearse_program PRIVATE ${layers})
add_dependencies(rehearse_program rehearse rehearse_shared rehearse-tools rehearse-tools_shared)

# The same with the private names and headers of all layers, for tests and benchmarks.
add_library(rehearse_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(rehearse_internal PUBLIC ${layers})

# The program writes its own man page and completion, so they cannot drift from its options.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    TARGET rehearse_program POST_BUILD
    COMMAND rehearse_program help --man > rehearse.1
    COMMAND rehearse_program help --bash-completion > rehearse.bash
    BYPRODUCTS rehearse.1 rehearse.bash)
endif()

include(mock/lookalike/lookalike.cmake)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/adapter ${PROJECT_BINARY_DIR}/adapter SYMBOLIC)

include(src/real/mpi/module/module.cmake)

if(REHEARSE_INSTALL OR SKBUILD)
  include(src/package/program.cmake)
endif()

if(REHEARSE_TESTS)
  pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
  enable_testing()
  add_subdirectory(tests/bench)
  add_subdirectory(tests/gpu)
  if(CMOCKA_FOUND)
    add_subdirectory(tests)
  endif()
endif()
