mpitune_add_layer(mpitune_common . exchange LINK nlohmann_json::nlohmann_json Threads::Threads mpitune_sanitizers
                  ${CMAKE_DL_LIBS})
target_include_directories(mpitune_common SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
target_include_directories(mpitune_common SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(mpitune_common PUBLIC MPITUNE_VERSION="${PROJECT_VERSION}")
target_link_libraries(mpitune_common PRIVATE ZLIB::ZLIB)
mpitune_compile_as(cold mpitune_common)
