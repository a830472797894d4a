file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(mpitune_platform STATIC ${sources})
target_include_directories(mpitune_platform SYSTEM PUBLIC ${LIBFABRIC_INCLUDE_DIRS}
                           PRIVATE ${UCX_INCLUDE_DIRS} ${HWLOC_INCLUDE_DIRS} ${LIBDW_INCLUDE_DIRS})
target_compile_definitions(mpitune_platform PUBLIC MPITUNE_HAVE_LIBFABRIC=$<BOOL:${LIBFABRIC_FOUND}>
                                                   MPITUNE_HAVE_UCX=$<BOOL:${UCX_FOUND}>)
target_link_libraries(mpitune_platform PUBLIC mpitune_common)
