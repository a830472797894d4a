# fmt is compiled in: its shared library would load a C++ runtime into the program.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(mpitune_common STATIC ${sources})
target_include_directories(mpitune_common PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(mpitune_common SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(mpitune_common PUBLIC MPITUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(mpitune_common PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads
                                            mpitune_sanitizers ${CMAKE_DL_LIBS})
