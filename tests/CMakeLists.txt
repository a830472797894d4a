find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_executable(unit_tests
  unit/cache_test.cc
  unit/change_test.cc
  unit/checks_test.cc
  unit/config_test.cc
  unit/diagnosis_test.cc
  unit/export_test.cc
  unit/fabrics_test.cc
  unit/journal_test.cc
  unit/platform_test.cc
  unit/reference_test.cc
  unit/rendezvous_test.cc
  unit/search_test.cc)
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE MPITUNE_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE mpitune_pmpi mpitune_export GTest::gmock GTest::gtest_main rapidcheck)
gtest_discover_tests(unit_tests PROPERTIES TIMEOUT 60)

# These are compiled by the system tests, for each MPI. This target only lets the compiler and clang-tidy see them.
list(GET MPITUNE_ABIS 0 abi)
add_library(test_programs OBJECT system/programs/app.c system/programs/count_yields.c
            system/programs/refuse_empty_window.c system/programs/unknown_mpi.c ${PROJECT_SOURCE_DIR}/tools/demo/demo.c ${PROJECT_SOURCE_DIR}/bench/measure.c
            $<$<BOOL:${LIBFABRIC_FOUND}>:system/programs/stuck_provider.c>)
target_include_directories(test_programs SYSTEM PRIVATE ${MPI_${abi}_INCLUDE_DIRS})
