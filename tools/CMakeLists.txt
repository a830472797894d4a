add_executable(mpitune-helper helper/main.cc)
target_link_libraries(mpitune-helper PRIVATE mpitune_pmpi)
target_link_options(mpitune-helper PRIVATE -static-libstdc++)  # it starts sooner
mpitune_place(mpitune-helper libexec/mpitune)

add_executable(mpitune-trial trial/main.cc trial/leftovers.cc)
target_link_libraries(mpitune-trial PRIVATE mpitune_tuner)
set_target_properties(mpitune-trial PROPERTIES ENABLE_EXPORTS ON)
mpitune_keep_private(mpitune-trial open open64 mkstemp mkstemp64 shm_open shmget)
mpitune_place(mpitune-trial libexec/mpitune)

mpitune_add_abi_modules(trial EXPORT mpitune_trial SOURCES trial/steps.cc LINK mpitune_tuner)

add_library(mpitune_export STATIC command/export.cc)
target_link_libraries(mpitune_export PUBLIC mpitune_common)

add_executable(mpitune_command command/cache.cc command/config.cc command/find_mpi.cc command/main.cc command/trace.cc
                               command/tune.cc)
set_target_properties(mpitune_command PROPERTIES OUTPUT_NAME mpitune)
target_link_libraries(mpitune_command PRIVATE mpitune_export mpitune_tuner mpitune_tracing CLI11::CLI11)
mpitune_place(mpitune_command bin)
