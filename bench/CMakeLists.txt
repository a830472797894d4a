add_executable(bench-convert convert.cc)
target_link_libraries(bench-convert PRIVATE mpitune_tracing)
add_executable(bench-hang hang.cc)
target_link_libraries(bench-hang PRIVATE mpitune_diagnosis)
