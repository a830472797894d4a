add_executable(mpitune-helper helper/guard.cc helper/host.cc helper/main.cc)
target_link_libraries(mpitune-helper PRIVATE mpitune_pmpi mpitune_outside_ranks)
target_link_options(mpitune-helper PRIVATE -static-libstdc++)  # it starts sooner
mpitune_place(mpitune-helper libexec/mpitune)

add_executable(mpitune-trial trial/main.cc trial/leftovers.cc trial/ports.cc)
target_link_libraries(mpitune-trial PRIVATE mpitune_tuner)
set_target_properties(mpitune-trial PROPERTIES ENABLE_EXPORTS ON)
mpitune_keep_private(mpitune-trial open open64 mkstemp mkstemp64 shm_open shmget socket close)
mpitune_place(mpitune-trial libexec/mpitune)

mpitune_add_abi_modules(trial EXPORT mpitune_trial SOURCES trial/steps.cc LINK mpitune_tuner)

# What the subcommands do, apart from their options, so that it can be tested.
file(GLOB sources CONFIGURE_DEPENDS doctor/*.cc export/*.cc launcher/*.cc report/*.cc run/*.cc status/*.cc)
add_library(mpitune_tools STATIC ${sources})
target_link_libraries(mpitune_tools PUBLIC mpitune_pmpi mpitune_outside_ranks)
mpitune_cold(mpitune_tools)

file(GLOB sources CONFIGURE_DEPENDS command/*.cc)
add_executable(mpitune_command ${sources})
set_target_properties(mpitune_command PROPERTIES OUTPUT_NAME mpitune)
target_link_libraries(mpitune_command PRIVATE mpitune_tools CLI11::CLI11)
mpitune_cold(mpitune_command)
mpitune_place(mpitune_command bin)
