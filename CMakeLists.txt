cmake_minimum_required(VERSION 3.20)
project(mpitune VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Makes MPI jobs start on a transport that works, and explains those that hang")

option(MPITUNE_TESTS "Build the tests" ON)
option(CMAKE_UNITY_BUILD "Compile each target as one file; OFF is slower at first, and quicker after an edit" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/CompileTime.cmake)
include(cmake/Layers.cmake)
include(cmake/Parts.cmake)

# The longest compilations start first.
add_subdirectory(pmpi)
add_subdirectory(tools)
add_subdirectory(common)
add_subdirectory(daemon)
add_subdirectory(tracing)
add_subdirectory(tuner)
add_subdirectory(platform)
add_subdirectory(protocol)
if(MPITUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_subdirectory(bench EXCLUDE_FROM_ALL)

include(cmake/Packaging.cmake)
mpitune_print_summary()
