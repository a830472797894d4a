# fmt is compiled in: its shared library would load a C++ runtime into the program.
add_library(mpitune_common STATIC
  catalogue.cc
  channel.cc
  config.cc
  config_file.cc
  environment.cc
  fd.cc
  files.cc
  finding.cc
  json.cc
  layout.cc
  lines.cc
  log.cc
  process.cc
  redirect.cc
  rule.cc
  settings.cc
  text.cc)
target_include_directories(mpitune_common PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(mpitune_common SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(mpitune_common PUBLIC MPITUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(mpitune_common PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
