add_executable(bench-convert convert.cc)
target_link_libraries(bench-convert PRIVATE mpitune_tracing mpitune_outside_ranks)
add_executable(bench-hang hang.cc)
target_link_libraries(bench-hang PRIVATE mpitune_pmpi mpitune_outside_ranks)
