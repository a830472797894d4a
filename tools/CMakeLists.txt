add_executable(mpitune-helper helper/main.cc)
target_link_libraries(mpitune-helper PRIVATE mpitune_daemon mpitune_agent mpitune_tracing)
mpitune_place(mpitune-helper libexec/mpitune)
mpitune_compile_as(cold mpitune-helper)

add_executable(mpitune-trial trial/main.cc trial/leftovers.cc trial/ports.cc)
mpitune_use_own_headers(mpitune-trial trial)
target_link_libraries(mpitune-trial PRIVATE mpitune_tuner)
set_target_properties(mpitune-trial PROPERTIES ENABLE_EXPORTS ON)
mpitune_keep_private(mpitune-trial open open64 mkstemp mkstemp64 shm_open shmget socket shutdown close)
mpitune_place(mpitune-trial libexec/mpitune)
mpitune_compile_as(cold mpitune-trial)

mpitune_add_abi_modules(trial EXPORT mpitune_trial SOURCES trial/steps.cc HEADERS trial LINK mpitune_tuner)
list(TRANSFORM MPITUNE_ABIS PREPEND trial- OUTPUT_VARIABLE trial_modules)
mpitune_compile_as(cold ${trial_modules})

# What the subcommands do, apart from their options, so that it can be tested.
mpitune_add_layer(mpitune_tools doctor export jobs launcher report run status
                  LINK mpitune_daemon mpitune_agent mpitune_tracing)
mpitune_compile_as(cold mpitune_tools)

file(GLOB sources CONFIGURE_DEPENDS command/*.cc)
add_executable(mpitune_command ${sources})
set_target_properties(mpitune_command PROPERTIES OUTPUT_NAME mpitune)
mpitune_use_own_headers(mpitune_command command)
target_link_libraries(mpitune_command PRIVATE mpitune_tools CLI11::CLI11)
mpitune_compile_as(cold mpitune_command)
mpitune_place(mpitune_command bin)
