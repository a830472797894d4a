add_executable(bench-convert convert.cc)
target_link_libraries(bench-convert PRIVATE mpitune_tracing mpitune_outside_ranks)
