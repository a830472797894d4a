file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(mpitune_tuner STATIC ${sources})
target_include_directories(mpitune_tuner SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
target_link_libraries(mpitune_tuner PUBLIC mpitune_platform PRIVATE ZLIB::ZLIB)
