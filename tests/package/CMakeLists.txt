# A user's project. It takes an installed rehearse, or with -DURL=... fetches one.
cmake_minimum_required(VERSION 3.16)
project(user LANGUAGES C)
enable_testing()

if(URL)
  include(FetchContent)
  FetchContent_Declare(rehearse GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(rehearse)
else()
  find_package(rehearse 0.1 REQUIRED)
endif()

add_executable(user ../example/all_reduce.c)
target_link_libraries(user PRIVATE rehearse::rehearse)

add_executable(user_static ../example/all_reduce.c)
target_link_libraries(user_static PRIVATE rehearse::static)

if(TARGET rehearse::tools)
  foreach(library tools tools_static)
    add_executable(user_${library} ../example/tools.c)
    target_link_libraries(user_${library} PRIVATE rehearse::${library})
  endforeach()
endif()
