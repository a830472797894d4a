option(MPITUNE_WARNINGS_AS_ERRORS "Stop the build at a warning" ON)
set(MPITUNE_SANITIZE "" CACHE STRING "Sanitizers for all but the front: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Jobs do not load the modules that the dependencies came from.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# GCC 12 reports an overlap that is not there in "text" + std::string.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    $<$<BOOL:${MPITUNE_WARNINGS_AS_ERRORS}>:-Werror>)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)

# A trap is reported by ASan, which can write to a file. UBSan's own text would go to a helper's closed stderr.
add_library(mpitune_sanitizers INTERFACE)
if(MPITUNE_SANITIZE)
  set(flags -fsanitize=${MPITUNE_SANITIZE} -fsanitize-undefined-trap-on-error)
  target_compile_options(mpitune_sanitizers INTERFACE ${flags} -g1 -fno-omit-frame-pointer -Wno-error)
  target_link_options(mpitune_sanitizers INTERFACE ${flags})
endif()
