# Only the start-up and shutdown code of the binding may use the lifecycle. The rest goes through services/.
add_test(NAME binding_layers WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/pmpi/binding
         COMMAND sh -c "grep -rE --exclude-dir=startup 'include .pmpi/(lifecycle|binding/startup)/' .; test $? = 1")

if(NOT "mpich" IN_LIST MPITUNE_ABIS)
  return()
endif()

# mpitune knows the MPI's own code by the name libmpi. No real MPI has this version, so none can be loaded in its place.
add_library(fake_mpich SHARED fake_mpich.cc)
set_target_properties(fake_mpich PROPERTIES OUTPUT_NAME mpi SOVERSION fake CXX_VISIBILITY_PRESET default)
target_compile_options(fake_mpich PUBLIC -O0)
target_compile_definitions(fake_mpich PUBLIC MPICH_SKIP_MPICXX)
target_include_directories(fake_mpich PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(fake_mpich SYSTEM PUBLIC ${MPI_mpich_INCLUDE_DIRS})

add_executable(stand-in-rank stand_in_rank.c)
target_link_libraries(stand-in-rank PRIVATE fake_mpich)

# The workaround is compiled in as well, so that a test can give it a verdict without running trials.
add_executable(binding_tests binding_test.cc ${PROJECT_SOURCE_DIR}/pmpi/binding/workarounds/empty_windows.cc)
target_compile_definitions(binding_tests PRIVATE FRONT="$<TARGET_FILE:mpitune>" BINDING="$<TARGET_FILE:binding-mpich>"
                                                 STAND_IN_RANK="$<TARGET_FILE:stand-in-rank>")
target_link_libraries(binding_tests PRIVATE mpitune fake_mpich mpitune_checks GTest::gmock GTest::gtest_main)
add_dependencies(binding_tests binding-mpich mpitune-helper stand-in-rank)
gtest_discover_tests(binding_tests PROPERTIES TIMEOUT 60)
