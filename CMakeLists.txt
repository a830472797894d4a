cmake_minimum_required(VERSION 3.20)
project(mpitune VERSION 0.1.0 LANGUAGES C CXX)

option(MPITUNE_WARNINGS_AS_ERRORS "Stop the build at a warning" ON)
option(MPITUNE_PORTABLE_FRONT "Forward in C++ even where there is an assembly trampoline" OFF)
option(MPITUNE_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# GCC 12 reports an overlap that is not there in "text" + std::string.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    $<$<BOOL:${MPITUNE_WARNINGS_AS_ERRORS}>:-Werror>)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)

include(cmake/Dependencies.cmake)
include(cmake/Parts.cmake)

add_subdirectory(common)
add_subdirectory(platform)
add_subdirectory(tuner)
add_subdirectory(tracing)
add_subdirectory(pmpi)
add_subdirectory(tools)
if(MPITUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
