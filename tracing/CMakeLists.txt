file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(mpitune_tracing STATIC ${sources})
target_link_libraries(mpitune_tracing PUBLIC mpitune_platform PRIVATE PkgConfig::OTF2 ZLIB::ZLIB)
