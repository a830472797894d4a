set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/function_list.h ${generated}/wrappers.inc
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/api/generate.py
          ${CMAKE_CURRENT_SOURCE_DIR}/api/functions.toml ${generated}
  DEPENDS api/generate.py api/functions.toml)
add_library(mpitune_api INTERFACE ${generated}/function_list.h ${generated}/wrappers.inc)
target_include_directories(mpitune_api INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

# The front uses libc alone. It is always optimised, since its stubs must end in tail calls.
add_library(mpitune SHARED front/bind.cc front/exports.cc)
target_compile_options(mpitune PRIVATE -O2 -fno-exceptions -fno-rtti)
target_compile_definitions(mpitune PRIVATE $<$<BOOL:${MPITUNE_PORTABLE_FRONT}>:MPITUNE_PORTABLE_FRONT>)
target_link_libraries(mpitune PRIVATE mpitune_api Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(mpitune PRIVATE -Wl,-u,PMPI_Init)
mpitune_place(mpitune lib)

add_library(mpitune_pmpi STATIC
  checks/rules.cc
  lifecycle/lifecycle.cc
  lifecycle/start_up_notes.cc
  watchdog/diagnosis.cc
  watchdog/helper_link.cc
  watchdog/host_helper.cc
  watchdog/recorder.cc
  watchdog/views.cc
  watchdog/watchdog.cc)
target_link_libraries(mpitune_pmpi PUBLIC mpitune_tuner mpitune_tracing)

mpitune_add_abi_modules(binding EXPORT mpitune_bind LINK mpitune_pmpi mpitune_api SOURCES
  binding/bind.cc
  binding/call.cc
  binding/communicators.cc
  binding/handwritten.cc
  binding/validation.cc)
