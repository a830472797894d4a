# What keeps the build short, besides common/encoding.h and common/fmt_library.cc.

# With CMAKE_UNITY_BUILD a target is one translation unit, so names in its anonymous namespaces must differ.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# GCC otherwise spends a tenth of its time collecting garbage.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=600000>)

# Code that does not run for each MPI call or each event is cold, and compiles in two thirds of the time.
set(MPITUNE_OPTIONS_hot "")
set(MPITUNE_OPTIONS_cold $<$<CONFIG:Release>:-O1>)

# A precompiled header serves only targets with its own options.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
foreach(kind IN ITEMS hot cold)
  add_library(mpitune_${kind}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  target_compile_options(mpitune_${kind}_headers PRIVATE ${MPITUNE_OPTIONS_${kind}})
  target_link_libraries(mpitune_${kind}_headers PRIVATE Threads::Threads mpitune_sanitizers)
  target_include_directories(mpitune_${kind}_headers SYSTEM PRIVATE ${FMT_INCLUDE_DIR})
  target_precompile_headers(mpitune_${kind}_headers PRIVATE <algorithm> <atomic> <deque> <filesystem> <functional> <map>
                            <memory> <mutex> <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector>
                            <fmt/format.h>)
endforeach()

# mpitune_compile_as(hot|cold TARGET...)
function(mpitune_compile_as kind)
  foreach(target IN LISTS ARGN)
    # A dependency's own options can make the precompiled header unfit, and the compiler then reads the headers again.
    target_compile_options(${target} PRIVATE ${MPITUNE_OPTIONS_${kind}} -fPIC -Wno-error=invalid-pch)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_precompile_headers(${target} REUSE_FROM mpitune_${kind}_headers)
  endforeach()
endfunction()
