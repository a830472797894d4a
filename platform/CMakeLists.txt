mpitune_add_layer(mpitune_platform . LINK mpitune_common)
target_include_directories(mpitune_platform SYSTEM PUBLIC ${LIBFABRIC_INCLUDE_DIRS})
target_compile_definitions(mpitune_platform PUBLIC MPITUNE_HAVE_LIBFABRIC=$<BOOL:${LIBFABRIC_FOUND}>
                                                   MPITUNE_HAVE_UCX=$<BOOL:${UCX_FOUND}>)

# It can hang, and it brings libraries of which an MPI may have its own copies. No process that loads an MPI links it.
mpitune_add_layer(mpitune_inspect inspect LINK mpitune_platform PkgConfig::HWLOC PkgConfig::LIBDW)
target_include_directories(mpitune_inspect SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
mpitune_compile_as(cold mpitune_platform mpitune_inspect)
