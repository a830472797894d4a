find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${sources})
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE MPITUNE_SOURCE="${PROJECT_SOURCE_DIR}")
target_include_directories(unit_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE mpitune_tools mpitune_checks mpitune_lifecycle GTest::gmock GTest::gtest_main rapidcheck)
gtest_discover_tests(unit_tests PROPERTIES TIMEOUT 60)

add_subdirectory(binding)
add_subdirectory(front)

# These are compiled by the system tests, for each MPI. This target only lets the compiler and clang-tidy see them.
list(GET MPITUNE_ABIS 0 abi)
file(GLOB sources CONFIGURE_DEPENDS system/programs/*.c system/programs/pmix/*.c
     ${PROJECT_SOURCE_DIR}/tools/demo/*.c ${PROJECT_SOURCE_DIR}/bench/*.c)
if(NOT LIBFABRIC_FOUND)
  list(FILTER sources EXCLUDE REGEX stuck_provider)
endif()
add_library(test_programs OBJECT ${sources})
set_target_properties(test_programs PROPERTIES UNITY_BUILD OFF)
target_include_directories(test_programs SYSTEM PRIVATE ${MPI_${abi}_INCLUDE_DIRS} ${PMIX_INCLUDE_DIRS})
target_compile_options(test_programs PRIVATE -fopenmp)
